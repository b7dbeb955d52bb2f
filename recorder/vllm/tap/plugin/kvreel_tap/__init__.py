"""kvreel's tap: a vLLM general plugin that reports what the scheduler and the block pool do, and changes nothing.

server.py talks to the recorder, on a thread of its own. On the engine's thread, hooks.py hands each call to watch.py,
which makes its message from what pool.py, admission.py and causes.py saw. snapshot.py takes the first look, and
header.py reads the settings. brief.py and room.py are shortcuts, which change no recording.
The messages are declared in wire.go.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from .ranks import pass_sizes_to_engines
from .stopping import announce_stops


def say(text: str) -> None:
    print(f"kvreel tap: {text}", file=sys.stderr, flush=True)


def register() -> None:
    """Runs in each of vLLM's processes, perhaps more than once. Only one that builds a scheduler listens."""
    if not os.environ.get("KVREEL_TAP"):
        return
    try:
        from vllm.v1.core.sched.scheduler import Scheduler
    except Exception as error:
        say(f"off, because this vLLM lacks vllm.v1.core.sched.scheduler.Scheduler ({error})")
        return
    original = Scheduler.__init__
    if getattr(original, "kvreel_tap", False):
        return
    pass_sizes_to_engines()
    announce_stops()

    @functools.wraps(original)
    def init(scheduler: Any, *args: Any, **kwargs: Any) -> None:
        original(scheduler, *args, **kwargs)
        try:
            from .server import Server

            Server(scheduler).start()
        except Exception as error:
            say(f"off: {error}")

    init.__dict__["kvreel_tap"] = True
    Scheduler.__init__ = init
