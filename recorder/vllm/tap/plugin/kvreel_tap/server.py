"""The tap's own thread: it serves one recorder at a time, and does all the waiting."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import select
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from . import engine, hashing, ranks, say, stop_strings, stopping
from .header import header
from .hooks import Hooks
from .listen import listen
from .patch import Method, Patches
from .sketch import batches, sample, session_key
from .tokens import Tokens
from .watch import Message, encode

PROTOCOL = 1
# Seconds:
TICK = 0.25  # between sends; waking ten times a second would cost 0.4% more of a step
HEARTBEAT = 1.0
SNAPSHOT_SPACING = 1.0  # so that repeated gaps or connections cannot slow the engine
GREETING = 5.0  # for a recorder to say what it wants
FAREWELL = 2.0  # for the last messages to go out
YIELD = 0.001  # of work, before this thread lets the engine's have the interpreter


class Server:
    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.limit = int(os.environ.get("KVREEL_TAP_BUFFER", 32 << 20))
        self.wait = float(os.environ.get("KVREEL_TAP_WAIT", 0))
        self.hello: Message = {"kind": "hello", "protocol": PROTOCOL, "instance": uuid.uuid4().hex}
        self.hooks: Hooks | None = None
        self.next_snapshot = 0.0
        self.core_patches = Patches()
        self.failure = ""  # the type of the exception of which the engine is dying; its text could quote a request
        unfit = engine.unfit(scheduler)
        if not unfit:
            try:
                self.hello["header"] = header(scheduler)
                self.hello["local_ranks"] = ranks.sizes(scheduler)[1]
                self.hello["hashing"], self.hello["serves"] = hashing.describe(scheduler), engine.served_name(scheduler)
            except AttributeError as error:
                unfit = engine.lacking([str(error)])
        self.listener, self.address = listen(os.environ["KVREEL_TAP"], ranks.rank(scheduler))
        if unfit:
            self.hello["text"] = unfit
        else:
            self.hooks = Hooks(scheduler)
        self.wake, self.waker = socket.socketpair()
        self.greeted = threading.Event()
        self.thread = threading.Thread(target=self.run, name="kvreel-tap", daemon=True)

    def start(self) -> None:
        say(self.hello.get("text", f"listening on {self.address}"))
        self.thread.start()
        atexit.register(self.stop)
        Patches().wrap(self.scheduler, "shutdown", self.on_shutdown)
        # After an exception, this call makes the front end stop the engine, perhaps before its scheduler is shut down.
        core = getattr(sys.modules.get("vllm.v1.engine.core"), "EngineCoreProc", None)
        self.core_patches.wrap(core, "_send_engine_dead", self.on_shutdown)
        self.greeted.wait(self.wait)

    def on_shutdown(self, original: Method) -> Method:
        def shutdown(*args: Any, **kwargs: Any) -> Any:
            self.stop()
            return original(*args, **kwargs)

        return shutdown

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self.core_patches.remove()
        if isinstance(error := sys.exc_info()[1], Exception):
            self.failure = type(error).__name__
        with contextlib.suppress(OSError, RuntimeError):
            self.waker.send(b".")
            self.thread.join(FAREWELL + 1)

    def run(self) -> None:
        with self.listener, self.wake, self.waker:
            while self.wake not in readable([self.listener, self.wake], None):
                try:
                    with self.listener.accept()[0] as connection:
                        self.serve(connection)
                except (OSError, ValueError):  # the recorder has gone, or it was something else
                    time.sleep(TICK)
                except Exception as error:
                    say(f"dropped the recorder: {type(error).__name__}")
                finally:
                    if self.hooks is not None:
                        self.hooks.detach()
                        self.hooks.queue.clear()
            if self.listener.family == socket.AF_UNIX:
                with contextlib.suppress(OSError):
                    os.unlink(self.address)

    def serve(self, connection: socket.socket) -> None:
        connection.settimeout(GREETING)
        with connection.makefile("rb", buffering=0) as lines:
            wanted = json.loads(lines.readline(1024))
        tokenizer = engine.tokenizer(self.scheduler)
        text = bool(wanted.get("text")) and os.environ.get("KVREEL_TAP_TEXT") == "1" and tokenizer is not None
        pings = bool(wanted.get("pings"))
        connection.sendall(line({**clock(), **self.hello, "with_text": text, "pings": pings, "takes_key": True}))
        if self.hooks is None or wanted.get("protocol") != PROTOCOL:
            self.greeted.set()
            return
        if pings:
            tell_time(connection)
        Session(self, self.hooks, connection, tokenizer if text else None, wanted).run()

    def turn_away(self, on_stopping: Callable[[], None]) -> None:
        with contextlib.suppress(OSError), self.listener.accept()[0] as connection:
            connection.settimeout(TICK)
            with contextlib.suppress(socket.timeout):
                # Closing with data unread would reset the connection.
                if connection.recv(1024) == stopping.notice(os.getpid()):
                    on_stopping()
            connection.sendall(line({"kind": "busy"}))


class Session:
    """One recorder's stream: a snapshot, messages, and after each gap a new snapshot."""

    def __init__(self, server: Server, hooks: Hooks, connection: socket.socket, tokenizer: Any, asks: Message) -> None:
        self.server, self.hooks, self.connection, self.tokenizer = server, hooks, connection, tokenizer
        self.key, self.brief = session_key(asks.get("key")), bool(asks.get("brief"))
        self.tokens: Tokens | None = None
        self.out = bytearray()
        self.allowance = 0  # for a snapshot that is still going out
        self.next_heartbeat = self.next_yield = 0.0

    def run(self) -> None:
        self.connection.setblocking(False)
        server, hooks = self.server, self.hooks
        while True:
            if hooks.watch is None and not (self.out or hooks.queue) and time.monotonic() >= server.next_snapshot:
                self.attach()
                server.greeted.set()
            self.send()
            if not self.out:
                self.allowance = 0
            if len(self.out) > server.limit + self.allowance:
                hooks.detach("the recorder fell behind")
            ready = readable(
                [self.connection, server.listener, server.wake], TICK, self.connection if self.out else None
            )
            asked = self.connection.recv(1024) if self.connection in ready else None
            if asked == b"":
                return
            if server.wake in ready or (asked and b"q" in asked):
                break
            if asked and b"s" in asked:
                hooks.detach("the recorder asked for a snapshot")
            if server.listener in ready:
                server.turn_away(self.say_stopping)
        hooks.detach()
        self.send()
        self.connection.settimeout(FAREWELL)
        self.connection.sendall(self.out + line({"kind": "bye", "time": time.monotonic(), "text": server.failure}))

    def say_stopping(self) -> None:
        """Goes on recording, since the engine may first drain its requests."""
        self.send()
        self.out += line({"kind": "stopping", "time": time.monotonic()})
        self.send()

    def attach(self) -> None:
        settings = self.server.hello["header"]["settings"]
        hashed = settings["enable_prefix_caching"] or "kv_offload_chunks" in settings["other"]
        size = 0 if hashed else settings["block_size"]
        self.tokens = Tokens(size, self.tokenizer) if size or self.tokenizer is not None else None
        if snapshot := self.hooks.attach(self.tokens is not None, self.brief):
            self.next_yield = 0.0
            for message in snapshot.messages():
                self.add(message)
        self.allowance = len(self.out)
        self.server.next_snapshot = time.monotonic() + SNAPSHOT_SPACING

    def give_way(self) -> None:
        """Lets the engine's thread have the interpreter, for which it would otherwise wait 5 ms each time."""
        if time.monotonic() >= self.next_yield:
            time.sleep(YIELD / 10)
            self.next_yield = time.monotonic() + YIELD

    def add(self, message: Message) -> None:
        self.give_way()
        for op, request in message.pop("endings", ()):
            stop_strings.settle(op, request, engine.tokenizer(self.server.scheduler))
            self.give_way()
        if self.tokens is not None:
            self.tokens.process(message)
        if request := message.get("request"):
            request["sketch"] = request["sketch"].sketch(self.key)
        self.out += line(message)

    def send(self) -> None:
        # A busy engine tells the time too, or the recorder would miss a step of its wall clock. The time is read first,
        # so that it comes after every message that had been queued by then.
        heartbeat = clock() if time.monotonic() >= self.next_heartbeat else None
        queue = self.hooks.queue
        messages = [queue.popleft() for _ in range(len(queue))]
        self.next_yield = time.monotonic() + YIELD
        for batch in batches([m["request"]["sketch"] for m in messages if type(m) is dict and "request" in m]):
            self.give_way()
            sample(batch)
        for message in messages:
            if isinstance(message, bytes):
                self.out += message
                self.out += b"\n"
            else:
                self.add(message)
        if heartbeat is not None and len(self.out) < self.server.limit:
            self.out += line(heartbeat)
            self.next_heartbeat = heartbeat["time"] + HEARTBEAT
        if self.out:
            with contextlib.suppress(BlockingIOError):
                del self.out[: self.connection.send(self.out)]


