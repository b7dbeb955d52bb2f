"""A vLLM platform with no device."""

import importlib
import os
from typing import Any

import torch.distributed
from vllm.platforms.interface import Platform, PlatformEnum


def _file_store(_host: str, port: int, _rank: int, world_size: int, *_: Any, **__: Any) -> Any:
    name = f"dp-{os.environ['NOGPU_RUN']}-{port}"
    return torch.distributed.FileStore(os.path.join(os.environ["VLLM_CACHE_ROOT"], name), world_size)


# Data-parallel ranks meet through a file, because torch's TCP store listens on every interface.
# This belongs here because 0.10.2 meets before it loads general plugins.
_rendezvous: Any = importlib.import_module("torch.distributed.rendezvous")
_rendezvous._create_c10d_store = _file_store


class NoGpuPlatform(Platform):
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"

    @classmethod
    def supports_v1(cls, model_config: Any) -> bool:
        return True

    @classmethod
    def is_async_output_supported(cls, enforce_eager: Any) -> bool:
        return False

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def support_hybrid_kv_cache(cls) -> bool:
        return True

    @classmethod
    def import_kernels(cls) -> None:
        pass

    @classmethod
    def update_block_size_for_backend(cls, vllm_config: Any) -> None:
        pass

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        if vllm_config.cache_config and vllm_config.cache_config.block_size is None:
            vllm_config.cache_config.block_size = 16
        if vllm_config.parallel_config.worker_cls == "auto":
            vllm_config.parallel_config.worker_cls = "nogpu_worker.NoGpuWorker"
