"""Serves one prompt on a real scheduler for each engine that the argument describes, each in its own process."""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Any

sys.path.insert(0, "lab")
from rig import Rig, base_model  # noqa: E402

LIMITS = {"num_blocks": 16, "max_num_seqs": 2, "max_num_batched_tokens": 32, "max_model_len": 32}


def serve(engine: dict[str, Any]) -> None:
    os.environ.pop("PYTHONHASHSEED", None)
    os.environ.update(engine["env"])

    def adapt(config: Any, _: Any) -> None:
        config.cache_config.prefix_caching_hash_algo = engine["algorithm"]
        config.model_config.model += engine["path"]
        config.model_config.served_model_name = engine["serves"]

    rig = Rig({**LIMITS, "block_size": 4, "enable_prefix_caching": engine["caching"]}, adapt)
    rig.scheduler.add_request(rig.request({"id": "r", "hash_ids": [1, 2, 3], "input_length": 12, "output_length": 1}))
    output = rig.scheduler.schedule()
    rig.scheduler.update_from_output(output, rig.sample(output))
    rig.scheduler.shutdown()


base_model()  # loads the plugins and the model's config once for all
for each in json.loads(sys.argv[1]):
    if os.fork() == 0:
        try:
            serve(each)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if os.wait()[1]:
        sys.exit(1)
