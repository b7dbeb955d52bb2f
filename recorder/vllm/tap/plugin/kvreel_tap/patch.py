"""Puts wrappers on single objects, and takes them off again."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

Method = Callable[..., Any]


class Patches:
    def __init__(self) -> None:
        self.applied: list[tuple[Any, str, Method, Method | None]] = []

    def wrap(self, target: Any, name: str, make: Callable[[Method], Method]) -> None:
        """Replaces a method, if the target has it, with make(method)."""
        if (original := getattr(target, name, None)) is not None:
            wrapper = make(original)
            from_class = getattr(original, "__func__", None) is getattr(type(target), name, False)
            setattr(target, name, wrapper)
            self.applied.append((target, name, wrapper, None if from_class else original))

    def remove(self) -> None:
        """Takes the wrappers off, except any that somebody else has wrapped since."""
        while self.applied:
            target, name, wrapper, earlier = self.applied.pop()
            if getattr(target, name) is not wrapper:
                continue
            if earlier is None:
                delattr(target, name)
            else:
                setattr(target, name, earlier)


def caller_with(variable: str, depth: int, limit: int) -> dict[str, Any] | None:
    """Returns the variables of the nearest caller, from depth frames up, that has one of that name.

    This is how the tap learns whose blocks the pool is handling. A wrapper on the methods that know would run for
    every request in every step, and cost more than all the rest of the tap.
    """
    frame: Any = sys._getframe(depth + 1)
    while frame is not None and limit:
        if variable in frame.f_code.co_varnames:
            variables: dict[str, Any] = frame.f_locals
            return variables
        frame, limit = frame.f_back, limit - 1
    return None
