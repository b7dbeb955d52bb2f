"""A weightless architecture, so that vLLM never imports a real model and its GPU kernels."""

from typing import Any, ClassVar

import torch


class NoGpuForCausalLM(torch.nn.Module):
    """Has the methods by which vLLM recognises a text generator. None is ever called."""

    supports_lora = True
    packed_modules_mapping: ClassVar[dict[str, list[str]]] = {}
    embedding_modules: ClassVar[dict[str, str]] = {}
    embedding_padding_modules: ClassVar[list[str]] = []

    def __init__(self, vllm_config: Any, prefix: str = "") -> None:
        super().__init__()

    def embed_input_ids(self, input_ids: Any) -> Any:
        raise NotImplementedError

    def forward(self, input_ids: Any, positions: Any) -> Any:
        raise NotImplementedError

    def compute_logits(self, hidden_states: Any, sampling_metadata: Any = None) -> Any:
        raise NotImplementedError
