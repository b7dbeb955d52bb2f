"""Follows who is given blocks in one call to schedule, and why admission stopped."""

from __future__ import annotations

import collections
import functools
import sys
from typing import Any

from .causes import Causes, Stop
from .patch import Method, Patches
from .pool import Op, PoolWatch
from .room import Room


class Admission:
    def __init__(self, pool: PoolWatch, ops: collections.deque[Any], room: Room | None) -> None:
        """The pool logs to ops. Without a room, every allocation is watched."""
        self.pool, self.ops, self.room, self.fail = pool, ops, room, pool.fail
        self.scheduler, self.manager = pool.scheduler, pool.scheduler.kv_cache_manager
        self.alloc_patches, self.step_patches = Patches(), Patches()
        self.causes = Causes(self.scheduler, self.fail)
        # What the current call has done:
        self.roomy = False  # the running requests' allocations were not watched
        self.considered: dict[str, Any] = {}
        self.admitted: list[tuple[Any, Op]] = []
        self.refusal: Stop | None = None
        self.need = 0  # blocks
        self.veto = ""  # why a group refuses the request, however many blocks are free

    def watch_allocations(self) -> None:
        if not (self.alloc_patches.applied or self.alloc_patches.restore()):
            self.alloc_patches.wrap(self.pool.pool, "get_new_blocks", self.pool.on_alloc)

    def watch_admissions(self) -> None:
        """Adds the wrappers that would be too dear on the running requests' allocations, for the rest of the step."""
        self.watch_allocations()
        if self.step_patches.restore():
            return
        wrap = self.step_patches.wrap
        wrap(self.manager, "allocate_slots", self.on_allocate)
        wrap(self.manager, "can_fit_full_sequence", self.on_can_fit)
        wrap(self.manager.coordinator, "get_num_blocks_to_allocate", self.on_count)
        if not self.pool.pins:
            wrap(self.pool.pool, "touch", self.pool.on_touch)
        for group in self.pool.unusual_groups:
            wrap(group, "get_num_blocks_to_allocate", functools.partial(self.on_group_count, group))

    def remove(self) -> None:
        self.step_patches.remove()
        self.alloc_patches.remove()

    def begin(self) -> None:
        self.considered, self.admitted, self.refusal = {}, [], None
        self.veto = ""
        self.causes.reset()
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

    def stop(self, output: Any, preempted: bool) -> Stop:
        return self.refusal or ({"reason": "preempted"} if preempted else self.causes.stop(output))

    def on_peek(self, original: Method) -> Method:
        """Admission starts with a look at the queue, after the running requests have had their blocks."""

        def peek_request(*args: Any, **kwargs: Any) -> Any:
            request = original(*args, **kwargs)
            try:
                caller = sys._getframe(1)
                if caller.f_code.co_name == "_next_waiting_queue":  # it only compares the heads of two queues
                    return request
                self.considered[request.request_id] = request
                self.causes.look(request, caller)
                if self.step_patches.applied:
                    pass
                elif self.roomy and self.room is not None and self.room.fits(request):
                    self.room.candidates.append((request, len(self.ops)))
                else:
                    self.watch_admissions()
            except Exception as error:
                self.fail(error)
            return request

        return peek_request

    def on_count(self, original: Method) -> Method:
        def get_num_blocks_to_allocate(*args: Any, **kwargs: Any) -> Any:
            self.need = original(*args, **kwargs)
            return self.need

        return get_num_blocks_to_allocate

    def on_group_count(self, group: Any, original: Method) -> Method:
        """A group refuses a request for reasons of its own by asking for one block more than the whole pool."""

        def get_num_blocks_to_allocate(*args: Any, **kwargs: Any) -> Any:
            need = original(*args, **kwargs)
            if need == len(self.pool.pool.blocks) + 1:
                self.veto = "mamba_state" if hasattr(group, "cached_blocks_this_step") else "unknown"
            return need

        return get_num_blocks_to_allocate

    def refuse(self, request: Any, reserved: int = 0) -> None:
        """reserved counts the free blocks that are kept for other requests' prefills."""
        if self.veto:
            self.refusal = {"reason": self.veto, "id": request.request_id}
            return
        watermark = getattr(self.manager, "watermark_blocks", 0) if self.scheduler.running else 0
        need, have = self.need + watermark + reserved, self.pool.pool.free_block_queue.num_free_blocks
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
                    self.refuse(request, kwargs.get("reserved_blocks", 0))
                else:
                    hit = kwargs.get("num_new_computed_tokens", args[1] if len(args) > 1 else 0)
                    # It is a "load" until the step turns out to have granted it tokens.
                    op = {"op": "load", "id": request.request_id, "tokens": hit}
                    self.ops.insert(first, op)
                    if self.pool.windowed:  # its tables may begin with null blocks
                        self.pool.unsure[request.request_id] = True
                    self.admitted.append((request, op))
            except Exception as error:
                self.fail(error)
            return blocks

        return allocate_slots
