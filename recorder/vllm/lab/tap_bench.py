"""Measures what the tap costs vLLM's real scheduler, with 256 requests running, and prints it as JSON.

    PYTHONPATH=TAP python.sh VERSION tap_bench.py [--async] [--rounds N]

Each round has three processes that take the same steps: with no tap, with it detached, and with it attached. They take
turns, a few steps at a time, so that whatever else the machine does falls on all alike. Times are CPU time, with all
of the tap's own thread added. The figures are medians over the rounds.
"""

from __future__ import annotations

import argparse
import collections
import gc
import itertools
import json
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from typing import Any

from rig import Rig, base_model

RUNNING, TURNS, STEPS_A_TURN = 256, 120, 5
MODES = ("none", "detached", "attached")
FORK = multiprocessing.get_context("fork")


class Engine:
    """A closed loop of requests with 256 shared prompt tokens, about 512 of their own and about 256 of output."""

    def __init__(self, blocks: int, overlap: bool) -> None:
        settings = {"block_size": 16, "num_blocks": blocks, "max_num_seqs": RUNNING, "max_num_batched_tokens": 8192}
        self.rig = Rig({**settings, "max_model_len": 4096, "enable_prefix_caching": True, "async_scheduling": overlap})
        self.random, self.numbers = random.Random(1), itertools.count(1000)
        self.in_flight: collections.deque[tuple[Any, Any]] = collections.deque()
        self.depth = int(overlap)
        gc.collect()
        gc.freeze()  # as the engine does once it has started
        pool = self.rig.scheduler.kv_cache_manager.block_pool
        while sum(block.block_hash is None for block in pool.blocks) > blocks // 10:  # until it is about to evict
            for _ in range(20):
                self.step(longest=3)
        for _ in range(300):
            self.step()

    def step(self, longest: int = 512) -> float:
        """Returns the seconds spent in the scheduler."""
        scheduler, arrivals = self.rig.scheduler, []
        for _ in range(RUNNING + 8 - len(scheduler.requests)):
            family, own = self.random.randrange(8), self.random.randint(1, 64)
            ids = [16 * family + i for i in range(16)] + list(itertools.islice(self.numbers, own))
            name = f"cmpl-{self.random.getrandbits(128):032x}-0"
            request = {"id": name, "hash_ids": ids, "input_length": 16 * len(ids) - self.random.randrange(16)}
            arrivals.append(self.rig.request({**request, "output_length": self.random.randint(1, longest)}))
        start = time.thread_time()
        for arrival in arrivals:
            scheduler.add_request(arrival)
        output = scheduler.schedule()
        seconds = time.thread_time() - start
        self.in_flight.append((output, self.rig.sample(output)))
        start = time.thread_time()
        if len(self.in_flight) > self.depth:
            scheduler.update_from_output(*self.in_flight.popleft())
        return seconds + time.thread_time() - start


def record(address: str, go: Any, synced: Any) -> None:
    """Stands in for the recorder, whose work is not the engine's."""
    go.wait()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(b'{"protocol":1}\n')
        unknown_steps = 0  # the tap is started late, so it has not seen the step that was in flight then
        for line in connection.makefile("rb"):
            if line.startswith(b'{"kind":"snapshot"'):
                synced.set()
            elif line.startswith(b'{"kind":"gap"'):
                raise SystemExit(f"the tap gave up: {line!r}")
            elif b'"step":0,' in line and (unknown_steps := unknown_steps + 1) > 1:
                raise SystemExit("the tap has lost count of the steps")


class Recorder:
    """Make it before the engine, or the engine would pay for copying each page that it touches after the fork."""

    def __init__(self, address: str) -> None:
        self.go, self.synced = FORK.Event(), FORK.Event()
        self.process = FORK.Process(target=record, args=(address, self.go, self.synced), daemon=True)
        self.process.start()

    def attach(self) -> None:
        self.go.set()
        assert self.synced.wait(60), "no snapshot came"

    def stop(self) -> None:
        assert self.process.is_alive(), "the recorder ended early"
        self.process.kill()
        self.process.join()


def start_tap(engine: Engine, address: str) -> Any:
    from kvreel_tap.server import Server

    os.environ["KVREEL_TAP"] = address
    server = Server(engine.rig.scheduler)
    server.start()
    return server


def take_turns(mode: str, address: str, overlap: bool, pipe: Any) -> None:
    """Answers each turn with its CPU time."""
    recorder, engine = Recorder(address), Engine(30_000, overlap)
    clock = time.pthread_getcpuclockid(start_tap(engine, address).thread.ident) if mode != "none" else None
    if mode == "attached":
        recorder.attach()
    if hasattr(os, "sched_setaffinity"):  # cores differ in speed, so all engines use one; the tap's thread is free
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    spent = 0.0
    while pipe.recv():
        seconds = sum(engine.step() for _ in range(STEPS_A_TURN))
        before, spent = spent, time.clock_gettime(clock) if clock is not None else 0.0
        pipe.send(seconds + spent - before)
    recorder.stop()


def time_steps(address: str, overlap: bool) -> dict[str, float]:
    """Returns each mode's seconds a step."""
    pipes = {mode: FORK.Pipe() for mode in MODES}
    children = [FORK.Process(target=take_turns, args=(m, address + m, overlap, pipes[m][1])) for m in MODES]
    for child, mode in zip(children, MODES):
        child.start()
        pipes[mode][1].close()
    seconds = dict.fromkeys(MODES, 0.0)
    for turn in range(-10, TURNS):  # the first ten warm up
        for mode in random.sample(MODES, len(MODES)):
            pipes[mode][0].send(True)
            seconds[mode] += pipes[mode][0].recv() * (turn >= 0) / (TURNS * STEPS_A_TURN)
    for child, mode in zip(children, MODES):
        pipes[mode][0].send(False)
        child.join()
    return seconds


def time_attaching(address: str, overlap: bool) -> list[float]:
    """Returns the CPU time for which each of some attaches held the lock that the engine's calls need."""
    recorders, engine = [Recorder(address) for _ in range(9)], Engine(100_000, overlap)
    hooks, pauses = start_tap(engine, address).hooks, []
    attach = hooks.attach

    def timed(tokens: bool) -> Any:
        start = time.thread_time()
        snapshot = attach(tokens)
        pauses.append(time.thread_time() - start)
        return snapshot

    hooks.attach = timed
    for recorder in recorders:
        for _ in range(20):
            engine.step()
        recorder.attach()
        recorder.stop()
        while hooks.watch is not None:
            time.sleep(0.01)
    return pauses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--async", dest="overlap", action="store_true", help="use the async scheduler")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.environ.pop("KVREEL_TAP", None)  # the tap is started by hand
    base_model()
    gc.freeze()
    with tempfile.TemporaryDirectory() as folder:
        address = os.path.join(folder, "tap")
        rounds = [time_steps(address, args.overlap) for _ in range(args.rounds)]
        result = {"pause-ms": statistics.median(time_attaching(address, args.overlap)) * 1e3}
    result["scheduler-us/step"] = statistics.median(r["none"] for r in rounds) * 1e6
    for mode in MODES[1:]:
        result[f"{mode}-%"] = statistics.median(100 * (r[mode] / r["none"] - 1) for r in rounds)
    print(json.dumps({"tap": result, "rounds": rounds}))


if __name__ == "__main__":
    main()
