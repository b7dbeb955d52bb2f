"""The few constructors that differ between the vLLM versions of the lab."""

from __future__ import annotations

import inspect
from typing import Any

import numpy
import torch
from vllm.v1 import kv_cache_interface as kv
from vllm.v1.outputs import ModelRunnerOutput

# Since layer configs, a layer names its cache manager, and a step is run and sampled in two calls.
LAYER_CONFIGS = hasattr(kv, "KVCacheLayerConfig")
# A few releases want each request's sampled tokens as an array.
SAMPLED_ARRAYS = "ndarray" in str(ModelRunnerOutput.__annotations__["sampled_token_ids"])


def accepted(function: Any, **arguments: Any) -> dict[str, Any]:
    """Returns those of the arguments that this release's function takes."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in arguments.items() if name in parameters}


def layer(block_size: int, window: int = 0, retained: int = 0) -> Any:
    """Describes one attention layer's cache: full attention, or a sliding window, which keeps retained tokens more."""
    shape = {"block_size": block_size, "num_kv_heads": 1, "head_size": 64, "dtype": torch.float16}
    if not LAYER_CONFIGS:
        shape |= accepted(kv.FullAttentionSpec, use_mla=False)
        return kv.SlidingWindowSpec(**shape, sliding_window=window) if window else kv.FullAttentionSpec(**shape)
    from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager, SlidingWindowManager

    if window:
        more = {"extra_retained_tokens": retained} if retained else {}
        return SlidingWindowManager.layer_config(kv.AttentionSpec(**shape), sliding_window=window, **more)
    return FullAttentionManager.layer_config(kv.AttentionSpec(**shape))


def chunked_layer(block_size: int, chunk: int) -> Any:
    from vllm.v1.core.single_type_kv_cache_manager import ChunkedLocalAttentionManager

    spec = kv.AttentionSpec(block_size=block_size, num_kv_heads=1, head_size=64, dtype=torch.float16)
    return ChunkedLocalAttentionManager.layer_config(spec, attention_chunk_size=chunk)


def mamba_layer(block_size: int, checkpoints: int = 0, drafts: int = 0) -> Any:
    """Describes a recurrent layer whose states are prefix-cached. 0.10.2 caches none.

    With checkpoints, its kernel can save a state a multiple of that many tokens into a prefill chunk.
    """
    from vllm.v1.core.single_type_kv_cache_manager import MambaManager

    spec = kv.MambaSpec(block_size=block_size, shapes=((block_size, 128),), dtypes=(torch.float16,))
    more = {"num_prefill_checkpoint_blocks": 1, "prefill_checkpoint_alignment": checkpoints} if checkpoints else {}
    return MambaManager.layer_config(spec, enable_prefix_caching=True, num_speculative_blocks=drafts, **more)


def group(name: str, cache: Any) -> Any:
    return kv.KVCacheGroup.from_layers({name: cache}) if LAYER_CONFIGS else kv.KVCacheGroupSpec([name], cache)


def model_output(ids: list[str], sampled: list[list[int]]) -> Any:
    if LAYER_CONFIGS:
        return ModelRunnerOutput(ids, sampled)
    tokens = [numpy.array(row, dtype=numpy.int64) for row in sampled] if SAMPLED_ARRAYS else sampled
    more = accepted(ModelRunnerOutput, req_id_to_index={r: i for i, r in enumerate(ids)}, pooler_output=[])
    return ModelRunnerOutput(req_ids=ids, sampled_token_ids=tokens, logprobs=None, prompt_logprobs_dict={}, **more)
