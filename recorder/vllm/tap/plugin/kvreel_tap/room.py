"""A cheaper way to learn of allocations, for the steps in which none can fail.

With room in the pool nobody is refused or preempted, so a step's result tells who got which blocks, in order. The
wrappers that would see it happen remain the general way, for a tight pool and for any engine but a plain one, and a
test holds that both ways give the same recording.
"""

from __future__ import annotations

import collections
import itertools
from typing import Any

MARGIN = 2  # times the most blocks that could be needed


class Room:
    """For an engine with one full-attention group, no speculation and no connector."""

    def __init__(self, scheduler: Any, block_size: int) -> None:
        manager = scheduler.kv_cache_manager
        self.free_queue, self.block_size = manager.block_pool.free_block_queue, block_size
        self.tables = manager.coordinator.single_type_managers[0].req_to_blocks
        self.spare = 1 + getattr(manager, "watermark_blocks", 0)
        self.for_running = MARGIN * (scheduler.max_num_scheduled_tokens // block_size + scheduler.max_num_running_reqs)
        self.candidates: list[tuple[Any, int]] = []  # each with the number of ops before its turn

    def fits_running(self) -> bool:
        return bool(self.free_queue.num_free_blocks > self.for_running)

    def fits(self, request: Any) -> bool:
        """Tells whether a waiting request that holds no blocks is sure to get all that it needs."""
        most = request.num_tokens // self.block_size + self.spare
        return bool(self.free_queue.num_free_blocks > MARGIN * most and not request.num_computed_tokens)

    def log_admitted(self, granted: dict[str, int], ops: collections.deque[Any], grants: dict[str, int]) -> None:
        """Adds the candidates that were admitted to grants, and puts each in its place among the ops."""
        while self.candidates:
            request, place = self.candidates.pop()
            if (id_ := request.request_id) in granted and id_ not in grants:  # or else it had a later turn
                grants[id_] = granted[id_]
                hit, table = request.num_computed_tokens - granted[id_], [b.block_id for b in self.tables[id_]]
                ops.insert(place, {"op": "enter", "id": id_, "tokens": hit, "blocks": table})


def add_growth(message: dict[str, Any], output: Any, running: int) -> None:
    """Adds the new blocks of the step's first requests, which are those that were running before it."""
    cached = output.scheduled_cached_reqs
    gained = cached.new_block_ids[:running]
    message["grown"], message["gained"] = [*itertools.compress(cached.req_ids, gained)], [*filter(None, gained)]
