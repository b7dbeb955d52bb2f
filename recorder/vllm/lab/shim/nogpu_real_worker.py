"""A worker for vLLM 0.35.0 that runs a real model on the CPU.

Of a request's sampling parameters it honours the temperature, the seed, min_tokens and structured output.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nogpu_compat as compat
import torch
from nogpu_llama import Chunk, PagedLlama
from nogpu_worker import NoGpuWorker, Pending


@dataclass
class Request:
    tokens: list[int]  # the prompt and the output so far
    prompt_len: int
    block_table: list[int]
    sampling: Any  # vLLM's SamplingParams
    random: torch.Generator | None  # None without a seed

    def sample(self, logits: torch.Tensor, grammar_bitmask: Any) -> int:
        """Chooses the next token, and appends it."""
        if grammar_bitmask is not None:
            allowed = (torch.tensor(grammar_bitmask)[:, None] >> torch.arange(32)) & 1  # a bit for each token
            logits[allowed.flatten()[: len(logits)] == 0] = -torch.inf
        if len(self.tokens) - self.prompt_len < self.sampling.min_tokens:
            logits[list(self.sampling.all_stop_token_ids)] = -torch.inf
        if self.sampling.temperature:
            token = torch.multinomial((logits / self.sampling.temperature).softmax(-1), 1, generator=self.random)
        else:
            token = logits.argmax()
        self.tokens.append(int(token))
        return self.tokens[-1]


class RealWorker(NoGpuWorker):
    def __init__(self, vllm_config: Any, **arguments: Any) -> None:
        super().__init__(vllm_config, **arguments)
        cache = vllm_config.cache_config
        self.model = PagedLlama(Path(vllm_config.model_config.model), cache.num_gpu_blocks_override, cache.block_size)
        self.requests: dict[str, Request] = {}
        # For each request of the step that awaits sampling; None for one that has more of its prompt to read.
        self.logits: dict[str, torch.Tensor | None] = {}

    def execute_model(self, step: Any) -> Any:
        computed = self._update_requests(step)
        if not step.total_num_scheduled_tokens:
            return compat.model_output([], [])
        chunks = {}
        for request_id, granted in step.num_scheduled_tokens.items():
            request, start = self.requests[request_id], computed[request_id]
            chunks[request_id] = Chunk(request.tokens[start : start + granted], start, request.block_table)
        self.logits = {
            request_id: logits if chunk.end == len(self.requests[request_id].tokens) else None
            for (request_id, chunk), logits in zip(chunks.items(), self.model.forward(list(chunks.values())))
        }
        return None

    def sample_tokens(self, grammar: Any) -> Pending:
        bitmasks = dict(zip(grammar.structured_output_request_ids, grammar.grammar_bitmask)) if grammar else {}
        sampled = [
            [] if logits is None else [self.requests[request_id].sample(logits, bitmasks.get(request_id))]
            for request_id, logits in self.logits.items()
        ]
        return Pending(compat.model_output(list(self.logits), sampled), ready=0)

    def _update_requests(self, step: Any) -> dict[str, int]:
        """Takes in a step's arrivals, departures and new blocks, and returns each request's computed tokens."""
        for request_id in step.finished_req_ids:
            self.requests.pop(request_id, None)
        cached = step.scheduled_cached_reqs
        computed = dict(zip(cached.req_ids, cached.num_computed_tokens))
        for request_id, new_blocks in zip(cached.req_ids, cached.new_block_ids):
            if new_blocks:
                self.requests[request_id].block_table.extend(new_blocks[0])
        for new in step.scheduled_new_reqs:  # a request that resumes after a preemption is new again
            seed = new.sampling_params.seed
            self.requests[new.req_id] = Request(
                tokens=list(new.prefill_token_ids),
                prompt_len=len(new.prompt_token_ids),
                block_table=list(new.block_ids[0]),
                sampling=new.sampling_params,
                random=None if seed is None else torch.Generator().manual_seed(seed),
            )
            computed[new.req_id] = new.num_computed_tokens
        return computed
