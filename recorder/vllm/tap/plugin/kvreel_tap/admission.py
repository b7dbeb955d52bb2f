"""Follows who is given blocks in one call to schedule, and why admission stopped."""

from __future__ import annotations

import collections
from typing import Any

from .patch import Method, Patches
from .pool import Op, PoolWatch
from .room import Room


class Admission:
    def __init__(self, pool: PoolWatch, ops: collections.deque[Any], room: Room | None) -> None:
        """The pool logs to ops. Without a room, every allocation is watched."""
        self.pool, self.ops, self.room, self.fail = pool, ops, room, pool.fail
        self.scheduler, self.manager = pool.scheduler, pool.scheduler.kv_cache_manager
        self.alloc_patches, self.step_patches = Patches(), Patches()
        # What the current call has done:
        self.roomy = False  # the running requests' allocations were not watched
        self.considered: dict[str, Any] = {}
        self.admitted: list[tuple[Any, Op]] = []
        self.refusal: dict[str, Any] | None = None
        self.need = 0

    def watch_allocations(self) -> None:
        if not self.alloc_patches.applied:
            self.alloc_patches.wrap(self.pool.pool, "get_new_blocks", self.pool.on_alloc)

    def remove(self) -> None:
        self.step_patches.remove()
        self.alloc_patches.remove()

    def begin(self) -> None:
        self.considered, self.admitted, self.refusal = {}, [], None
        self.roomy = self.room is not None and not self.ops and self.room.fits_running()
        if not self.roomy:
            self.watch_allocations()
        elif self.alloc_patches.applied:
            self.alloc_patches.remove()

    def end(self, granted: dict[str, int]) -> dict[str, int]:
        """Completes the ops, and returns the tokens granted to those who were admitted."""
        grants = {}
        if self.step_patches.applied:
            self.step_patches.remove()
            for request, op in self.admitted:
                if tokens := granted.get(op["id"]):
                    op["op"], op["at"], grants[op["id"]] = "admit", request.num_computed_tokens - tokens, tokens
        if self.room is not None and self.room.candidates:
            self.room.log_admitted(granted, self.ops, grants)
        return grants

    def stop(self, output: Any, preempted: bool) -> dict[str, Any]:
        s = self.scheduler
        if self.refusal:
            return self.refusal
        if preempted:
            return {"reason": "preempted"}
        if getattr(s, "pause_state", 0):  # an IntEnum, whose zero is "unpaused"
            return {"reason": "paused"}
        if output.total_num_scheduled_tokens >= s.max_num_scheduled_tokens:
            return {"reason": "token_budget"}
        if len(s.running) >= getattr(s, "max_num_active_reqs", s.max_num_running_reqs):
            return {"reason": "max_num_seqs"}
        # Newer versions stop, and do not pass over, when what is left of the budget is no use to the next request.
        if self.considered and hasattr(s, "deferred_waiting"):
            last = next(reversed(self.considered.values()))
            if last.status._name_ != "RUNNING" and last not in s.deferred_waiting:
                return {"reason": "token_budget", "id": last.request_id}
        return {"reason": "passed_over"}

    def on_peek(self, original: Method) -> Method:
        """Admission starts with a look at the queue, after the running requests have had their blocks."""

        def peek_request(*args: Any, **kwargs: Any) -> Any:
            request = original(*args, **kwargs)
            try:
                self.considered[request.request_id] = request
                if self.step_patches.applied:
                    pass
                elif self.roomy and self.room is not None and self.room.fits(request):
                    self.room.candidates.append((request, len(self.ops)))
                else:
                    self.watch_allocations()
                    self.step_patches.wrap(self.manager, "allocate_slots", self.on_allocate)
                    self.step_patches.wrap(self.manager, "can_fit_full_sequence", self.on_can_fit)
                    self.step_patches.wrap(self.manager.coordinator, "get_num_blocks_to_allocate", self.on_count)
                    if not self.pool.pins:
                        self.step_patches.wrap(self.pool.pool, "touch", self.pool.on_touch)
            except Exception as error:
                self.fail(error)
            return request

        return peek_request

    def on_count(self, original: Method) -> Method:
        def get_num_blocks_to_allocate(*args: Any, **kwargs: Any) -> Any:
            self.need = original(*args, **kwargs)
            return self.need

        return get_num_blocks_to_allocate

    def refuse(self, request: Any) -> None:
        watermark = getattr(self.manager, "watermark_blocks", 0) if self.scheduler.running else 0
        need, have = self.need + watermark, self.pool.pool.free_block_queue.num_free_blocks
        self.refusal = {"reason": "no_blocks", "id": request.request_id, "need": need, "have": have}

    def on_can_fit(self, original: Method) -> Method:
        """0.19 and 0.20 ask this before allocate_slots, and stop admitting if the answer is no."""

        def can_fit_full_sequence(request: Any, *args: Any, **kwargs: Any) -> Any:
            fits = original(request, *args, **kwargs)
            try:
                if not fits:
                    self.refuse(request)
            except Exception as error:
                self.fail(error)
            return fits

        return can_fit_full_sequence

    def on_allocate(self, original: Method) -> Method:
        def allocate_slots(request: Any, *args: Any, **kwargs: Any) -> Any:
            self.pool.admitting, first = request.request_id, len(self.ops)
            blocks = original(request, *args, **kwargs)
            try:
                if request.status._name_ == "RUNNING":
                    pass  # a scheduler that looks at its queue first
                elif blocks is None:
                    self.refuse(request)
                else:
                    hit = kwargs.get("num_new_computed_tokens", args[1] if len(args) > 1 else 0)
                    # It is a "load" until the step turns out to have granted it tokens.
                    op = {"op": "load", "id": request.request_id, "tokens": hit}
                    self.ops.insert(first, op)
                    if self.pool.windowed:  # its tables may begin with null blocks
                        self.pool.unsure[request.request_id] = None
                    self.admitted.append((request, op))
            except Exception as error:
                self.fail(error)
            return blocks

        return allocate_slots
