"""A vLLM worker with no model: it waits as a GPU would, then makes tokens up.

A token depends only on the previous token and its position, so equal prompts give equal outputs, as in greedy
decoding. It is never a special token. A step takes NOGPU_STEP_MS (5) plus NOGPU_TOKEN_US (20) a scheduled token.
NOGPU_SLIDING_WINDOW=N adds a layer with a window of N tokens, which makes a second KV cache group.
NOGPU_MAMBA=N adds a recurrent layer, which can save a checkpoint every N tokens of a step, or none if N is 0.
With --kv-offloading-size or the NixlConnector, a transfer moves no data and takes NOGPU_TRANSFER_MS (8).
"""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import nogpu_compat as compat
import nogpu_nixl
from vllm.distributed import parallel_state
from vllm.v1 import outputs

FIRST_WORD = 259  # three special tokens and 256 bytes come first in the vocabulary


@dataclass
class Sequence:
    length: int
    last: int


class Pending(outputs.AsyncModelRunnerOutput):
    """A step's result, which is ready at a time on the monotonic clock."""

    def __init__(self, output: Any, ready: float) -> None:
        self.output, self.ready = output, ready

    def get_output(self) -> Any:
        time.sleep(max(0.0, self.ready - time.monotonic()))
        return self.output

    def get_kv_connector_output(self) -> Any:
        return self.output.kv_connector_output


