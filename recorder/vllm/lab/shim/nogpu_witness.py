"""Writes down the scheduler's whole state after every call, for tests to hold a recording against.

It shares nothing with the tap. With NOGPU_WITNESS=PREFIX, scheduler N of a process writes PREFIX.RANK.N.jsonl.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler

QUEUES = ("kv_holding_waiting", "waiting", "async_kv_waiting")
schedulers = itertools.count()


def describe(scheduler: Any, request: Any) -> dict[str, Any]:
    return {
        "id": request.request_id,
        "computed": request.num_computed_tokens,
        "generated": request.num_output_tokens,
        "tables": scheduler.kv_cache_manager.get_block_ids(request.request_id),
    }


def write(scheduler: Any, kind: str) -> None:
    if not hasattr(scheduler, "witness"):
        parallel = scheduler.parallel_config
        rank = getattr(parallel, "data_parallel_index", parallel.data_parallel_rank)
        scheduler.witness = f"{os.environ['NOGPU_WITNESS']}.{rank}.{next(schedulers)}.jsonl"
    pool = scheduler.kv_cache_manager.block_pool
    line = {
        "kind": kind,
        "refs": [0 if block.is_null else block.ref_cnt for block in pool.blocks],
        "hashes": [block.block_hash[:-4].hex() if block.block_hash else "" for block in pool.blocks],
        "free": [block.block_id for block in pool.free_block_queue.get_all_free_blocks()],
        "running": [describe(scheduler, request) for request in scheduler.running],
        "waiting": [describe(scheduler, request) for name in QUEUES for request in getattr(scheduler, name, ())],
    }
    with open(scheduler.witness, "a") as file:
        file.write(json.dumps(line) + "\n")


def watch(name: str, kind: str) -> None:
    original = getattr(Scheduler, name)

    @functools.wraps(original)
    def method(scheduler: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(scheduler, *args, **kwargs)
        write(scheduler, kind)
        return result

    setattr(Scheduler, name, method)


def install() -> None:
    watch("schedule", "schedule")
    watch("update_from_output", "complete")