def clock() -> Message:
    """Takes the closest of a few readings, because the engine's thread may run between the two clocks."""
    readings = [(time.monotonic(), time.time(), time.monotonic()) for _ in range(3)]
    before, wall, _ = min(readings, key=lambda reading: reading[2] - reading[0])
    return {"kind": "clock", "time": before, "wall": wall}


def tell_time(connection: socket.socket) -> None:
    """Answers each "p" at once, while nothing else is on the line, until the recorder has measured enough."""
    with contextlib.suppress(socket.timeout):
        while (asked := connection.recv(1, socket.MSG_PEEK)) == b"p":
            connection.recv(1)
            connection.sendall(line(clock()))
        if not asked:
            raise ConnectionResetError  # before a snapshot is taken for nobody


def line(message: Message) -> bytes:
    return encode(message) + b"\n"


def readable(sockets: list[socket.socket], seconds: float | None, writer: Any = None) -> list[socket.socket]:
    """Waits until one of the sockets can be read, or writer written. Unlike select, poll takes any descriptor."""
    poll = select.poll()
    for s in sockets:
        poll.register(s, select.POLLIN | (select.POLLOUT if s is writer else 0))
    events = dict(poll.poll(None if seconds is None else seconds * 1000))
    return [s for s in sockets if events.get(s.fileno(), 0) & ~select.POLLOUT]
