"""Logs, in order, what happens to the block pool while a recorder is attached.

Each wrapper calls vLLM's method exactly once, outside any `try`, so that the engine's results and errors are its own.
Nearly all calls allocate, hash or release one block. For those, brief.py has cheaper wrappers than the ones here.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from . import engine
from .patch import Method, Patches, caller_with

Op = dict[str, Any]

# The recorder can follow these managers' tables from the pool's ops alone. Others' are sent whole when they change.
PLAIN_MANAGERS = ("FullAttentionManager", "SlidingWindowManager", "ChunkedLocalAttentionManager")


class PoolWatch:
    def __init__(self, scheduler: Any, log: Callable[[Any], None], fail: Callable[[Exception], None]):
        self.scheduler, self.log, self.fail = scheduler, log, fail
        manager = scheduler.kv_cache_manager
        self.pool = manager.block_pool
        self.groups = groups = manager.coordinator.single_type_managers
        self.group_numbers = {id(group): number for number, group in enumerate(groups)}
        size = engine.identity_size(scheduler)
        plain = [type(group).__name__ in PLAIN_MANAGERS and group.block_size == size for group in groups]
        # The groups whose tables and references can also change without a call on the pool.
        self.shifting = [number for number in range(len(groups)) if not plain[number]]
        self.plain = all(plain)
        self.unusual_groups = [group for group in groups if type(group).__name__ not in PLAIN_MANAGERS]
        self.windowed = any(type(group).__name__ != PLAIN_MANAGERS[0] for group in groups)
        self.simple = self.plain and not self.windowed and len(groups) == 1
        self.pins = not self.plain or engine.find(scheduler, "connector") is not None  # references outside tables
        self.unsure: dict[str, bool] = {}  # requests whose tables are to be sent, in order; if False, the shifting ones
        self.admitting = ""  # the waiting request that is being given blocks
        self.prepended: Any = ()  # the blocks that the current release put at the head of the free queue
        self.leaving: tuple[str, list[Any]] | None = None  # with a Room: a request being freed, and its table backwards

    def install(self, patches: Patches) -> None:
        """Leaves allocations to admission.py."""
        pool = self.pool
        if self.pins:  # otherwise only during admission, since 0.10.2 calls it for every request in every step
            patches.wrap(pool, "touch", self.on_touch)
        patches.wrap(pool, "cache_full_blocks", self.on_cache)
        patches.wrap(pool, "reset_prefix_cache", self.on_reset)
        patches.wrap(pool, "evict_blocks", self.on_evict)
        if self.unusual_groups:
            patches.wrap(pool, "_maybe_evict_cached_block", self.on_evict_one)
        patches.wrap(pool.free_block_queue, "prepend_n", self.on_prepend)
        patches.wrap(pool.free_block_queue, "insert_before_cached", self.on_insert)
        patches.wrap(pool, "free_blocks", self.on_free_blocks)
        patches.wrap(pool, "unpin_blocks", self.on_release)
        for name in ("cache_partial_block", "move_block_hashes"):
            patches.wrap(pool, name, self.on_rehash)

    def owned(self, op: Op) -> Op:
        """Adds the request and group on whose behalf a wrapper, which must be the caller, was called."""
        variables = caller_with("request_id", 2, 3)
        if variables and (group := self.group_numbers.get(id(variables.get("self")))) is not None:
            op["id"] = request_id = variables["request_id"]
            if group:
                op["group"] = group
            if not self.plain:
                self.unsure.setdefault(request_id, False)
        return op

    def settle(self) -> None:
        """Logs the tables that the ops so far may not account for."""
        for request_id in self.unsure:
            self.log_tables(request_id)
        self.unsure.clear()

    def log_tables(self, request_id: str) -> None:
        tables = [[block.block_id for block in group.req_to_blocks.get(request_id, ())] for group in self.groups]
        self.log({"op": "tables", "id": request_id, "tables": tables})

    def on_alloc(self, original: Method) -> Method:
        def get_new_blocks(*args: Any, **kwargs: Any) -> Any:
            blocks = original(*args, **kwargs)
            try:
                self.log_alloc(self.owned({"op": "alloc"}), blocks)
            except Exception as error:
                self.fail(error)
            return blocks

        return get_new_blocks

    def log_alloc(self, op: Op, blocks: list[Any]) -> None:
        op["blocks"] = [block.block_id for block in blocks]
        if "id" not in op:
            self.unsure.update(dict.fromkeys(self.scheduler.requests, True))
        self.log(op)

    def on_touch(self, original: Method) -> Method:
        def touch(blocks: Any, *args: Any, **kwargs: Any) -> Any:
            if not any(blocks := blocks if isinstance(blocks, (list, tuple)) else list(blocks)):
                return original(blocks, *args, **kwargs)
            try:
                if isinstance(blocks[0], (list, tuple)):  # all groups at once
                    for group, hit in enumerate(blocks):
                        ids = [block.block_id for block in hit]
                        self.log({"op": "hit", "id": self.admitting, "group": group, "blocks": ids})
                else:
                    self.log(self.owned({"op": "hit", "blocks": [block.block_id for block in blocks]}))
            except Exception as error:
                self.fail(error)
            return original(blocks, *args, **kwargs)

        return touch

    def on_cache(self, original: Method) -> Method:
        def cache_full_blocks(
            request: Any,
            blocks: Any,
            num_cached_blocks: int,
            num_full_blocks: int,
            block_size: int,
            kv_cache_group_id: int,
            *args: Any,
            **kwargs: Any,
        ) -> Any:
            at = num_cached_blocks
            result = original(request, blocks, at, num_full_blocks, block_size, kv_cache_group_id, *args, **kwargs)
            try:
                self.log_hashes(request, blocks, at, num_full_blocks, kv_cache_group_id)
            except Exception as error:
                self.fail(error)
            return result

        return cache_full_blocks

    def log_hashes(self, request: Any, table: list[Any], at: int, end: int, group: int) -> None:
        if full := table[at:end]:
            op = hashed(full)
            op["id"], op["group"], op["at"] = request.request_id, group, at
            self.log(op)

    def on_free_blocks(self, original: Method) -> Method:
        return self.on_release(original)

    def on_release(self, original: Method) -> Method:
        first = next(iter(inspect.signature(original).parameters))

        def free_blocks(*args: Any, **kwargs: Any) -> Any:
            blocks = list(args[0] if args else kwargs.pop(first))  # it may be an iterator
            self.prepended = ()
            result = original(blocks, *args[1:], **kwargs)
            try:
                if blocks:
                    self.log_release(self.owned({"op": "release"}), blocks)
            except Exception as error:
                self.fail(error)
            return result

        return free_blocks

    def log_release(self, op: Op, blocks: list[Any]) -> None:
        op["front"] = [block.block_id for block in self.prepended]
        if self.leaving and blocks == self.leaving[1]:  # the same objects, so none is looked at
            self.log({"op": "leave", "id": self.leaving[0], "front": op["front"]})
            return
        op["blocks"] = [block.block_id for block in blocks]
        if "id" in op:
            op["whole"] = op["id"] not in self.groups[op.get("group", 0)].req_to_blocks
        else:
            self.settle()  # these blocks may have left a table since it was last sent
        if not self.plain:  # copy-on-write adds references behind the pool's back
            op["refs"] = [block.ref_cnt for block in blocks]
        self.log(op)

    def on_prepend(self, original: Method) -> Method:
        def prepend_n(blocks: Any, *args: Any, **kwargs: Any) -> Any:
            self.prepended = blocks
            return original(blocks, *args, **kwargs)

        return prepend_n

    def on_insert(self, original: Method) -> Method:
        def insert_before_cached(blocks: Any, *args: Any, **kwargs: Any) -> Any:
            result = original(blocks, *args, **kwargs)
            try:
                if ids := [block.block_id for block in blocks]:
                    self.log({"op": "insert", "blocks": ids, "at": blocks[-1].next_free_block.block_id})
            except Exception as error:
                self.fail(error)
            return result

        return insert_before_cached

    def after(self, original: Method, describe: Callable[[Any, list[Any]], Op | None]) -> Method:
        """Wraps a method that is seldom called. describe gets its result and its arguments."""

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            try:
                if op := describe(result, [*args, *kwargs.values()]):
                    self.log(op)
            except Exception as error:
                self.fail(error)
            return result

        return wrapper

    def on_reset(self, original: Method) -> Method:
        return self.after(original, lambda done, _: {"op": "reset"} if done else None)

    def on_evict(self, original: Method) -> Method:
        return self.after(original, lambda _, given: hashed([self.pool.blocks[b] for b in given[0]]))

    def on_evict_one(self, original: Method) -> Method:
        """Mamba evicts a checkpoint that a request still holds. A free block's eviction is part of its allocation."""
        return self.after(original, lambda evicted, given: hashed(given) if evicted and given[0].ref_cnt else None)

    def on_rehash(self, original: Method) -> Method:
        return self.after(original, lambda _, given: hashed([b for b in given if hasattr(b, "ref_cnt")]))


def hashed(blocks: list[Any]) -> Op:
    return {"op": "hash", "blocks": [b.block_id for b in blocks], "hashes": [b.block_hash for b in blocks]}
