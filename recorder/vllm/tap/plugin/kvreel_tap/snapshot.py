"""The whole state of the engine, taken on attaching and after a gap.

The engine waits only while references are copied. All the rest, such as following the free queue's links, happens
afterwards: here in slices, or in the recorder.
"""

from __future__ import annotations

import ctypes
import time
from collections.abc import Iterable, Iterator
from typing import Any

from .engine import pause_state
from .watch import Message, Watch

SLICE = 1024  # blocks to handle at a time: few enough to stay in the processor's cache
UNTRACK = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))


def uncollected(items: list[Any]) -> list[Any]:
    """Hides a list that is in no cycle from the cycle collector, whose visit to every item would add half to the pause.

    It is still freed with its last reference.
    """
    if type(items) is list:  # the call is unsafe on some other types
        UNTRACK(items)
    return items


class Snapshot:
    def __init__(self, watch: Watch, step: int, in_flight: Iterable[tuple[int, float, Any]]) -> None:
        """Call it between calls on the scheduler."""
        scheduler, self.step, self.time = watch.scheduler, step, time.monotonic()
        blocks = watch.pool.pool.blocks
        behind_property = hasattr(blocks[0], "_block_hash")
        self.slices = []
        for at in range(0, len(blocks), SLICE):
            part = blocks[at : at + SLICE]
            hashes = [b._block_hash for b in part] if behind_property else [b.block_hash for b in part]
            refs = [b.ref_cnt for b in part] if watch.pool.pins else []  # otherwise the tables account for all
            self.slices.append((uncollected([b.next_free_block for b in part]), uncollected(hashes), refs))
        self.head = watch.free_queue.fake_free_list_head.next_free_block.block_id
        self.pause = pause_state(scheduler)
        self.offload = watch.offload and watch.offload.take()
        self.running = [self.copy(watch, request) for request in scheduler.running]
        self.waiting = [self.copy(watch, request) for queue in watch.queues for request in queue]
        self.steps = [{"step": n, "time": at, "grants": dict(out.num_scheduled_tokens)} for n, at, out in in_flight]

    @staticmethod
    def copy(watch: Watch, request: Any) -> Message:
        state = watch.describe(request)
        uncollected(state["hashes"])
        state["computed"], state["generated"] = request.num_computed_tokens, request.num_output_tokens
        state["preemptions"] = getattr(request, "num_preemptions", 0)
        state["tables"] = [uncollected([*g.req_to_blocks.get(request.request_id, ())]) for g in watch.pool.groups]
        return state

    def messages(self) -> Iterator[Message]:
        """Yields the parts, and then the "snapshot" message that closes them."""
        self.slices.reverse()
        while self.slices:  # each is freed in its turn, as that takes time too
            following, hashes, refs = self.slices.pop()
            links = [-1 if block is None else block.block_id for block in following]
            yield {"kind": "blocks", "blocks": {"next": links, "hashes": hashes, "refs": refs}}
        for kind, requests in (("running", self.running), ("waiting", self.waiting)):
            for state in requests:
                state["tables"] = [[block.block_id for block in table] for table in state["tables"]]
                yield {"kind": kind, "request": state}
        state = {"time": self.time, "step": self.step, "head": self.head, "steps": self.steps, "pause": self.pause}
        yield {"kind": "snapshot", "offload": self.offload, **state}
