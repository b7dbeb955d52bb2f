"""Measures what the tap costs vLLM's real scheduler, and prints a line of JSON for each case.

    PYTHONPATH=TAP python.sh VERSION tap_bench.py [--rounds N] [CASE,sync|CASE,async|CASE,pause ...]

An engine is forked three times: to have no tap, to have it detached, and to have it attached. From their steady state,
the three take the same steps in turn, one at a time, so that whatever else the machine does falls on all alike. Times
are CPU time, with all of the tap's own thread added. A figure is the median over the rounds, and its spread is half
the distance between their quartiles.
"""

from __future__ import annotations

import argparse
import gc
import json
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from typing import Any

from rig import base_model
from tap_load import CASES, Engine, supported

STEPS_A_ROUND = 32
MODES = ("none", "detached", "attached")
PAUSES = ("room", "window", "mamba")  # the cases whose snapshots differ
FORK = multiprocessing.get_context("fork")


def record(address: str, go: Any, synced: Any) -> None:
    """Stands in for the recorder, whose work is not the engine's."""
    go.wait()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(b'{"protocol":1,"brief":true}\n')
        unknown_steps = 0  # the tap is started late, so it has not seen the step that was in flight then
        for line in connection.makefile("rb", 1 << 20):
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


def take_turns(engine: Engine, address: str, recorder: Recorder | None, pipe: Any) -> None:
    """Answers each turn with the CPU time of the scheduler and of the tap's thread. With no address there is no tap."""
    engine.settle()  # after the fork, or the timed steps would pay for copying the pages that they touch
    clock = time.pthread_getcpuclockid(start_tap(engine, address).thread.ident) if address else None
    if recorder is not None:
        recorder.attach()
    if hasattr(os, "sched_setaffinity"):  # cores differ in speed, so all engines use one; the tap's thread is free
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pipe.send("ready")
    spent = 0.0
    while pipe.recv():
        seconds = engine.step()
        before, spent = spent, time.clock_gettime(clock) if clock is not None else 0.0
        pipe.send((seconds, spent - before))
    pipe.send(engine.load())


def time_steps(address: str, case: str, overlap: bool, count: int) -> dict[str, float]:
    recorder, engine = Recorder(address + "attached"), Engine(CASES[case], overlap)
    pipes, children = {}, []
    for mode in MODES:
        pipes[mode], other_end = FORK.Pipe()
        tap = ("" if mode == "none" else address + mode, recorder if mode == "attached" else None)
        children.append(FORK.Process(target=take_turns, args=(engine, *tap, other_end), daemon=True))
        children[-1].start()
        other_end.close()
    for pipe in pipes.values():
        pipe.recv()
    rounds = [time_round(pipes) for _ in range(1 + count)][1:]  # the first warms up
    recorder.stop()
    for pipe in pipes.values():
        pipe.send(False)
    loads = [pipe.recv() for pipe in pipes.values()]
    for child in children:
        child.join()
    result: dict[str, float] = loads[0]
    assert loads == [result] * len(MODES), f"the engines took different steps: {loads}"
    assert (result["preemptions/step"] > 0) == (case != "room"), f"the load does not fit the case: {result}"
    result["scheduler-us/step"] = statistics.median(r["none"] for r in rounds) / STEPS_A_ROUND * 1e6
    result["of-it-thread-%"] = statistics.median(100 * r["attached thread"] / r["none"] for r in rounds)
    for mode in MODES[1:]:
        shares = [100 * ((r[mode] + r[mode + " thread"]) / r["none"] - 1) for r in rounds]
        low, middle, high = statistics.quantiles(shares)
        result[f"{mode}-%"], result[f"{mode}-spread"] = middle, (high - low) / 2
    return result


def time_round(pipes: dict[str, Any]) -> dict[str, float]:
    seconds = {mode + part: 0.0 for mode in MODES for part in ("", " thread")}
    for _ in range(STEPS_A_ROUND):
        for mode in random.sample(MODES, len(MODES)):
            pipes[mode].send(True)
            scheduler, thread = pipes[mode].recv()
            seconds[mode] += scheduler
            seconds[mode + " thread"] += thread
    return seconds


def time_attaching(address: str, case: str) -> dict[str, float]:
    """Returns the CPU time for which an attach holds the lock that the engine's calls need, at 100,000 blocks."""
    recorders, engine = [Recorder(address) for _ in range(5)], Engine({**CASES[case], "num_blocks": 100_000}, False)
    engine.settle()
    server, pauses = start_tap(engine, address), []
    attach = server.hooks.attach

    def timed(*args: Any) -> Any:
        start = time.thread_time()
        snapshot = attach(*args)
        pauses.append(time.thread_time() - start)
        return snapshot

    server.hooks.attach = timed
    for recorder in recorders:
        for _ in range(20):
            engine.step()
        server.next_snapshot = 0.0  # or it would wait a second
        recorder.attach()
        recorder.stop()
        while server.hooks.watch is not None:
            time.sleep(0.01)
    return {"pause-ms": statistics.median(pauses) * 1e3, "pause-spread": (max(pauses) - min(pauses)) / 2 * 1e3}


def measure(name: str, rounds: int) -> None:
    case, how = name.split(",")
    with tempfile.TemporaryDirectory() as folder:
        address = os.path.join(folder, "tap")
        figures = time_attaching(address, case) if how == "pause" else time_steps(address, case, how == "async", rounds)
    print(json.dumps({"case": name, "figures": {k: round(v, 2) for k, v in figures.items()}}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"default: all that this vLLM can run, of {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    os.environ.pop("KVREEL_TAP", None)  # the tap is started by hand
    base_model()
    gc.freeze()
    every = [f"{case},{how}" for case in CASES for how in ("sync", "async") if supported(case, how == "async")]
    for name in args.names or every + [f"{case},pause" for case in PAUSES if supported(case, False)]:
        process = FORK.Process(target=measure, args=(name, args.rounds))  # so that no case inherits another's heap
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{name} failed")


if __name__ == "__main__":
    main()
