"""A Llama in plain torch, whose keys and values lie in the blocks that vLLM's scheduler hands out.

A block table or a prefix hit that is wrong therefore gives wrong text, as it would on a GPU.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional


@dataclass
class Chunk:
    """The tokens of one request that a step computes."""

    tokens: list[int]
    start: int  # the first one's position; those before it are in the cache
    block_table: list[int]

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class PagedLlama:
    """Reads a model with tied embeddings and unscaled rotary positions, such as SmolLM2, and runs it in float32."""

    def __init__(self, folder: Path, num_blocks: int, block_size: int) -> None:
        config = json.loads((folder / "config.json").read_text())
        self.weights: dict[str, torch.Tensor] = {
            name.removeprefix("model.").removesuffix(".weight"): weight.float()
            for name, weight in load_file(folder / "model.safetensors").items()
        }
        self.block_size = block_size
        self.epsilon: float = config["rms_norm_eps"]
        self.head_size: int = config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = config["rope_theta"] ** (-torch.arange(0, self.head_size, 2) / self.head_size)
        shape = (config["num_hidden_layers"], num_blocks * block_size, config["num_key_value_heads"], self.head_size)
        self.keys, self.values = torch.zeros(shape), torch.zeros(shape)

    def forward(self, chunks: list[Chunk]) -> torch.Tensor:
        """Adds the chunks to the cache, and returns for each the logits of the token after it."""
        positions = torch.cat([torch.arange(chunk.start, chunk.end) for chunk in chunks])
        angles = (positions[:, None] * self.frequencies).repeat(1, 2)[:, None]
        slots = [self._slots(chunk) for chunk in chunks]
        hidden = self.weights["embed_tokens"][[token for chunk in chunks for token in chunk.tokens]]
        for layer in range(len(self.keys)):
            hidden = hidden + self._attention(layer, hidden, angles, chunks, slots)
            hidden = hidden + self._mlp(layer, hidden)
        last_rows = torch.tensor([len(chunk.tokens) for chunk in chunks]).cumsum(0) - 1
        return self._linear("embed_tokens", self._norm("norm", hidden[last_rows]))

    def _slots(self, chunk: Chunk) -> torch.Tensor:
        """Returns the cache's row for each of the request's tokens, up to the chunk's end."""
        positions = torch.arange(chunk.end)
        blocks = torch.tensor(chunk.block_table)[positions // self.block_size]
        return blocks * self.block_size + positions % self.block_size

    def _attention(
        self, layer: int, hidden: torch.Tensor, angles: torch.Tensor, chunks: list[Chunk], slots: list[torch.Tensor]
    ) -> torch.Tensor:
        normed = self._norm(f"layers.{layer}.input_layernorm", hidden)
        queries, keys, values = (
            self._linear(f"layers.{layer}.self_attn.{kind}_proj", normed).view(len(hidden), -1, self.head_size)
            for kind in "qkv"
        )
        # All is written before any is read, because a request may hit blocks that another fills in the same step.
        new_slots = torch.cat([rows[chunk.start :] for chunk, rows in zip(chunks, slots)])
        self.keys[layer, new_slots] = _rotate(keys, angles)
        self.values[layer, new_slots] = values
        by_chunk = _rotate(queries, angles).split([len(chunk.tokens) for chunk in chunks])
        attended = [
            _attend(own, self.keys[layer, rows], self.values[layer, rows]) for own, rows in zip(by_chunk, slots)
        ]
        return self._linear(f"layers.{layer}.self_attn.o_proj", torch.cat(attended))

    def _mlp(self, layer: int, hidden: torch.Tensor) -> torch.Tensor:
        normed = self._norm(f"layers.{layer}.post_attention_layernorm", hidden)
        gate = functional.silu(self._linear(f"layers.{layer}.mlp.gate_proj", normed))
        return self._linear(f"layers.{layer}.mlp.down_proj", gate * self._linear(f"layers.{layer}.mlp.up_proj", normed))

    def _linear(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        return functional.linear(inputs, self.weights[name])

    def _norm(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(inputs, inputs.shape[-1:], self.weights[name], self.epsilon)


def _rotate(heads: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    first, second = heads.chunk(2, dim=-1)
    return heads * angles.cos() + torch.cat([-second, first], dim=-1) * angles.sin()


def _attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Causal attention of a request's last tokens over all of them. Each argument is (token, head, head size)."""
    positions = torch.arange(len(keys))
    visible = positions <= positions[-len(queries) :, None]
    by_head = (part.transpose(0, 1)[None] for part in (queries, keys, values))
    attended = functional.scaled_dot_product_attention(*by_head, attn_mask=visible, enable_gqa=True)
    return attended[0].transpose(0, 1).flatten(1)
