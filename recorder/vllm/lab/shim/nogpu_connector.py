"""A KV connector that moves no data, but makes the scheduler do all that a real one does.

By its prompt's length, a request has half of its prompt loaded at once, or while it waits, or not at all. Every other
one keeps its blocks for a step after it has finished, as if they were being sent.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorBase_V1, KVConnectorMetadata
from vllm.v1.outputs import KVConnectorOutput


@dataclass
class Transfers(KVConnectorMetadata):
    received: set[str] = field(default_factory=set)
    sent: set[str] = field(default_factory=set)

    def finished(self) -> Any:
        """The worker calls this, and reports every transfer done in the step that began it."""
        return KVConnectorOutput(finished_sending=self.sent, finished_recving=self.received)


class NoGpuConnector(KVConnectorBase_V1):
    def __init__(self, vllm_config: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(vllm_config, *args, **kwargs)
        self.block_size: int = vllm_config.cache_config.block_size
        self.transfers = Transfers()
        self.served: set[str] = set()

    def get_num_new_matched_tokens(self, request: Any, num_computed_tokens: int) -> tuple[int, bool]:
        kind, half = request.num_prompt_tokens % 3, request.num_prompt_tokens // 2 // self.block_size * self.block_size
        if kind == 0 or half <= num_computed_tokens or request.request_id in self.served:
            return 0, False
        return half - num_computed_tokens, kind == 2

    def update_state_after_alloc(self, request: Any, blocks: Any, num_external_tokens: int) -> None:
        self.served.add(request.request_id)
        if num_external_tokens and request.num_prompt_tokens % 3 == 2:
            self.transfers.received.add(request.request_id)

    def request_finished(self, request: Any, block_ids: Any) -> tuple[bool, None]:
        self.served.discard(request.request_id)
        sending = request.num_prompt_tokens % 2 == 1 and request.status.name == "FINISHED_LENGTH_CAPPED"
        if sending := sending and bool(block_ids):
            self.transfers.sent.add(request.request_id)
        return sending, None

    def build_connector_meta(self, scheduler_output: Any) -> Transfers:
        transfers, self.transfers = self.transfers, Transfers()
        return transfers

    def _nothing(self, *_: Any, **__: Any) -> None:
        return None

    start_load_kv = wait_for_layer_load = save_kv_layer = wait_for_save = _nothing
