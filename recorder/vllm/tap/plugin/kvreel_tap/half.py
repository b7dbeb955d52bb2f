"""What ties a request to its other half, where a router sends the prefill to one engine and the decode to another.

Only ids leave the engine. The rest of kv_transfer_params, such as hosts, ports and block ids, stays in it.
"""

from __future__ import annotations

import re
from typing import Any

RANDOM_SUFFIX = re.compile(r"-[0-9a-f]{8}$")  # each front end adds its own to the id that the router gave


def half(request_id: str, params: Any) -> dict[str, Any] | None:
    """Reads a request's kv_transfer_params, which a client wrote. The ids that it returns have the most exact first."""
    if not isinstance(params, dict):
        return None
    decode = not params.get("do_remote_decode")
    # A connector clears this flag when the load begins, which a recorder that attaches later has missed.
    if decode and not (params.get("do_remote_prefill") or ("do_remote_prefill" in params and names_a_peer(params))):
        return None
    if shared := text(params, "transfer_id"):  # Mooncake and MoRI-IO
        return {"decode": decode, "ids": [shared]}
    # NIXL's push, and its pull in early releases, rely on the router giving both halves one id. So does n above 1,
    # where all the decode halves name one prefill half.
    exact = request_id
    if decode and params.get("remote_block_ids"):  # NIXL's pull, in which the prefill engine has named itself
        exact = text(params, "remote_request_id") or request_id
    return {"decode": decode, "ids": [*dict.fromkeys([exact, RANDOM_SUFFIX.sub("", request_id)])]}


def names_a_peer(params: dict[str, Any]) -> bool:
    return bool(params.get("remote_engine_id") or params.get("transfer_id"))


def text(params: dict[str, Any], key: str) -> str:
    """A lone surrogate, which JSON lets a client send, would stop the message from being encoded."""
    value = params.get(key)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
