"""Runs case files through vLLM's real scheduler, with no server, and logs every step.

    python.sh VERSION drive.py [--out FOLDER] X.case.json ...   # writes X.log.jsonl (.gz when over 200 KB)
    python.sh VERSION drive.py --bench X.case.json              # timing only

One line of JSON on standard output sums up each case. docs/internals/testing-vllm.md gives the formats.
"""

from __future__ import annotations

import argparse
import collections
import gzip
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rig import Rig
from vllm.v1.request import RequestStatus

FULL_QUEUE_MAX = 64  # pools up to this size log the free queue and reference counts in full
FULL = "FullAttentionManager"
STUCK_AFTER = 50  # empty steps in a row, with no arrival or abort to come


def checksum(values: Iterable[int]) -> int:
    h = 0
    for v in values:
        h = (h * 1000003 + v + 1) & 0xFFFFFFFF
    return h


class Spy:
    """Notes what the real objects do, in call order, and changes nothing."""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.seen: dict[str, list[Any]] = collections.defaultdict(list)
        manager = scheduler.kv_cache_manager
        pool = manager.block_pool
        evict, cache = pool._maybe_evict_cached_block, pool.cache_full_blocks
        allocate, free = manager.allocate_slots, manager.free

        def on_evict(block: Any) -> Any:
            if evicted := evict(block):
                self.seen["evicted"].append(block.block_id)
            return evicted

        def on_cache(
            request: Any, blocks: Any, num_cached_blocks: int, num_full_blocks: int, *args: Any, **k: Any
        ) -> None:
            cache(request, blocks, num_cached_blocks, num_full_blocks, *args, **k)
            self.seen["hashed"] += [b.block_id for b in blocks[num_cached_blocks:num_full_blocks]]

        def on_allocate(request: Any, tokens: int, *args: Any, **k: Any) -> Any:
            got = allocate(request, tokens, *args, **k)
            if got is not None and request.status != RequestStatus.RUNNING:
                cached, hit = args or (k["num_new_computed_tokens"], k["new_computed_blocks"])
                resumed = request.status == RequestStatus.PREEMPTED
                admitted = {"id": request.request_id, "resumed": resumed, "cached_tokens": cached}
                self.seen["admitted"].append({**admitted, "hit_blocks": hit.get_block_ids()[0]})
            if got is not None and (ids := got.get_block_ids()[0]):
                self.seen["new_blocks"].append([request.request_id, ids])
            return got

        def on_free(request: Any) -> None:
            if request.status == RequestStatus.RUNNING:
                self.seen["preempted"].append(request.request_id)
            elif request.status != RequestStatus.FINISHED_ABORTED:
                self.seen["finished"].append(request.request_id)
            free(request)

        pool._maybe_evict_cached_block, pool.cache_full_blocks = on_evict, on_cache
        manager.allocate_slots, manager.free = on_allocate, on_free

    def counters(self) -> tuple[int, int, int]:
        """Reads the prefix-cache counters that the next update_from_output will drain."""
        stats = self.scheduler.kv_cache_manager.prefix_cache_stats
        return stats.requests, stats.queries, stats.hits

    def line(self, head: dict[str, Any], counters: tuple[int, int, int]) -> dict[str, Any]:
        s = self.scheduler
        pool = s.kv_cache_manager.block_pool
        line = dict(head)
        for key in ("admitted", "new_blocks", "preempted", "evicted", "hashed", "finished"):
            line[key] = self.seen.pop(key, [])
        line["running"] = [r.request_id for r in s.running]
        waiting = [*getattr(s, "kv_holding_waiting", ()), *s.waiting]
        line["waiting"] = [r.request_id for r in waiting]
        groups = s.kv_cache_manager.coordinator.single_type_managers
        if len(groups) > 1 or s.connector or getattr(s, "num_spec_tokens", 0) or type(groups[0]).__name__ != FULL:
            line["tables"] = [
                [r.num_computed_tokens, *([b.block_id for b in g.req_to_blocks.get(r.request_id, ())] for g in groups)]
                for r in s.running
            ]
        line = {key: value for key, value in line.items() if value != []}
        queue = [b.block_id for b in pool.free_block_queue.get_all_free_blocks()]
        line.update(free=len(queue), cached=sum(b.block_hash is not None for b in pool.blocks))
        line.update(zip(("lookups", "queries", "hits"), counters))
        line["free_sum"] = checksum(queue)
        line["pool_sum"] = checksum(2 * b.ref_cnt + (b.block_hash is not None) for b in pool.blocks)
        if len(pool.blocks) <= FULL_QUEUE_MAX:
            line.update(free_queue=queue, ref_counts=[b.ref_cnt for b in pool.blocks])
        return line


