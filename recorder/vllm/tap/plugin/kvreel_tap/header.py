"""The recording's header: the engine's settings, and what is known of its hardware."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from . import ranks
from .engine import STOCK_SCHEDULERS, cpu_tier, find, hash_lookahead, identity_size, tokenizer, version

REVISION = 6  # of the tap; raise it when a reader must know that recordings say more than they did

# Settings that bear on scheduling and have no field of their own in the header.
OTHER_SETTINGS = {
    "scheduler_config": (
        *("max_num_scheduled_tokens", "max_num_active_seqs", "scheduler_reserve_full_isl", "async_scheduling_depth"),
        *("long_prefill_token_threshold_adaptive", "prefill_schedule_interval", "cache_aware_admission_window"),
        *("cache_aware_admission_threshold", "max_num_inflight_kv_loads", "max_async_kv_loads_per_step"),
    ),
    "cache_config": (
        *("prefix_match_unit", "mamba_cache_mode", "gpu_memory_utilization", "kv_cache_memory_bytes"),
        "num_gpu_blocks_override",
    ),
    "lora_config": ("max_loras",),
}
# The same, for those that are kept elsewhere or under another name: each one's path from the scheduler.
RESOLVED_SETTINGS = {
    "gpu_memory_utilization": "vllm_config.cache_config.resolved_gpu_memory_utilization",
    "kv_cache_dtype": "vllm_config.cache_config.cache_dtype",
    "prefix_cache_retention_interval": "kv_cache_manager.coordinator.retention_interval",
    "pp_microbatch_min_tokens": "pp_microbatch_cap.min_tokens",
    "speculative_method": "vllm_config.speculative_config.method",
    "kv_offloading_size": "vllm_config.cache_config.kv_offloading_size",
}
DRAFTER_SETTINGS = {
    "num_lookahead_tokens": "num_lookahead_tokens",
    "num_prefill_lookahead_tokens": "num_prefill_lookahead",
    "max_num_new_slots_for_drafting": "vllm_config.speculative_config.max_num_new_slots_for_drafting",
}
# The OffloadingConnector's options that decide nothing, and the defaults of those that are often spelt out.
IDLE_OFFLOAD_OPTIONS = ("cpu_bytes_to_use", "self_describing_kv_events", "canonical_layout", "max_tracker_size")
USUAL_OFFLOAD_OPTIONS = {
    "spec_name": "CPUOffloadingSpec",
    "eviction_policy": "lru",
    "offload_prompt_only": True,
    "blocks_per_chunk": 1,
    "store_threshold": 0,
    "sync_load_budget_bytes": 0,
    "async_init": False,
}


def header(scheduler: Any) -> dict[str, Any]:
    """Returns the recording's header, less what the recorder adds."""
    manager, model = scheduler.kv_cache_manager, scheduler.vllm_config.model_config
    result = {
        "tap": REVISION,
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
        "other": other_settings(scheduler),
    }


def other_settings(scheduler: Any) -> dict[str, Any]:
    paths = [(name, f"vllm_config.{part}.{name}") for part, names in OTHER_SETTINGS.items() for name in names]
    values = [(name, find(scheduler, path)) for name, path in (*paths, *RESOLVED_SETTINGS.items())]
    if find(scheduler, "num_spec_tokens"):
        values += [(name, find(scheduler, path)) for name, path in DRAFTER_SETTINGS.items()]
    other = {name: value for name, value in values if isinstance(value, (bool, int, float, str))}
    if type(scheduler).__name__ not in STOCK_SCHEDULERS:
        other["scheduler_cls"] = type(scheduler).__name__
    amounts = {
        "num_hash_lookahead_tokens": hash_lookahead(scheduler),
        "max_num_encoder_input_tokens": find(scheduler, "max_num_encoder_input_tokens"),
        "kv_block_bytes": block_bytes(scheduler),
        "kv_offload_chunks": find(cpu_tier(scheduler), "manager._num_chunks"),
        "kv_offloading_options": ",".join(offload_options(scheduler)),
        "speculative_options": ",".join(drafter_options(scheduler)),
        "enable_mamba_shared_prefix_checkpoint": bool(find(scheduler, "mamba_shared_prefix_checkpoint")),
        "prefix_replay_tokens": find(scheduler, "prefix_replay_tokens"),
    }
    other.update({name: amount for name, amount in amounts.items() if amount})
    with contextlib.suppress(Exception):  # a driver may refuse, as for part of a GPU
        other.update(gpu(scheduler))
    return other


