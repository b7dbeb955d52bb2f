"""Prints the KV cache layout that vLLM gives a model on an H100, with no GPU and no weights.

    python.sh 0.35.0 kv_layout.py < cases.jsonl > answered.jsonl

A case has a "config" (a config.json), and may have an "hf_quant_config" and "args" for EngineArgs. It comes back with
the answer under "vllm". vLLM reads the config, builds its own model on torch's meta device, chooses the attention
backends and groups the layers. Only the device, its kernels and the other ranks are pretended.
"""

import importlib
import json
import os
import sys
import tempfile
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from transformers import AutoConfig, PreTrainedConfig, Qwen2Config

H100 = SimpleNamespace(name="NVIDIA H100 80GB HBM3", major=9, minor=0, total_memory=80 << 30, multi_processor_count=132)
KERNELS = [
    "_C_stable_libtorch", "_moe_C_stable_libtorch", "_flashmla_C", "_flashmla_extension_C", "_flashkda_C",
    "vllm_flash_attn._vllm_fa2_C", "vllm_flash_attn._vllm_fa3_C",
    "model_executor.kernels.linear.cute_dsl.gemm_rs_ar",
    "model_executor.layers.fused_moe.router.bf16x3_router_gemm_sm90",
    "models.minimax_m3.nvidia.ops.dense_gemm1_mxfp8",
    "models.minimax_m3.nvidia.ops.finalize_allreduce_norm",
    "models.minimax_m3.nvidia.ops.index_decode_score",
]
KINDS = {
    "FullAttentionManager": "full_attention",
    "SlidingWindowManager": "sliding_window",
    "ChunkedLocalAttentionManager": "chunked_local_attention",
    "MambaManager": "mamba",
}


def vllm(module: str) -> Any:
    """Imports late, because vLLM asks about the device as it is imported."""
    return importlib.import_module("vllm." + module)


def pretend_h100() -> None:
    os.environ["VLLM_PLUGINS"] = ""
    sys.modules.update({"vllm." + name: MagicMock() for name in KERNELS})
    vllm("models.minimax_m3.nvidia.ops.dense_gemm1_mxfp8").can_fuse_gemm1.return_value = False
    platform = vllm("platforms.cuda").NonNvmlCudaPlatform
    cuda: Any = torch.cuda
    cuda.get_device_capability = lambda *_: (H100.major, H100.minor)
    cuda.get_device_properties = lambda *_: H100
    cuda.get_device_name = lambda *_: H100.name
    cuda.current_device = torch.accelerator.current_device_index = lambda: 0
    cuda.Stream = cuda.Event = cuda.current_stream = MagicMock()
    for name in ("_C", "_moe_C", "_flashkda_C"):
        setattr(torch.ops, name, MagicMock())
    library: Any = torch.library
    library.register_fake = lambda *_, **__: lambda function: function
    platform.device_type = "meta"
    platform.current_device = staticmethod(lambda: "meta")
    platform.device_count = staticmethod(lambda: 64)
    vllm("platforms")._current_platform = platform()
    vllm("triton_utils").triton.Config = lambda kwargs, **options: MagicMock(kwargs=kwargs, **options)
    vllm("utils.flashinfer").has_flashinfer_sm90_nope_mla = lambda: True
    vllm("model_executor.models.registry")._run_in_subprocess = lambda job: job()  # it would not have this device
    vllm("model_executor.layers.sparse_attn_indexer").has_deep_gemm = lambda: True
    vllm("v1.worker.workspace")._manager = MagicMock()


def pretend_ranks(tensor_parallel_size: int) -> None:
    for name in ("_WORLD", "_TP", "_EP", "_PP", "_DP", "_DCP", "_PCP"):
        size = tensor_parallel_size if name in ("_WORLD", "_TP", "_EP") else 1
        group = MagicMock(world_size=size, rank=0, rank_in_group=0, is_first_rank=True, is_last_rank=True)
        setattr(vllm("distributed.parallel_state"), name, group)


