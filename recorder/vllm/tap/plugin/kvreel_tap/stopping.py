"""Lets a tap tell its recorder that the engine is being stopped on purpose.

By default, newer releases of vLLM stop an engine with SIGTERM and at once SIGKILL, which from inside is the same as a
crash. So the process that is about to do it tells the engine's tap first.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import socket
from typing import Any

from .listen import locate

PATIENCE = 1.0  # seconds for which a tap may delay the stop


def notice(pid: int) -> bytes:
    """Names the engine's process, because another engine may have the address."""
    return b'{"stopping":%d}\n' % pid


def announce_stops() -> None:
    """Does nothing in a release whose manager has no such method: that one gives its engines time to say goodbye."""
    with contextlib.suppress(ImportError, AttributeError):
        from vllm.v1.engine.utils import CoreEngineProcManager

        original = CoreEngineProcManager.shutdown

        @functools.wraps(original)
        def shutdown(manager: Any, *args: Any, **kwargs: Any) -> Any:
            for process in getattr(manager, "processes", ()):
                with contextlib.suppress(Exception):  # nothing may keep vLLM from stopping
                    tell(process)
            return original(manager, *args, **kwargs)

        CoreEngineProcManager.shutdown = shutdown


def tell(process: Any) -> None:
    if not process.is_alive():
        return
    rank = re.search(r"DP(\d+)$", process.name)
    family, place, _ = locate(os.environ["KVREEL_TAP"], int(rank[1]) if rank else 0)
    with socket.socket(family) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(place)
        connection.sendall(notice(process.pid))
        connection.recv(1)  # the tap answers once it has passed the news on
