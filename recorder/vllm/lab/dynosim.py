"""Replays a Mooncake trace in NVIDIA's DynoSim, the fastest other simulator, and prints the time taken as JSON.

    python.sh 0.35.0 dynosim.py TRACE --step-ms 28 [--workers 8 --router kv_router] [--speedup 2] [--count-steps]

It needs `install.sh dynosim`. The engine is that of "the hour" in docs/internals/performance.md. The time is that of
the replay alone, without Python's start and the import.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from typing import Any


def busy_ms(requests: list[dict[str, Any]]) -> float:
    """Returns the time in which a worker had a request admitted, summed over the workers."""
    total = 0.0
    busy_until: dict[int, float] = {}
    for request in sorted(requests, key=lambda r: float(r["first_admit_ms"])):
        worker = request["decode_worker_idx"]
        start = max(request["first_admit_ms"], busy_until.get(worker, 0.0))
        busy_until[worker] = max(start, request["last_token_ms"])
        total += busy_until[worker] - start
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", help="uncompressed, with 512 tokens a hash")
    parser.add_argument("--step-ms", type=float, required=True, help="the time of every step that decodes")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--router", choices=["round_robin", "kv_router"], default="round_robin")
    parser.add_argument("--speedup", type=float, default=1.0, help="factor on the rate of arrivals")
    parser.add_argument("--count-steps", action="store_true", help="keeps each request's times, which is slower")
    args = parser.parse_args()

    os.environ["DYN_LOG"] = "off"  # read on import
    sys.path.insert(0, os.path.join(os.environ["NOGPU_MODEL"], "..", "..", "dynosim", "packages"))
    from dynamo import _core

    # DynoSim does not count its steps. With all of a step's time in the decode, they are its busy time over that.
    engine = {
        "block_size": 16,
        "num_gpu_blocks": 30000,
        "max_num_seqs": 256,
        "max_num_batched_tokens": 8192,
        "timing_model": {"type": "fixed", "prefill_ms": 0.0, "decode_ms": args.step_ms},
    }
    start = time.perf_counter()
    replay = _core.run_mocker_trace_replay(
        [args.trace],
        extra_engine_args={"engine": engine},
        num_workers=args.workers,
        router_mode=args.router,
        arrival_speedup_ratio=args.speedup,
        trace_block_size=512,
        capture_per_request=args.count_steps,
    )
    result = {"seconds": time.perf_counter() - start, "completed": replay.summary["completed_requests"]}
    if args.count_steps:
        result["steps"] = round(busy_ms(replay.per_request) / args.step_ms)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