class Run:
    """One case, a step at a time."""

    def __init__(self, case: dict[str, Any], log: bool) -> None:
        self.rig = Rig(case["config"])
        self.spy = Spy(self.rig.scheduler) if log else None
        self.lines: list[str] = []
        self.totals: dict[str, float] = collections.defaultdict(int)
        self.arrivals = collections.deque(case["requests"])
        self.aborts: dict[int, list[str]] = collections.defaultdict(list)
        for r in case["requests"]:
            if r.get("abort_step") is not None:
                self.aborts[r["abort_step"]].append(r["id"])
        self.in_flight: collections.deque[tuple[Any, Any]] = collections.deque()
        self.depth = 1 if case["config"].get("async_scheduling") else 0

    def finish(self, max_steps: int) -> bool:
        """Runs to the end, and returns False if there is none."""
        step = empty = 0
        while self.arrivals or self.rig.busy():
            if not self.rig.busy():
                self.complete(0)
                step = max(step, self.arrivals[0]["arrival_step"])
            empty = 0 if self.step(step) else empty + 1
            stuck = empty >= STUCK_AFTER and not self.arrivals and all(at <= step for at in self.aborts)
            if stuck or self.totals["steps"] >= max_steps:
                return not self.arrivals and not self.rig.busy()
            step += 1
        self.complete(0)
        return True

    def step(self, step: int) -> int:
        s = self.rig.scheduler
        arrived, aborted = [], []
        while self.arrivals and self.arrivals[0]["arrival_step"] <= step:
            request = self.rig.request(self.arrivals.popleft())
            self.timed("add_s", s.add_request, request)
            arrived.append(request.request_id)
        for request_id in self.aborts.pop(step, ()):
            if request_id in s.requests and not s.requests[request_id].is_finished():
                s.finish_requests(request_id, RequestStatus.FINISHED_ABORTED)
                aborted.append(request_id)
        before = self.spy.counters() if self.spy else (0, 0, 0)
        self.rig.before_schedule()
        out = self.timed("schedule_s", s.schedule)
        after = self.spy.counters() if self.spy else (0, 0, 0)
        self.in_flight.append((out, self.rig.sample(out)))
        self.complete(self.depth)
        self.totals["steps"] += 1
        self.totals["seq_steps"] += len(out.num_scheduled_tokens)
        self.totals["tokens"] += out.total_num_scheduled_tokens
        if self.spy:
            scheduled = list(out.num_scheduled_tokens.items())
            head = {"step": step, "arrived": arrived, "aborted": aborted, "scheduled": scheduled}
            if jobs := out.kv_connector_metadata:
                started = sorted({**jobs.load_jobs, **jobs.store_jobs}.items())
                head["transfers"] = [[job.req_id, len(job.src_spec.block_ids)] for _, job in started]
            self.log(self.spy.line(head, (after[0] - before[0], after[1] - before[1], after[2] - before[2])))
        return int(out.total_num_scheduled_tokens)

    def complete(self, keep: int) -> None:
        while len(self.in_flight) > keep:
            out, output = self.in_flight.popleft()
            self.timed("update_s", self.rig.scheduler.update_from_output, out, output)
            self.rig.propose(out)

    def timed(self, key: str, call: Any, *args: Any) -> Any:
        start = time.perf_counter()
        result = call(*args)
        self.totals[key] += time.perf_counter() - start
        return result

    def log(self, line: dict[str, Any]) -> None:
        self.lines.append(json.dumps(line, separators=(",", ":")))
        scheduled, running = dict(line.get("scheduled", ())), line.get("running", [])
        preempted = line.get("preempted", [])
        # The two marks of the priority defect up to 0.11.0: a victim keeps its grant, or a later request is skipped.
        self.totals["victim_was_scheduled"] += sum(victim in scheduled for victim in preempted)
        self.totals["running_skipped"] += bool(preempted) and any(
            a not in scheduled and b in scheduled for a, b in zip(running, running[1:])
        )
        for key in ("preempted", "evicted", "aborted", "transfers"):
            self.totals[key] += len(line.get(key, ()))


def write_log(path: Path, folder: Path | None, lines: list[str]) -> Path:
    data = "".join(line + "\n" for line in lines).encode()
    name = path.name.removesuffix(".case.json") + ".log.jsonl"
    if len(data) > 200_000:
        data, name = gzip.compress(data, 9, mtime=0), name + ".gz"
    dest = (folder or path.parent) / name
    dest.parent.mkdir(parents=True, exist_ok=True)
    dest.write_bytes(data)
    return dest


def drive(path: Path, args: argparse.Namespace) -> dict[str, Any]:
    summary: dict[str, Any] = {"case": str(path), "terminated": False}
    run = None
    try:
        run = Run(json.loads(path.read_text()), log=not args.bench)
        summary["terminated"] = run.finish(args.max_steps)
    except Exception as error:  # vLLM refused the settings or failed an assertion: the other cases still run
        summary["error"] = f"{type(error).__name__}: {error}"
    if run is None:
        return summary
    run.rig.scheduler.shutdown()
    totals = run.totals
    if not args.bench:
        summary["log"] = str(write_log(path, args.out, run.lines))
    elif seconds := totals["schedule_s"] + totals["update_s"]:
        totals["mean_batch"] = totals["seq_steps"] / totals["steps"]
        totals["us_per_step"] = seconds / totals["steps"] * 1e6
        totals["steps_per_s"] = totals["steps"] / seconds
        totals["seq_steps_per_s"] = totals["seq_steps"] / seconds
    return {**summary, **{key: round(value, 4) for key, value in totals.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, help="folder for the logs (default: beside each case)")
    parser.add_argument("--bench", action="store_true", help="time the scheduler, and write no log")
    parser.add_argument("--max-steps", type=int, default=100_000, help="give a case up after this many steps")
    args = parser.parse_args()
    for path in args.cases:
        print(json.dumps(drive(path, args)), flush=True)


if __name__ == "__main__":
    main()
