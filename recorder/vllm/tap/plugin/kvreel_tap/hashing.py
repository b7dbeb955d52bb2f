"""How the engine hashes its blocks, from which a recorder knows whether two engines' hashes can be compared."""

from __future__ import annotations

import logging
import sys
import types
from typing import Any

from . import engine
from .tokens import SEED, Sequence, Tokens

OWN_ALGORITHM = "kvreel_tap"  # with prefix caching off, tokens.py does the hashing
PROBE = list(range(1000, 1016))  # token ids, of nobody's prompt


def describe(scheduler: Any) -> dict[str, Any] | None:
    """Returns the algorithm and the hash of a fixed block, or None if this vLLM hashes in a way that is not known."""
    if not engine.hashes(scheduler):
        if SEED is None:
            return {"algorithm": OWN_ALGORITHM, "random_seed": True}
        return {"algorithm": OWN_ALGORITHM, "probe": Tokens(len(PROBE), None).hash(Sequence(b""), PROBE)[0]}
    try:
        algorithm = scheduler.vllm_config.cache_config.prefix_caching_hash_algo
        function = (sys.modules.get("vllm.utils.hashing") or sys.modules["vllm.utils"]).get_hash_fn_by_name(algorithm)
        utils = sys.modules["vllm.v1.core.kv_cache_utils"]
        if (seed := first_hash(utils, function)) != first_hash(utils, function):
            return {"algorithm": str(algorithm), "random_seed": True}
        return {"algorithm": str(algorithm), "probe": bytes(utils.hash_block_tokens(function, seed, PROBE, None))}
    except Exception:  # the recording then says that its hashes cannot be compared, and is otherwise whole
        return None


def first_hash(utils: types.ModuleType, function: Any) -> Any:
    """Returns a NONE_HASH, which starts every chain, as vLLM would make it.

    vLLM makes its own only after the scheduler, which may be waiting for a recorder. So its code runs here on a copy of
    its module's variables, and changes and logs nothing.
    """
    variables = {**vars(utils), "logger": logging.Logger("silent", logging.CRITICAL)}
    variables.pop("NONE_HASH", None)
    original = utils.init_none_hash
    types.FunctionType(original.__code__, variables, argdefs=original.__defaults__)(function)
    return variables["NONE_HASH"]
