"""Writes down what an engine's pool has cached and whom it admits, for tests that compare several engines' caches.

It shares nothing with the tap. With NOGPU_CACHE_WITNESS=PATH, each call of the scheduler that changes either adds a
line to PATH. Times are on the host's monotonic clock, which all its engines share.
"""

from __future__ import annotations

import functools
import json
import os
import time
from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler

GROUP_ID_BYTES = 4  # at the end of a block's hash


def admitted(scheduler: Any, new: Any) -> dict[str, Any]:
    request = scheduler.requests[new.req_id]
    return {
        "id": new.req_id,
        "prompt_len": request.num_prompt_tokens,
        "hit": new.num_computed_tokens,
        "hashes": [block_hash.hex() for block_hash in request.block_hashes],
    }


def watch(name: str) -> None:
    original = getattr(Scheduler, name)

    @functools.wraps(original)
    def method(scheduler: Any, *args: Any, **kwargs: Any) -> Any:
        start = time.monotonic()
        result = original(scheduler, *args, **kwargs)
        end = time.monotonic()
        cached = {b.block_hash[:-GROUP_ID_BYTES] for b in scheduler.kv_cache_manager.block_pool.blocks if b.block_hash}
        before: set[bytes] = getattr(scheduler, "witnessed", set())
        scheduler.witnessed = cached
        new = [admitted(scheduler, request) for request in getattr(result, "scheduled_new_reqs", ())]
        if new or cached != before:
            line = {"start": start, "end": end, "cached": [block_hash.hex() for block_hash in cached], "admitted": new}
            with open(os.environ["NOGPU_CACHE_WITNESS"], "a") as file:
                file.write(json.dumps(line) + "\n")
        return result

    setattr(Scheduler, name, method)


def install() -> None:
    watch("schedule")
    watch("update_from_output")
