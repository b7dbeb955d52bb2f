"""An engine's data-parallel rank, and how many ranks there are.

vLLM tells a dense model's engines that they are alone. So the process that reads the settings, be they flags, a
--config file or a script's arguments, leaves the sizes in the environment, which its engines inherit.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

SIZES = "KVREEL_TAP_RANKS"  # "ALL,LOCAL"


def pass_sizes_to_engines() -> None:
    """Does nothing in a process that reads no settings, such as a worker."""
    engine_args = getattr(sys.modules.get("vllm.engine.arg_utils"), "EngineArgs", None)
    original: Any = getattr(engine_args, "create_engine_config", None)
    if engine_args is None or original is None:
        return

    @functools.wraps(original)
    def create_engine_config(*args: Any, **kwargs: Any) -> Any:
        config = original(*args, **kwargs)
        with contextlib.suppress(AttributeError):
            os.environ[SIZES] = ",".join(map(str, configured_sizes(config.parallel_config)))
        return config

    engine_args.create_engine_config = create_engine_config


def configured_sizes(parallel: Any) -> tuple[int, int]:
    return parallel.data_parallel_size, getattr(parallel, "data_parallel_size_local", parallel.data_parallel_size)


def rank(scheduler: Any) -> int:
    parallel = getattr(getattr(scheduler, "vllm_config", None), "parallel_config", None)
    return int(getattr(parallel, "data_parallel_index", getattr(parallel, "data_parallel_rank", 0)))


def sizes(scheduler: Any) -> tuple[int, int]:
    """Returns the number of ranks, and how many of them the same command starts on this host.

    The second is 1 with external load balancing, where each rank has a command of its own.
    """
    total, local = configured_sizes(scheduler.vllm_config.parallel_config)
    if total == 1:
        with contextlib.suppress(KeyError, ValueError):
            total, local = map(int, os.environ[SIZES].split(","))
    return max(total, rank(scheduler) + 1), local
