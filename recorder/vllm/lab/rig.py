"""Builds vLLM's real scheduler from a case's settings, and stands in for the front end and the model."""

from __future__ import annotations

import collections
import copy
import functools
import itertools
import math
import os
from collections.abc import Callable
from typing import Any

import nogpu_compat as compat
import rig_features as features
from vllm.config import CacheConfig, ModelConfig, SchedulerConfig, VllmConfig
from vllm.plugins import load_general_plugins
from vllm.sampling_params import SamplingParams
from vllm.v1.core.kv_cache_utils import get_request_block_hasher, init_none_hash
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_cache_interface import KVCacheConfig
from vllm.v1.outputs import DraftTokenIds
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

try:
    from vllm.utils.hashing import get_hash_fn_by_name
except ImportError:
    from vllm.utils import get_hash_fn_by_name

FIRST_GENERATED = 1 << 30  # above every prompt token, and within the 32 bits in which vLLM stores tokens
NO_EOS = compat.accepted(Request, eos_token_id=None)
CACHE_KEYS = ("block_size", "num_blocks", "enable_prefix_caching", "prefix_cache_retention_interval", *features.KEYS)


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
        listed = features.groups(settings)
        config.cache_config.block_size = min(group["block_size"] for group in listed)
        size = math.lcm(*(group["block_size"] for group in listed))
        self.drafts = settings.get("speculative_config", {}).get("num_speculative_tokens", 0)
        if self.drafts:
            features.add_drafter(config, settings)
            self.acceptance = features.Acceptance(settings["draft_acceptance_rate"], self.drafts)
        groups = [compat.group(f"layers.{i}", features.layer(group, config)) for i, group in enumerate(listed)]
        cache = KVCacheConfig(settings["num_blocks"], [], groups)
        if hasattr(cache, "prefix_cache_retention_interval"):  # as a server does; the field's own default is dense
            cache.prefix_cache_retention_interval = config.cache_config.prefix_cache_retention_interval
        self.transfers = None
        if "kv_offload_chunks" in settings:
            features.add_cpu_tier(config, cache, settings["kv_offload_chunks"])
            self.transfers = features.Transfers(settings.get("kv_transfer_steps", 0))
        if adapt is not None:
            adapt(config, cache)
        hashes = settings["enable_prefix_caching"] or self.transfers
        self.hasher = block_hasher(config, self.block_size) if hashes else None
        more = compat.accepted(
            Scheduler.__init__, block_size=size, hash_block_size=self.block_size, log_stats=True, collect_stats=True
        )
        cls = AsyncScheduler if settings.get("async_scheduling") else Scheduler
        self.scheduler = cls(config, cache, StructuredOutputManager(config), **more)
        self.max_model_len = settings["max_model_len"]
        self.dense_ids: dict[int, int] = {}
        self.arrivals = itertools.count()
        self.generated = itertools.count(FIRST_GENERATED)
        self.sampled: collections.Counter[str] = collections.Counter()  # tokens by request, if there are drafts
        self.places: dict[str, int] = {}

    def request(self, r: dict[str, Any]) -> Any:
        size, length = self.block_size, r["input_length"]
        if len(r["hash_ids"]) != -(-length // size) or not 0 < length < self.max_model_len or r["output_length"] < 1:
            raise ValueError(f"request {r['id']}: its lengths do not fit its hash_ids or max_model_len")
        starts = [self.dense_ids.setdefault(h, len(self.dense_ids)) * size for h in r["hash_ids"]]
        tokens = [token for start in starts for token in range(start, start + size)][:length]
        params = SamplingParams(max_tokens=r["output_length"], ignore_eos=True)
        arrival, priority = float(next(self.arrivals)), r.get("priority", 0)
        self.places[r["id"]] = int(arrival)
        return Request(
            r["id"], tokens, params, None, arrival_time=arrival, priority=priority, block_hasher=self.hasher, **NO_EOS
        )

    def sample(self, out: Any) -> Any:
        """Call right after schedule(): a request that has caught up with its tokens gets one that nobody else has."""
        ids = list(out.num_scheduled_tokens)
        requests = map(self.scheduler.requests.__getitem__, ids)
        sampled = [[next(self.generated)] if r.num_computed_tokens >= r.num_tokens else [] for r in requests]
        if self.drafts:
            self.accept_drafts(out, dict(zip(ids, sampled)))
        output = compat.model_output(ids, sampled)
        if self.transfers:
            output.kv_connector_output = self.transfers.output(out)
        return output

    def accept_drafts(self, out: Any, sampled: dict[str, list[int]]) -> None:
        admitted = {request.req_id for request in out.scheduled_new_reqs}  # their drafts are only padding
        for id_, tokens in sampled.items():
            if tokens and id_ not in admitted:
                drafts = len(out.scheduled_spec_decode_tokens.get(id_, ()))
                accepted = self.acceptance.of(self.places[id_], self.sampled[id_] + 1, drafts)
                tokens += itertools.islice(self.generated, accepted)
            self.sampled[id_] += len(tokens)

    def before_schedule(self) -> None:
        if self.transfers:  # the connector iterates over this set, whose order would differ from run to run
            in_order = sorted(self.scheduler.finished_req_ids, key=self.places.__getitem__)
            self.scheduler.finished_req_ids = dict.fromkeys(in_order)

    def propose(self, out: Any) -> None:
        """Call it once a step is complete. Under async scheduling, the scheduler books the drafts by itself."""
        if self.drafts and not self.scheduler.scheduler_config.async_scheduling:
            ids = list(out.num_scheduled_tokens)
            self.scheduler.update_draft_token_ids(DraftTokenIds(ids, [[1] * self.drafts for _ in ids]))

    def busy(self) -> bool:
        s = self.scheduler
        return bool(s.has_requests() if self.transfers else s.get_num_unfinished_requests())
