"""The wrappers that stay on the scheduler for its whole life, and the queue from its thread to the server's.

Detached, they only count steps and hold a lock, which lets the server's thread look at the engine between calls even
when the engine is idle. Nothing that the engine's thread does here can wait for the recorder.
"""

from __future__ import annotations

import collections
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from .engine import pause_state
from .patch import Method, Patches
from .snapshot import Snapshot
from .watch import Message, Watch, encode

MAX_QUEUED = 20_000  # messages that may wait for the server's thread
MAX_IN_FLIGHT = 64


class Hooks:
    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.lock = threading.RLock()
        self.busy = False  # inside a call: one that it makes in turn is part of its message
        self.steps = 0
        self.in_flight: collections.deque[tuple[int, float, Any]] = collections.deque(maxlen=MAX_IN_FLIGHT)
        self.watch: Watch | None = None
        self.queue: collections.deque[Message | bytes] = collections.deque()
        patches = Patches()
        patches.wrap(scheduler, "schedule", lambda m: self.around(m, self.scheduled, Watch.before_schedule))
        patches.wrap(scheduler, "update_from_output", lambda m: self.around(m, self.completed))
        patches.wrap(scheduler, "add_request", lambda m: self.around(m, self.added))
        for name in ("finish_requests", "reset_prefix_cache"):
            patches.wrap(scheduler, name, lambda m: self.around(m, self.changed))
        patches.wrap(scheduler, "set_pause_state", lambda m: self.around(m, self.paused))

    def attach(self, tokens: bool, brief: bool) -> Snapshot | None:
        """Starts the messages, and returns the state that they follow from; None if that failed."""
        with self.lock:
            try:
                self.watch = watch = Watch(self.scheduler, self.fail, tokens, brief)
                watch.install()
                return Snapshot(watch, self.steps, self.in_flight)
            except Exception as error:
                self.detach()
                self.queue.append(gap(failure(error)))
                return None

    def detach(self, reason: str = "") -> None:
        """Stops the messages. With a reason, the last of them is a gap."""
        with self.lock:
            watch, self.watch = self.watch, None
            if watch is not None:
                watch.remove()
                if reason:
                    self.queue.append(gap(reason))

    def fail(self, error: Exception) -> None:
        self.detach(failure(error))

    def around(self, original: Method, report: Callable[..., Message | None], before: Method | None = None) -> Method:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.lock:
                if self.busy:
                    return original(*args, **kwargs)
                start = time.monotonic()
                if before is not None and self.watch is not None:
                    try:
                        before(self.watch)
                    except Exception as error:
                        self.fail(error)
                self.busy = True
                try:
                    result = original(*args, **kwargs)
                finally:
                    self.busy = False
                try:
                    message = report(start, args[0] if args else next(iter(kwargs.values()), None), result)
                    if message and self.watch is not None:
                        message["time"] = start
                        # Encoding is cheapest now, while the message is in the processor's cache. But work on token
                        # ids, such as a request's sketch, is left to the server's thread.
                        later = self.watch.tokens or "endings" in message or "request" in message
                        self.queue.append(message if later else encode(message))
                        if len(self.queue) > MAX_QUEUED:
                            self.detach("the tap fell behind the engine")
                except Exception as error:
                    self.fail(error)
                return result

        return call

    def scheduled(self, start: float, _: Any, output: Any) -> Message | None:
        self.steps += 1
        self.in_flight.append((self.steps, start, output))
        if self.watch is None:
            return None
        message = self.watch.scheduled(output)
        message["step"] = self.steps
        return message

    def completed(self, _: float, output: Any, results: Any) -> Message | None:
        step = 0
        for number, _, scheduled in self.in_flight:
            if scheduled is output:
                step = number
        while self.in_flight and self.in_flight[0][0] <= step:  # steps complete in order, so an earlier one never will
            self.in_flight.popleft()
        if self.watch is None:
            return None
        message = self.watch.completed(step, output, results)
        message["step"] = step
        return message

    def added(self, _: float, request: Any, __: Any) -> Message | None:
        if self.watch is not None and self.scheduler.requests.get(request.request_id) is request:
            return self.watch.added(request)
        return self.changed()

    def paused(self, *_: Any) -> Message | None:
        if self.watch is None:
            return None
        return {**self.watch.message("change"), "pause": pause_state(self.scheduler)}

    def changed(self, *_: Any) -> Message | None:
        return self.watch.message("change") if self.watch is not None and self.watch.changed() else None


def gap(reason: str) -> Message:
    return {"kind": "gap", "time": time.monotonic(), "text": reason}


def failure(error: Exception) -> str:
    """Names the place and not the error's text, which could quote a request."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    what = f"no attribute {name}" if (name := getattr(error, "name", None)) else type(error).__name__
    return f"the tap failed on this vLLM: {what} in {place.name}, line {place.lineno}"
