"""Builds vLLM's real scheduler from a case's settings, and stands in for the front end and the model."""

from __future__ import annotations

import copy
import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import nogpu_compat as compat
from vllm.config import CacheConfig, ModelConfig, SchedulerConfig, VllmConfig
from vllm.plugins import load_general_plugins
from vllm.sampling_params import SamplingParams
from vllm.v1.core.kv_cache_utils import get_request_block_hasher, init_none_hash
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_cache_interface import KVCacheConfig
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

try:
    from vllm.utils.hashing import get_hash_fn_by_name
except ImportError:
    from vllm.utils import get_hash_fn_by_name

FIRST_GENERATED = 1 << 30  # above every prompt token, and within the 32 bits in which vLLM stores tokens
NO_EOS = compat.accepted(Request, eos_token_id=None)
CACHE_KEYS = (
    *("block_size", "num_blocks", "enable_prefix_caching", "prefix_cache_retention_interval"),
    *("sliding_window", "mamba_block_size", "mamba_checkpoints"),
)


@functools.cache
def base_model() -> Any:
    load_general_plugins()
    return ModelConfig(model=os.environ["NOGPU_MODEL"], skip_tokenizer_init=True, enforce_eager=True, seed=0)


def vllm_config(settings: dict[str, Any]) -> Any:
    """Keys other than the cache's go to SchedulerConfig as they are."""
    model = copy.copy(base_model())
    model.max_model_len = settings["max_model_len"]
    wanted = {"async_scheduling": False, **{k: v for k, v in settings.items() if k not in CACHE_KEYS}}
    cache_args = {key: settings[key] for key in ("block_size", "enable_prefix_caching")}
    if "prefix_cache_retention_interval" in settings:
        cache_args["prefix_cache_retention_interval"] = settings["prefix_cache_retention_interval"]
    cache = CacheConfig(**cache_args, **compat.accepted(CacheConfig, swap_space=0))
    scheduler = SchedulerConfig(**wanted, **compat.accepted(SchedulerConfig, is_encoder_decoder=False))
    cache.num_gpu_blocks = settings["num_blocks"]
    config = VllmConfig(model_config=model, cache_config=cache, scheduler_config=scheduler)
    del wanted["max_model_len"]  # most releases keep it only in the model's config
    if not config.scheduler_config.enable_chunked_prefill:
        wanted.pop("long_prefill_token_threshold", None)  # which 0.11.1 and 0.11.2 may then turn off
    for part, values in ((config.cache_config, cache_args), (config.scheduler_config, wanted)):
        for key, value in values.items():
            if getattr(part, key, value) != value:
                raise ValueError(f"vLLM changed {key} from {value} to {getattr(part, key)}")
    return config


def block_hasher(config: Any, block_size: int) -> Any:
    hash_fn = get_hash_fn_by_name(config.cache_config.prefix_caching_hash_algo)
    init_none_hash(hash_fn)
    lookahead = getattr(config, "num_hash_lookahead_tokens", 0)
    more = compat.accepted(get_request_block_hasher, num_hash_lookahead_tokens=lookahead)
    return get_request_block_hasher(block_size, hash_fn, **more)


class Rig:
    def __init__(self, settings: dict[str, Any], adapt: Callable[[Any, Any], None] | None = None) -> None:
        """adapt may change the VllmConfig and the KVCacheConfig, just before the scheduler is built from them."""
        config = vllm_config(settings)
        self.block_size = settings["block_size"]
        size = config.cache_config.block_size = settings.get("mamba_block_size", self.block_size)
        layers = [compat.layer(size)]
        if "sliding_window" in settings:
            layers.append(compat.layer(size, settings["sliding_window"]))
        if "mamba_block_size" in settings:
            layers.append(compat.mamba_layer(size, settings.get("mamba_checkpoints", False)))
        groups = [compat.group(f"layers.{i}", layer) for i, layer in enumerate(layers)]
        cache = KVCacheConfig(settings["num_blocks"], [], groups)
        if hasattr(cache, "prefix_cache_retention_interval"):  # as a server does; the field's own default is dense
            cache.prefix_cache_retention_interval = config.cache_config.prefix_cache_retention_interval
        if adapt is not None:
            adapt(config, cache)
        self.hasher = block_hasher(config, self.block_size) if settings["enable_prefix_caching"] else None
        more = compat.accepted(
            Scheduler.__init__, block_size=size, hash_block_size=self.block_size, log_stats=True, collect_stats=True
        )
        cls = AsyncScheduler if settings.get("async_scheduling") else Scheduler
        self.scheduler = cls(config, cache, StructuredOutputManager(config), **more)
        self.max_model_len = settings["max_model_len"]
        self.dense_ids: dict[int, int] = {}
        self.arrivals = itertools.count()
        self.generated = itertools.count(FIRST_GENERATED)

    def request(self, r: dict[str, Any]) -> Any:
        size, length = self.block_size, r["input_length"]
        if len(r["hash_ids"]) != -(-length // size) or not 0 < length < self.max_model_len or r["output_length"] < 1:
            raise ValueError(f"request {r['id']}: its lengths do not fit its hash_ids or max_model_len")
        starts = [self.dense_ids.setdefault(h, len(self.dense_ids)) * size for h in r["hash_ids"]]
        tokens = [token for start in starts for token in range(start, start + size)][:length]
        params = SamplingParams(max_tokens=r["output_length"], ignore_eos=True)
        arrival, priority = float(next(self.arrivals)), r.get("priority", 0)
        return Request(
            r["id"], tokens, params, None, arrival_time=arrival, priority=priority, block_hasher=self.hasher, **NO_EOS
        )

    def sample(self, out: Any) -> Any:
        """Call right after schedule(): a request that has caught up with its tokens gets one that nobody else has."""
        ids = list(out.num_scheduled_tokens)
        requests = map(self.scheduler.requests.__getitem__, ids)
        sampled = [[next(self.generated)] if r.num_computed_tokens >= r.num_tokens else [] for r in requests]
        return compat.model_output(ids, sampled)
