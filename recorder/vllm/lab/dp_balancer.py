"""Answers a script of requests with vLLM's own data-parallel balancer, as one API server among several.

Standard input has {"engines", "servers", "index", "steps"}. A step is {"loads": [[waiting, running, usage], ...]} for
a broadcast, {"end": rank} for a request that ends, or {} for a new request. The output is the rank of each new request.
"""

from __future__ import annotations

import ast
import importlib.util
import json
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def balancer_method() -> Any:
    """Compiles the method from vLLM's source, since importing its module takes many seconds."""
    spec = importlib.util.find_spec("vllm")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "v1/engine/core_client.py"
    classes = {n.name: n for n in ast.parse(path.read_text()).body if isinstance(n, ast.ClassDef)}
    methods = {n.name: n for n in classes["DPLBAsyncMPClient"].body if isinstance(n, ast.FunctionDef)}
    names: dict[str, Any] = {"sys": sys, "get_late_interaction_engine_index": lambda *_: None}
    exec(compile(ast.Module([methods["get_core_engine_for_request"]], []), path, "exec"), names)
    return names["get_core_engine_for_request"]


def main() -> None:
    script, choose = json.load(sys.stdin), balancer_method()
    engines, servers = script["engines"], script["servers"]
    client = SimpleNamespace(
        core_engines=list(range(engines)),
        client_count=servers,
        eng_start_index=engines * script["index"] // servers,
        lb_engines=[[0, 0, 0.0] for _ in range(engines)],
        engine_inflight=Counter(),
        reqs_in_flight={},
        streaming_reqs=set(),
    )
    ranks = []
    for number, step in enumerate(script["steps"]):
        if "loads" in step:
            client.lb_engines = step["loads"]
        elif "end" in step:
            client.engine_inflight[step["end"]] -= 1
        else:
            request = SimpleNamespace(request_id=number, resumable=False, data_parallel_rank=None, pooling_params=None)
            ranks.append(choose(client, request))
    json.dump(ranks, sys.stdout)


if __name__ == "__main__":
    main()
