"""What a case may add to the plain engine in 0.35.0: cache groups, a drafter and a CPU tier.

0.10.2 takes a window, and n-gram drafts under sync scheduling.
"""

from __future__ import annotations

import collections
import importlib
import mmap
from typing import Any

import nogpu_compat as compat

KEYS = (
    *("groups", "sliding_window", "mamba_block_size", "mamba_checkpoints"),
    *("speculative_config", "draft_acceptance_rate", "num_prefill_lookahead_tokens"),
    *("kv_offload_chunks", "kv_transfer_steps"),
)
DRAFTERS = {
    "eagle": "eagle.config.EagleSpeculatorConfig",
    "eagle3": "eagle.config.Eagle3SpeculatorConfig",
    "mtp": "mtp.config.MTPSpeculatorConfig",
    "mtp modules": "multi_module_mtp.config.MultiModuleMTPSpeculatorConfig",
    "draft_model": "standalone_ar.config.StandaloneARSpeculatorConfig",
}


def groups(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the cache groups, as a recording's header lists them."""
    if "groups" in settings:
        return list(settings["groups"])
    size = settings.get("mamba_block_size", settings["block_size"])
    listed = [{"kind": "full_attention", "block_size": size}]
    if "sliding_window" in settings:
        listed.append({"kind": "sliding_window", "block_size": size, "sliding_window": settings["sliding_window"]})
    if "mamba_block_size" in settings:
        alignment = int(settings.get("mamba_checkpoints", False))
        listed.append({"kind": "mamba", "block_size": size, "checkpoint_alignment": alignment})
    return listed


def layer(group: dict[str, Any], config: Any) -> Any:
    size = group["block_size"]
    if group["kind"] == "mamba":
        return compat.mamba_layer(size, group.get("checkpoint_alignment", 0), config.num_speculative_tokens)
    if group["kind"] == "chunked_local_attention":
        return compat.chunked_layer(size, group["attention_chunk_size"])
    return compat.layer(size, group.get("sliding_window", 0), getattr(config, "num_reprefillable_tokens", 0))


def add_drafter(config: Any, settings: dict[str, Any]) -> None:
    """The method's own class answers the scheduler. There is no checkpoint, so n-gram's settings carry it."""
    from vllm.config import SpeculativeConfig

    wanted = settings["speculative_config"]
    spec = SpeculativeConfig(
        method="ngram",
        num_speculative_tokens=wanted["num_speculative_tokens"],
        target_model_config=config.model_config,
        target_parallel_config=config.parallel_config,
    )
    method = "mtp modules" if settings.get("num_prefill_lookahead_tokens", 1) > 1 else wanted["method"]
    if method != "ngram":
        module, _, name = DRAFTERS[method].rpartition(".")
        drafter = getattr(importlib.import_module("vllm.v1.worker.gpu.spec_decode." + module), name)
        spec.__class__ = type("SpeculativeConfig", (SpeculativeConfig,), {"speculator_config": property(drafter)})
        spec.method = wanted["method"]
    config.speculative_config = spec
    if compat.LAYER_CONFIGS:
        config.num_hash_lookahead_tokens = config._resolve_num_hash_lookahead_tokens()


def add_cpu_tier(config: Any, cache: Any, chunks: int) -> None:
    block_bytes = sum(group.page_size_bytes for group in cache.kv_cache_groups)
    config.cache_config.kv_offloading_size = chunks * -(-block_bytes // mmap.PAGESIZE) * mmap.PAGESIZE / (1 << 30)
    config._post_init_kv_transfer_config()
    config.num_hash_lookahead_tokens = config._resolve_num_hash_lookahead_tokens()


class Acceptance:
    """Accepts drafts by the simulator's own draw, so that both sides have the same model."""

    def __init__(self, rate: float, drafts: int) -> None:
        low, self.chance = 0.0, 1.0
        for _ in range(53):
            middle, accepted = (low + self.chance) / 2, 0.0
            for _ in range(drafts):
                accepted = middle * (1 + accepted)
            low, self.chance = (middle, self.chance) if accepted / drafts < rate else (low, middle)

    def of(self, request: int, position: int, drafts: int) -> int:
        for accepted in range(drafts):
            x = ((request << 32) + position + accepted) * 0x9E3779B97F4A7C15 % 2**64
            x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
            if ((x ^ x >> 31) >> 11) / 2**53 >= self.chance:
                return accepted
        return drafts


class Transfers:
    """Reports each of the OffloadingConnector's jobs as done, a number of steps after the one that began it."""

    def __init__(self, steps: int) -> None:
        self.coming: collections.deque[Any] = collections.deque([None] * steps)

    def output(self, step: Any) -> Any:
        from vllm.distributed.kv_transfer.kv_connector.v1.offloading.common import OffloadingWorkerMetadata
        from vllm.v1.outputs import KVConnectorOutput

        self.coming.append(step.kv_connector_metadata)
        if (jobs := self.coming.popleft()) is None:
            return None
        done = OffloadingWorkerMetadata(completed_jobs=dict.fromkeys([*jobs.load_jobs, *jobs.store_jobs], 1))
        loaded = dict.fromkeys(job.req_id for job in jobs.load_jobs.values())  # a set has no order to compare with
        return KVConnectorOutput(finished_recving=loaded, kv_connector_worker_meta=done)
