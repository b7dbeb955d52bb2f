"""Stands in for the worker's half of vLLM's NixlConnector, whose scheduler's half runs unchanged.

No data moves, and a read takes as long as it is told to. The decode engine then tells the prefill engine, which frees
the blocks, by an empty file in the lab's cache folder. Heartbeats are ignored, so a lease is never renewed.
"""

from __future__ import annotations

import hashlib
import os
import time
from pathlib import Path
from typing import Any

from vllm.v1.outputs import KVConnectorOutput


def notice(prefill_id: str) -> Path:
    return Path(os.environ["VLLM_CACHE_ROOT"], "read-" + hashlib.sha256(prefill_id.encode()).hexdigest())


class Reads:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.reading: dict[str, tuple[float, Any]] = {}  # by request: when its read ends, and what it reads
        self.leases: dict[str, float] = {}  # by request whose blocks are held: when they are freed unread

    def step(self, meta: Any) -> Any:
        """Starts the step's reads, and reports those of either side that have ended."""
        now = time.perf_counter()  # the clock of the scheduler's leases
        for request_id, read in meta.reqs_to_recv.items():
            self.reading[request_id] = (now + self.seconds * read.awaiting_kvs, read)
        self.leases.update(meta.reqs_to_send)
        received = set()
        for request_id, (end, read) in [*self.reading.items()]:
            if end <= now:
                del self.reading[request_id]
                notice(read.remote.request_id).touch()
                if read.awaiting_kvs:  # otherwise the whole prompt was cached here, and the request is running
                    received.add(request_id)
        sent = {request_id for request_id, end in self.leases.items() if end <= now or notice(request_id).exists()}
        for request_id in sent:
            del self.leases[request_id]
            notice(request_id).unlink(missing_ok=True)
        return KVConnectorOutput(finished_sending=sent, finished_recving=received)
