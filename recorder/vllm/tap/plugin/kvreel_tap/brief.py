"""Cheaper wrappers for the calls that a step makes by the dozen: those that allocate, hash or release one block.

They log a tuple, which brief.go turns back into pool.py's op. They also name their parameters, since packing them would
cost as much as all else that a wrapper does. pool.py remains the general way: for other calls, for a method whose
parameters are not known, and for a recorder that does not ask for this. A test holds that both give the same recording.
"""

from __future__ import annotations

import inspect
from sys import _getframe
from typing import Any

from .engine import CACHE_PARAMETERS
from .patch import Method
from .pool import PoolWatch, hashed

# A tuple has one of these, the request's id, the group, and then:
ALLOC = 0  # the block
HASH = 1  # the block, its place in the table, and its hash
RELEASE = 2  # the block, the references that it has left, and 1 if it went to the head of the free queue or else 0
TABLE = 3  # the number of null blocks with which the table begins, or fewer, and a list of the others

TAIL = 8  # entries at the end of a Mamba table, among which are usually all but its null blocks


def takes(target: Any, method: str, *needed: str, optional: str = "") -> bool:
    """Tells whether a method has those parameters, and perhaps the optional one after them."""
    names = list(inspect.signature(getattr(type(target), method, lambda: None)).parameters)[1:]
    return names in ([*needed], [*needed, optional])


class BriefPoolWatch(PoolWatch):
    def familiar(self) -> bool:
        """Tells whether tables are known to shift only as they gain blocks. Any call might shift another kind."""
        return all(type(group).__name__ == "MambaManager" for group in self.unusual_groups)

    def settle(self) -> None:
        null = [self.pool.null_block]
        for request_id, whole in self.unsure.items():
            if whole:
                self.log_tables(request_id)
                continue
            for group in self.shifting:
                table = self.groups[group].req_to_blocks.get(request_id, ())
                if (nulls := len(table) - TAIL) < 0 or table[:nulls] != null * nulls:  # equal objects are not looked at
                    nulls = 0
                self.log((TABLE, request_id, group, nulls, [block.block_id for block in table[nulls:]]))
        self.unsure.clear()

    def on_alloc(self, original: Method) -> Method:
        log, shifting, unsure = self.log, self.shifting, self.unsure

        def get_new_blocks(num_blocks: int) -> Any:
            blocks = original(num_blocks)
            try:
                # The coordinator's loop over the groups. A group's own method has variables that are not yet set,
                # and each of those costs f_locals an exception.
                try:
                    loop = _getframe(2).f_locals
                    request_id, group = loop["request_id"], loop["manager"].kv_cache_group_id
                except (KeyError, AttributeError):
                    self.log_alloc(self.owned({"op": "alloc"}), blocks)
                    return blocks
                if num_blocks == 1:
                    log((ALLOC, request_id, group, blocks[0].block_id))
                else:
                    self.log_alloc({"op": "alloc", "id": request_id, "group": group}, blocks)
                if group in shifting and request_id not in unsure:
                    unsure[request_id] = False
            except Exception as error:
                self.fail(error)
            return blocks

        known = self.familiar() and takes(self.pool, "get_new_blocks", "num_blocks")
        return get_new_blocks if known else super().on_alloc(original)

    def on_cache(self, original: Method) -> Method:
        def cache_full_blocks(
            request: Any,
            blocks: Any,
            num_cached_blocks: int,
            num_full_blocks: int,
            block_size: int,
            kv_cache_group_id: int,
            block_mask: Any = None,
        ) -> Any:
            at, group = num_cached_blocks, kv_cache_group_id
            if block_mask is not None:
                result = original(request, blocks, at, num_full_blocks, block_size, group, block_mask)
            elif at != num_full_blocks:
                result = original(request, blocks, at, num_full_blocks, block_size, group)
            else:
                return None  # as vLLM would at once; 0.10.2 comes here for every request in every step
            try:
                if num_full_blocks != at + 1:
                    self.log_hashes(request, blocks, at, num_full_blocks, group)
                elif block_hash := blocks[at].block_hash:  # which a mask may have withheld
                    self.log((HASH, request.request_id, group, blocks[at].block_id, at, block_hash))
            except Exception as error:
                self.fail(error)
            return result

        known = takes(self.pool, "cache_full_blocks", *CACHE_PARAMETERS, optional="block_mask")
        return cache_full_blocks if known else super().on_cache(original)

    def on_free_blocks(self, original: Method) -> Method:
        log, kinds = self.log, {type(group) for group in self.groups}

        def free_blocks(ordered_blocks: Any, evict_first: bool = False) -> Any:
            if not ordered_blocks:
                return None  # vLLM would do nothing; with a window, 0.10.2 comes here for every request in every step
            blocks = ordered_blocks if type(ordered_blocks) is list else list(ordered_blocks)  # it may be an iterator
            self.prepended = ()
            result = original(blocks, evict_first) if evict_first else original(blocks)
            try:
                if len(blocks) == 1:
                    caller = _getframe(1).f_locals
                    manager: Any = caller.get("self")
                    if type(manager) in kinds and (request_id := caller.get("request_id")) in manager.req_to_blocks:
                        group, block = manager.kv_cache_group_id, blocks[0]
                        log((RELEASE, request_id, group, block.block_id, block.ref_cnt, len(self.prepended)))
                        return result
                if blocks:
                    self.log_release(self.owned({"op": "release"}), blocks)
            except Exception as error:
                self.fail(error)
            return result

        known = self.familiar() and takes(self.pool, "free_blocks", "ordered_blocks", optional="evict_first")
        return free_blocks if known else super().on_free_blocks(original)

    def on_prepend(self, original: Method) -> Method:
        def prepend_n(blocks: Any) -> Any:
            self.prepended = blocks
            return original(blocks)

        known = takes(self.pool.free_block_queue, "prepend_n", "blocks")
        return prepend_n if known else super().on_prepend(original)

    def on_evict_one(self, original: Method) -> Method:
        def maybe_evict_cached_block(block: Any) -> Any:
            evicted = original(block)
            try:
                if block.ref_cnt and evicted:
                    self.log(hashed([block]))
            except Exception as error:
                self.fail(error)
            return evicted

        known = takes(self.pool, "_maybe_evict_cached_block", "block")
        return maybe_evict_cached_block if known else super().on_evict_one(original)
