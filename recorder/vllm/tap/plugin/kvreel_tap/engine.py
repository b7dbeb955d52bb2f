"""What the tap needs of vLLM, and where it finds it. Features are detected; version numbers decide nothing."""

from __future__ import annotations

import hashlib
import inspect
import sys
from typing import Any

CALLS = ("schedule", "update_from_output", "add_request", "finish_requests", "reset_prefix_cache")
CACHE_PARAMETERS = ("request", "blocks", "num_cached_blocks", "num_full_blocks", "block_size", "kv_cache_group_id")
REQUIRED = {
    "": (*CALLS, "_free_request", "requests", "running", "waiting.peek_request", "max_num_scheduled_tokens"),
    "vllm_config.": ("model_config", "cache_config", "scheduler_config", "parallel_config"),
    "kv_cache_manager.": ("allocate_slots", "free", "coordinator.single_type_managers"),
    "kv_cache_manager.block_pool.": (
        *("blocks", "get_new_blocks", "touch", "free_blocks", "cache_full_blocks", "reset_prefix_cache"),
        *("null_block.next_free_block", "null_block.block_hash", "null_block.ref_cnt"),
        *("free_block_queue.num_free_blocks", "free_block_queue.fake_free_list_head"),
    ),
}
TIER_REQUIRED = (
    *("_job_statuses", "update_connector_output", "config.blocks_per_chunk"),
    *("manager.prepare_store", "manager._num_chunks", "manager._get_num_free_chunks"),
)

STOCK_SCHEDULERS = ("Scheduler", "AsyncScheduler")
ABSENT = object()


def find(root: Any, path: str, default: Any = None) -> Any:
    for name in path.split("."):
        root = getattr(root, name, ABSENT)
    return default if root is ABSENT else root


def unfit(scheduler: Any) -> str:
    """Says why this engine cannot be recorded, or returns "" if it can."""
    groups = find(scheduler, "kv_cache_manager.coordinator.single_type_managers")
    if groups is not None and not groups:
        return "this model has no KV cache, as is usual for an encoder-only one, so there is nothing to record"
    return lacking(names) if (names := missing(scheduler)) else ""


def lacking(names: list[str]) -> str:
    return f"vLLM {version()} lacks what the tap needs: {', '.join(names)}"


def missing(scheduler: Any) -> list[str]:
    """Names what the tap needs and this vLLM lacks."""
    paths = [prefix + name for prefix, names in REQUIRED.items() for name in names]
    lacks = [f"Scheduler.{path}" for path in paths if find(scheduler, path, ABSENT) is ABSENT]
    if lacks:
        return lacks
    manager = scheduler.kv_cache_manager
    parameters = tuple(inspect.signature(type(manager.block_pool).cache_full_blocks).parameters)
    if parameters[1:7] != CACHE_PARAMETERS:
        lacks.append(f"BlockPool.cache_full_blocks({', '.join(CACHE_PARAMETERS)})")
    if not all(hasattr(group, "req_to_blocks") for group in manager.coordinator.single_type_managers):
        lacks.append("SingleTypeKVCacheManager.req_to_blocks")
    if not hasattr(sys.modules.get("vllm.v1.core.kv_cache_utils"), "make_block_hash_with_group_id"):
        lacks.append("kv_cache_utils.make_block_hash_with_group_id")
    return lacks


def version() -> str:
    return str(getattr(sys.modules.get("vllm"), "__version__", ""))


def served_name(scheduler: Any) -> str:
    """Returns a digest of the name under which clients ask for the model, which by default is its path or URL."""
    model = scheduler.vllm_config.model_config
    return hashlib.sha256(ascii(find(model, "served_model_name") or model.model).encode()).hexdigest()


def identity_size(scheduler: Any) -> int:
    """Returns the tokens that one of a request's block hashes covers."""
    manager = scheduler.kv_cache_manager
    sizes = [group.block_size for group in manager.coordinator.single_type_managers]
    if not hashes(scheduler):  # then the tap does the hashing, and vLLM's size is a common multiple, perhaps millions
        return int(min(sizes))
    return int(getattr(manager.block_pool, "hash_block_size", sizes[0]))


def hash_lookahead(scheduler: Any) -> int:
    """Returns how many tokens after a block its hash also covers, as it does for an EAGLE drafter."""
    return int(getattr(scheduler, "num_hash_lookahead_tokens", 0)) if hashes(scheduler) else 0


def hashes(scheduler: Any) -> bool:
    """Tells whether a recording's identities come from vLLM's own block hashes."""
    return bool(scheduler.vllm_config.cache_config.enable_prefix_caching) or cpu_tier(scheduler) is not None


def cpu_tier(scheduler: Any) -> Any:
    """Returns the scheduler's half of an OffloadingConnector that the tap can follow, or None."""
    tier = find(scheduler, "connector.connector_scheduler")
    known = all(find(tier, path, ABSENT) is not ABSENT for path in TIER_REQUIRED)
    return tier if known and tier.config.blocks_per_chunk == 1 else None


def pause_state(scheduler: Any) -> str:
    return str(find(scheduler, "pause_state.name", "UNPAUSED"))


def tokenizer(scheduler: Any) -> Any:
    """Returns the tokenizer that the engine has loaded for structured output, or None."""
    return find(scheduler, "structured_output_manager.tokenizer")