class NoGpuWorker:
    def __init__(self, vllm_config: Any, rank: int = 0, **_: Any) -> None:
        self.rank = rank
        self.config = vllm_config
        self.words: int = vllm_config.model_config.get_vocab_size() - FIRST_WORD
        self.step_s = float(os.environ.get("NOGPU_STEP_MS", 5)) / 1e3
        self.token_s = float(os.environ.get("NOGPU_TOKEN_US", 20)) / 1e6
        self.sequences: dict[str, Sequence] = {}
        self.sampled_ids: list[str] = []
        self.busy_until = 0.0
        self.pending: Pending | None = None
        self.transfer_s = float(os.environ.get("NOGPU_TRANSFER_MS", 8)) / 1e3
        self.transfers: dict[int, tuple[float, str | None]] = {}  # by job: its end, and the request that waits for it
        self.reads = nogpu_nixl.Reads(self.transfer_s)

    def _nothing(self, *_: Any, **__: Any) -> None:
        return None

    load_model = initialize_cache = initialize_from_config = check_health = shutdown = _nothing
    set_kv_cache_layout = disable_extensible_kv_cache = notify_kv_cache_ready = synchronize_device = _nothing
    reset_mm_cache = reset_encoder_cache = get_kv_connector_handshake_metadata = _nothing
    next_kv_transfer_poll_time = poll_kv_transfers = _nothing

    def init_device(self) -> None:
        # A worker process reads these groups, only to name itself.
        alone = SimpleNamespace(world_size=1, rank_in_group=0, destroy=self._nothing)
        for group in ("_DP", "_PP", "_TP", "_PCP", "_DCP"):
            setattr(parallel_state, group, alone)

    def compile_or_warm_up_model(self) -> Any:
        return SimpleNamespace(language_model=0.0, encoder=0.0, num_kv_blocks=None)

    def add_lora(self, _adapter: Any) -> bool:
        """An adapter has no weights either, and changes no token."""
        return True

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def extensible_kv_cache_unsupported_reason(self) -> str:
        return "there is no device memory"

    def determine_available_memory(self) -> int:
        return 1 << 34  # --num-gpu-blocks-override chooses the pool's size

    def get_kv_cache_spec(self) -> dict[str, Any]:
        block_size = self.config.cache_config.block_size
        layers = {"layers.0": compat.layer(block_size)}
        if window := int(os.environ.get("NOGPU_SLIDING_WINDOW", 0)):
            layers["layers.1"] = compat.layer(block_size, window)
        if checkpoints := os.environ.get("NOGPU_MAMBA"):
            layers["layers.2"] = compat.mamba_layer(block_size, int(checkpoints), self.config.num_speculative_tokens)
        return layers

    get_kv_cache_layer_configs = get_kv_cache_spec

    def execute_dummy_batch(self) -> None:
        """Runs on a data-parallel rank that has no work while another has some."""
        time.sleep(self.step_s)

    def execute_model(self, step: Any) -> Any:
        for request_id in step.finished_req_ids:
            self.sequences.pop(request_id, None)
        output = self._forward(step)
        if (transfers := getattr(step.kv_connector_metadata, "finished", None)) is not None:
            output.kv_connector_output = transfers()
        elif hasattr(step.kv_connector_metadata, "store_jobs"):
            output.kv_connector_output = self._offload(step.kv_connector_metadata)
        elif hasattr(step.kv_connector_metadata, "reqs_to_recv"):
            output.kv_connector_output = self.reads.step(step.kv_connector_metadata)
        if not step.total_num_scheduled_tokens:
            return output
        duration = self.step_s + self.token_s * step.total_num_scheduled_tokens
        self.busy_until = max(self.busy_until, time.monotonic()) + duration
        self.pending = Pending(output, self.busy_until)
        return None if compat.LAYER_CONFIGS else self.pending.get_output()

    def sample_tokens(self, _grammar: Any) -> Pending | None:
        return self.pending

    def take_draft_token_ids(self) -> Any:
        """The scheduler only counts drafts, so their values do not matter."""
        draft = [FIRST_WORD] * self.config.speculative_config.num_speculative_tokens
        return outputs.DraftTokenIds(self.sampled_ids, [list(draft) for _ in self.sampled_ids])

    def _offload(self, jobs: Any) -> Any:
        """Starts the OffloadingConnector's transfers, and reports those that have ended or that the step waits for."""
        from vllm.distributed.kv_transfer.kv_connector.v1.offloading.common import OffloadingWorkerMetadata

        now = time.monotonic()
        for number, job in jobs.load_jobs.items():
            self.transfers[number] = (now, None) if job.sync else (now + self.transfer_s, job.req_id)
        self.transfers.update(dict.fromkeys(jobs.store_jobs, (now + self.transfer_s, None)))
        ended = [number for number, (end, _) in self.transfers.items() if end <= now or number in jobs.jobs_to_flush]
        loaded = {self.transfers.pop(number)[1] for number in ended} - {None}
        done = OffloadingWorkerMetadata(completed_jobs=dict.fromkeys(ended, 1), ready_ranks={self.rank})
        return outputs.KVConnectorOutput(finished_recving=loaded, kv_connector_worker_meta=done)

    def _forward(self, step: Any) -> Any:
        cached = step.scheduled_cached_reqs
        computed = dict(zip(cached.req_ids, cached.num_computed_tokens))
        for request in step.scheduled_new_reqs:
            tokens = getattr(request, "prefill_token_ids", request.prompt_token_ids)
            self.sequences[request.req_id] = Sequence(len(tokens), tokens[-1])
            computed[request.req_id] = request.num_computed_tokens
        sampled = []
        for request_id, granted in step.num_scheduled_tokens.items():
            sequence = self.sequences[request_id]
            prefilling = computed[request_id] + granted < sequence.length
            accepted = sequence.last % (len(step.scheduled_spec_decode_tokens.get(request_id, ())) + 1)
            sampled.append([] if prefilling else [self._next(sequence) for _ in range(1 + accepted)])
        ids = list(step.num_scheduled_tokens)
        self.sampled_ids = [request_id for request_id, tokens in zip(ids, sampled) if tokens]
        return compat.model_output(ids, sampled)

    def _next(self, sequence: Sequence) -> int:
        sequence.last = FIRST_WORD + (sequence.last * 7919 + sequence.length * 104729) % self.words
        sequence.length += 1
        return sequence.last
