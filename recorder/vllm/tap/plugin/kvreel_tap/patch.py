"""Puts wrappers on single objects, and takes them off again."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

Method = Callable[..., Any]
Patch = tuple[Any, str, Method, Method, bool]  # an object, a name, the wrapper, the original, and if the class has it


class Patches:
    def __init__(self) -> None:
        self.applied: list[Patch] = []
        self.removed: list[Patch] = []

    def wrap(self, target: Any, name: str, make: Callable[[Method], Method]) -> None:
        """Replaces a method, if the target has it, with make(method)."""
        if (original := getattr(target, name, None)) is not None:
            wrapper = make(original)
            from_class = getattr(original, "__func__", None) is getattr(type(target), name, False)
            setattr(target, name, wrapper)
            self.applied.append((target, name, wrapper, original, from_class))

    def remove(self) -> None:
        """Takes the wrappers off, except any that somebody else has wrapped since."""
        self.removed, self.applied = self.applied, []
        for target, name, wrapper, original, from_class in reversed(self.removed):
            if getattr(target, name) is not wrapper:
                continue
            if from_class:
                delattr(target, name)
            else:
                setattr(target, name, original)

    def restore(self) -> bool:
        """Puts back the wrappers that were last removed. Returns False if they have to be made anew."""
        for target, name, _, original, _ in self.removed:
            if getattr(target, name) != original:
                return False
        for target, name, wrapper, _, _ in self.removed:
            setattr(target, name, wrapper)
        self.applied = self.removed
        return bool(self.applied)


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
