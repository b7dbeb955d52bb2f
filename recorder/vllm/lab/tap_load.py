"""The engines and the load on which tap_bench.py measures the tap."""

from __future__ import annotations

import collections
import gc
import itertools
import random
import time
from typing import Any

import nogpu_compat as compat
from rig import Rig

SEATS = 256
DRAFTS = {"speculative_config": {"method": "ngram", "num_speculative_tokens": 3}, "draft_acceptance_rate": 0.6}
# Each case adds to the one before. All evict, and all but the first have too few blocks for their seats, and preempt.
# Blocks are small, also Mamba's, because most of the tap's work is for each block.
CASES: dict[str, dict[str, Any]] = {
    "room": {"num_blocks": 30_000},
    "full": {"num_blocks": 10_000},
    "window": {"num_blocks": 12_500, "sliding_window": 128, **DRAFTS},
    "mamba": {"num_blocks": 13_500, "sliding_window": 128, **DRAFTS, "mamba_block_size": 16},
}


def supported(case: str, overlap: bool) -> bool:
    """0.10.2 caches no Mamba states, and cannot speculate under async scheduling."""
    return bool(compat.LAYER_CONFIGS) or not (case == "mamba" or (case == "window" and overlap))


class Engine:
    """A closed loop of requests with 256 shared prompt tokens, about 512 of their own and about 256 of output."""

    def __init__(self, case: dict[str, Any], overlap: bool) -> None:
        settings = {"block_size": 16, "max_num_seqs": SEATS, "max_num_batched_tokens": 8192, "max_model_len": 4096}
        self.rig = Rig({**settings, **case, "enable_prefix_caching": True, "async_scheduling": overlap})
        self.blocks = case["num_blocks"]
        self.random, self.numbers = random.Random(1), itertools.count(1000)
        self.in_flight: collections.deque[tuple[Any, Any]] = collections.deque()
        self.depth = int(overlap)
        self.seen: collections.Counter[str] = collections.Counter()
        gc.collect()
        gc.freeze()  # as the engine does once it has started

    def settle(self) -> None:
        """Steps until the pool has turned over, and then until the requests are of all ages."""
        while self.seen["prompt blocks"] < self.blocks:
            self.step(longest=3)
        while self.seen["decoded"] < 250 * SEATS:
            self.step()
        self.seen.clear()

    def load(self) -> dict[str, float]:
        """Describes the steps since the engine settled."""
        steps = self.seen["steps"]
        return {"running": self.seen["running"] / steps, "preemptions/step": self.seen["preemptions"] / steps}

    def arrival(self, longest: int) -> Any:
        family, own = self.random.randrange(8), self.random.randint(1, 64)
        self.seen["prompt blocks"] += own
        ids = [16 * family + i for i in range(16)] + list(itertools.islice(self.numbers, own))
        name = f"cmpl-{self.random.getrandbits(128):032x}-0"
        request = {"id": name, "hash_ids": ids, "input_length": 16 * len(ids) - self.random.randrange(16)}
        return self.rig.request({**request, "output_length": self.random.randint(1, longest)})

    def step(self, longest: int = 512) -> float:
        """Returns the seconds spent in the scheduler."""
        scheduler = self.rig.scheduler
        arrivals = [self.arrival(longest) for _ in range(SEATS + 8 - len(scheduler.requests))]
        last = scheduler.running[-32:]  # victims are taken from the end
        start = time.thread_time()
        for arrival in arrivals:
            scheduler.add_request(arrival)
        output = scheduler.schedule()
        seconds = time.thread_time() - start
        sampled = self.rig.sample(output)
        self.in_flight.append((output, sampled))
        preempted = sum(request.status.name == "PREEMPTED" for request in last)
        decoded = sum(map(len, sampled.sampled_token_ids))
        self.seen.update(steps=1, running=len(scheduler.running), preemptions=preempted, decoded=decoded)
        if len(self.in_flight) > self.depth:
            output, sampled = self.in_flight.popleft()
            start = time.thread_time()
            scheduler.update_from_output(output, sampled)
            seconds += time.thread_time() - start
            self.rig.propose(output)
        return seconds
