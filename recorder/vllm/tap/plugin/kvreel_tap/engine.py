"""What the tap needs of vLLM, and the engine's settings. Features are detected; version numbers decide nothing."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
import sys
from typing import Any

from . import ranks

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

# Settings that bear on scheduling and have no field of their own in the header.
OTHER_SETTINGS = {
    "scheduler_config": (
        *("max_num_scheduled_tokens", "max_num_active_seqs", "scheduler_reserve_full_isl", "async_scheduling_depth"),
        *("long_prefill_token_threshold_adaptive", "prefill_schedule_interval", "cache_aware_admission_window"),
        *("cache_aware_admission_threshold", "max_num_inflight_kv_loads", "max_async_kv_loads_per_step"),
    ),
    "cache_config": ("prefix_cache_retention_interval", "prefix_match_unit"),
    "lora_config": ("max_loras",),
    "speculative_config": ("method",),
}
STOCK_SCHEDULERS = ("Scheduler", "AsyncScheduler")
ABSENT = object()


def find(root: Any, path: str, default: Any = None) -> Any:
    for name in path.split("."):
        root = getattr(root, name, ABSENT)
    return default if root is ABSENT else root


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


def identity_size(scheduler: Any) -> int:
    """Returns the tokens that one of a request's block hashes covers."""
    manager = scheduler.kv_cache_manager
    return int(getattr(manager.block_pool, "hash_block_size", manager.coordinator.single_type_managers[0].block_size))


def tokenizer(scheduler: Any) -> Any:
    """Returns the tokenizer that the engine has loaded for structured output, or None."""
    return find(scheduler, "structured_output_manager.tokenizer")


def header(scheduler: Any) -> dict[str, Any]:
    """Returns the recording's header, less what the recorder adds."""
    manager, model = scheduler.kv_cache_manager, scheduler.vllm_config.model_config
    result = {
        "engine_version": version(),
        "model": re.sub(r"(?<=://)[^/]*@|\?.*", "", str(model.model)),  # a URL may carry credentials
        "note": os.environ.get("KVREEL_TAP_NOTE", ""),
        "rank": ranks.rank(scheduler),
        "ranks": ranks.sizes(scheduler)[0],
        "settings": settings(scheduler),
        "groups": [describe_group(group) for group in manager.coordinator.single_type_managers],
        "null_block": manager.block_pool.null_block.block_id,
    }
    if getattr(manager, "prefix_cache_stats", None) is not None:
        per = "admission" if hasattr(manager, "record_prefix_cache_stats") else "lookup"
        result["counters"] = {"unit": "tokens", "per": per}
    with contextlib.suppress(Exception):  # there may be no tokenizer, and not every kind has these
        words = tokenizer(scheduler)
        result.update(vocab_size=len(words), special_ids=sorted(map(int, words.all_special_ids)))
    return result


def settings(scheduler: Any) -> dict[str, Any]:
    config = scheduler.vllm_config
    limits = config.scheduler_config
    other = {}
    for part, names in OTHER_SETTINGS.items():
        for name in names:
            if isinstance(value := find(config, f"{part}.{name}"), (bool, int, float, str)):
                other["speculative_method" if name == "method" else name] = value
    if type(scheduler).__name__ not in STOCK_SCHEDULERS:
        other["scheduler_cls"] = type(scheduler).__name__
    return {
        "block_size": identity_size(scheduler),
        "num_blocks": len(scheduler.kv_cache_manager.block_pool.blocks),
        "max_num_seqs": limits.max_num_seqs,
        "max_num_batched_tokens": limits.max_num_batched_tokens,
        "max_model_len": find(scheduler, "max_model_len", 0),
        "enable_prefix_caching": bool(config.cache_config.enable_prefix_caching),
        "enable_chunked_prefill": bool(limits.enable_chunked_prefill),
        "long_prefill_token_threshold": limits.long_prefill_token_threshold,
        "policy": limits.policy,
        "async_scheduling": bool(find(limits, "async_scheduling")),
        "watermark": find(limits, "watermark", 0),
        "tensor_parallel_size": config.parallel_config.tensor_parallel_size,
        "pipeline_parallel_size": config.parallel_config.pipeline_parallel_size,
        "num_speculative_tokens": find(scheduler, "num_spec_tokens", 0),
        "kv_connector": find(config, "kv_transfer_config.kv_connector") or "",
        "other": other,
    }


def describe_group(group: Any) -> dict[str, Any]:
    name = type(group).__name__.removesuffix("Manager")
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    window = find(group, "sliding_window") or find(group, "manager_config.params.sliding_window", 0)
    return {"kind": kind, "block_size": group.block_size, "sliding_window": window}