def offload_options(scheduler: Any) -> list[str]:
    """Names the OffloadingConnector's options that are not at their defaults. A value may be a path, and stays out."""
    config = find(scheduler, "vllm_config.kv_transfer_config")
    if find(config, "kv_connector") != "OffloadingConnector":
        return []
    options = {n: value for n, value in config.kv_connector_extra_config.items() if n not in IDLE_OFFLOAD_OPTIONS}
    names = [name for name, value in options.items() if value not in (None, USUAL_OFFLOAD_OPTIONS.get(name))]
    return sorted(map(str, names)) + ([] if config.kv_role == "kv_both" else ["kv_role"])


def drafter_options(scheduler: Any) -> list[str]:
    """Names what makes a drafter's schedule or blocks other than the header's numbers imply."""
    if not (drafts := find(scheduler, "num_spec_tokens")):
        return []
    groups = scheduler.kv_cache_manager.coordinator.single_type_managers
    retained = max(find(scheduler, "num_prefill_lookahead", 0) - 1, 0)
    unusual = {
        "num_speculative_tokens_per_batch_size": find(scheduler, "dynamic_sd_lookup"),
        "use_replayssm": find(scheduler, "vllm_config.cache_config.use_replayssm"),
        "num_speculative_blocks": any(find(g, "num_speculative_blocks", drafts) != drafts for g in groups),
        "extra_retained_tokens": any(
            find(g, "manager_config.params.extra_retained_tokens", retained) != retained for g in groups
        ),
    }
    return [name for name, on in unusual.items() if on]


def block_bytes(scheduler: Any) -> int:
    """Returns the bytes that one block takes on the first GPU, over all its layers; 0 if that is not known."""
    tensors = [t for t in find(scheduler, "kv_cache_config.kv_cache_tensors", ()) if not find(t, "host_resident")]
    # Tensors that have a stride are views of one allocation, and each gives the size of the whole.
    views = max((t.size for t in tensors if find(t, "block_stride")), default=0)
    total = views + sum(t.size for t in tensors if not find(t, "block_stride"))
    size, rest = divmod(total, len(scheduler.kv_cache_manager.block_pool.blocks))
    return 0 if rest else int(size)


def gpu(scheduler: Any) -> dict[str, Any]:
    """Describes the engine's GPU, where this process can ask without starting CUDA, which would take memory."""
    import torch
    from vllm.platforms import current_platform as platform

    if torch.cuda.is_initialized():
        device = torch.cuda.get_device_properties(torch.cuda.current_device())
        return {"gpu_name": str(device.name), "gpu_memory_bytes": int(device.total_memory)}
    workers_are_here = find(scheduler, "vllm_config.parallel_config.distributed_executor_backend") == "mp"
    if workers_are_here and type(platform).__name__ == "NvmlCudaPlatform":
        return {
            "gpu_name": str(platform.get_device_name()),
            "gpu_memory_bytes": int(platform.get_device_total_memory()),
        }
    return {}


def describe_group(group: Any) -> dict[str, Any]:
    name = type(group).__name__.removesuffix("Manager")
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    window = find(group, "sliding_window") or find(group, "manager_config.params.sliding_window", 0)
    described = {"kind": kind, "block_size": group.block_size, "sliding_window": window}
    if chunk := find(group, "attention_chunk_size"):
        described["attention_chunk_size"] = chunk
    if find(group, "has_prefill_checkpoint_blocks") and (alignment := find(group, "prefill_checkpoint_alignment")):
        described["checkpoint_alignment"] = alignment
    return described