class Fields(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class NasConfig(PreTrainedConfig):
    """Stands in for the publisher's class, which gives block_configs as objects."""

    model_type = "nemotron-nas"

    def __init__(self, block_configs: Any = (), **fields: Any) -> None:
        self.max_position_embeddings = fields.get("max_position_embeddings")
        super().__init__(**fields)
        self.block_configs = json.loads(json.dumps(block_configs), object_hook=Fields)


class MimoConfig(Qwen2Config):
    """Stands in for the publisher's class, which only renames Qwen2's."""

    model_type = "mimo"


def marked(quantization: dict[str, Any]) -> dict[str, Any]:
    """Adds the mark by which vLLM knows a ModelOpt checkpoint, which old and abridged files lack."""
    if "quantization" in quantization:
        whole = {"group_size": 16, "exclude_modules": []} | quantization["quantization"]
        return {"producer": {"name": "modelopt"}} | quantization | {"quantization": whole}
    return {"quant_method": "modelopt"} | quantization if "quant_algo" in quantization else quantization


def loadable(config: dict[str, Any]) -> dict[str, Any]:
    """Returns the config without the publisher's code, and in the form that vLLM takes where it was abridged."""
    config = {key: value for key, value in config.items() if key != "auto_map"}
    if "quantization_config" in config:
        config["quantization_config"] = marked(config["quantization_config"])
    if config["architectures"] == ["MiniMaxM3ForCausalLM"]:
        text = {key: value for key, value in config.items() if key != "model_type"}
        return {
            "architectures": ["MiniMaxM3SparseForConditionalGeneration"], "model_type": "minimax_m3_vl",
            "text_config": text | {"architectures": ["MiniMaxM3SparseForCausalLM"]},
        }
    if config["architectures"] == ["Step3p7FlashForCausalLM"]:
        return config | {
            "architectures": ["Step3p5ForCausalLM"], "model_type": "step3p5",
            "need_fp32_gate": True, "norm_expert_weight": True,
            "moe_num_experts": config["num_experts"], "moe_top_k": config["num_experts_per_tok"],
        }
    return config


def layout(folder: str, args: dict[str, Any]) -> dict[str, Any]:
    config = vllm("engine.arg_utils").EngineArgs(
        model=folder, skip_tokenizer_init=True, enforce_eager=True, language_model_only=True, **args
    ).create_engine_config()
    # Quantised layers need kernels, so the weights are built plain. Attention.__init__ would apply this scheme.
    if getattr(config.quant_config, "kv_cache_scheme", None) and config.cache_config.cache_dtype == "auto":
        config.cache_config.cache_dtype = "fp8"
    config.quant_config = None
    pretend_ranks(config.parallel_config.tensor_parallel_size)
    planning, layouts = vllm("v1.core.kv_cache_planning"), vllm("v1.attention.backends.utils")
    with vllm("config").set_current_vllm_config(config):
        with vllm("utils.torch_utils").set_default_torch_dtype(config.model_config.dtype), torch.device("meta"):
            model = vllm("model_executor.model_loader.utils").initialize_model(config)
        vllm("platforms").current_platform.update_block_size_for_backend(config)
        layers = vllm("v1.worker.gpu.attn_utils").get_kv_cache_layer_configs(config)
        backends = {config.compilation_config.static_forward_context[name].get_attn_backend() for name in layers}
        supported = [each.name for each in layouts.get_supported_kv_cache_layouts(backends)]
        layouts.resolve_kv_cache_layout(config, [supported], layers.values())
        groups = planning.get_global_kv_cache_groups(config, [layers])
    return {
        "Groups": [describe(group) for group in groups],
        "BlockBytes": planning._pool_bytes_per_block(config, groups),
        "PrefixCaching": config.cache_config.enable_prefix_caching,
        "Parameters": sum(weight.numel() for weight in model.parameters()),  # on one GPU
    }


def describe(group: Any) -> dict[str, Any]:
    params = group.manager_config.params
    fields = {
        "Kind": KINDS.get(group.manager_cls.__name__, group.manager_cls.__name__),
        "BlockSize": group.block_size,
        "Window": getattr(params, "sliding_window", 0) or getattr(params, "attention_chunk_size", 0),
        "Checkpoints": getattr(params, "num_prefill_checkpoint_blocks", 0) > 0,
    }
    return {key: value for key, value in fields.items() if value}


def answer(case: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(loadable(case["config"])))
        if case.get("hf_quant_config"):
            Path(folder, "hf_quant_config.json").write_text(json.dumps(marked(case["hf_quant_config"])))
        try:
            return layout(folder, case.get("args") or {})
        except Exception as error:
            traceback.print_exc(limit=-3)
            return {"Error": type(error).__name__}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # vLLM logs to standard output
    pretend_h100()
    for config in (NasConfig, MimoConfig):
        AutoConfig.register(config.model_type, config)
    for line in sys.stdin:
        case = json.loads(line)
        print(json.dumps(case | {"vllm": answer(case)}, separators=(",", ":")), file=answers, flush=True)


if __name__ == "__main__":
    main()
