"""Fingerprints of a prompt's content, from which the recorder samples a few. No token id leaves this process.

The engine's thread only takes references. The server's thread does the work, in a fixed number of array operations.
"""

from __future__ import annotations

import array
import hashlib
import os
from typing import Any

import numpy as np

WIDTH = 16  # tokens that a fingerprint covers, and that make a window
MAX_TOKENS = 1 << 16  # of a prompt; the rest is not sampled
MAX_NAME = 200  # characters of an adapter's name; one with more goes by its number

# Both are drawn anew in each process, so that a fingerprint cannot confirm a guess at a prompt.
KEY = os.urandom(16)
FACTORS = np.frombuffer(os.urandom(8 * 6), dtype=np.uint64) | np.uint64(1)

OFFSETS = np.arange(WIDTH, dtype=np.uint64)
WITHOUT_OFFSET = ~np.uint64(WIDTH - 1)
HALF = np.uint64(32)


class Prompt:
    """Stands in a message for the request's sketch, which the server's thread makes."""

    def __init__(self, request: Any) -> None:
        # The token ids of a prompt that is given as embeddings say nothing of its content.
        self.tokens: Any = request.prompt_token_ids if getattr(request, "prompt_embeds", None) is None else None
        self.length, self.media = request.num_prompt_tokens, tuple(request.mm_features or ())
        self.salt, self.lora = request.cache_salt, request.lora_request

    def sketch(self, key: bytes) -> dict[str, Any] | None:
        """The key is for the salt and the adapter, which a recorder must recognise on all of its engines."""
        try:
            sketch: dict[str, Any] = {"windows": self.windows(), "salt": digest(self.salt, key) if self.salt else None}
            if self.lora:
                name = str(self.lora.lora_name)
                sketch["lora"] = digest((name, self.lora.lora_path), key)
                sketch["lora_name"] = name if name.isprintable() and len(name) <= MAX_NAME else None
            return sketch
        except AttributeError:
            # This vLLM keeps adapters in another way. No sketch means "unknown", and the rest of the recording stands.
            return None

    def windows(self) -> bytes:
        try:
            return b"" if self.tokens is None else windows(content(self))
        except (AttributeError, TypeError, ValueError, OverflowError):  # this vLLM keeps prompts in another way
            return b""


def session_key(offered: Any) -> bytes:
    """Returns the key for what a recorder has offered. An older recorder offers nothing."""
    return hashlib.blake2b(ascii(offered).encode(), digest_size=16).digest() if offered else KEY


def digest(value: Any, key: bytes = KEY) -> bytes:
    return hashlib.blake2b(ascii(value).encode(), digest_size=9, key=key).digest()


def content(prompt: Prompt) -> Any:
    """Returns a number for each token. All images have the same placeholder tokens, so those stand for the image."""
    tokens, head = prompt.tokens, slice(min(prompt.length, MAX_TOKENS))
    # Newer releases keep tokens in an array, whose own slices would make a Python object of each.
    tokens = array.array.__getitem__(tokens, head) if isinstance(tokens, array.array) else tokens[head]
    values = np.array(tokens, dtype=np.int64).view(np.uint64)
    for item in prompt.media:
        place = item.mm_position
        covered = values[place.offset : place.offset + place.length]
        covered[:] = np.arange(len(covered), dtype=np.uint64) + np.frombuffer(digest(item.identifier), np.uint64, 1)
    return values


def windows(values: Any) -> bytes:
    """Returns, for each whole window, the fingerprint at its start and the lowest that starts in it.

    The last four bits of each say how far into the window it starts.
    """
    count = len(values) // WIDTH
    if count == 0:
        return b""
    prints = scramble(values, FACTORS[0])
    for step, factor in zip((1, 2, 4, 8), FACTORS[1:]):  # each round doubles the tokens that a number covers
        prints = prints[:-step] * factor + prints[step:]
    prints = scramble(prints, FACTORS[5])
    # Near the prompt's end fewer than WIDTH tokens are left, and the highest number keeps those from being chosen.
    table = np.full(count * WIDTH, WITHOUT_OFFSET)
    table[: len(prints)] = prints & WITHOUT_OFFSET
    rows = table.reshape(count, WIDTH) | OFFSETS
    return bytes(np.stack((rows[:, 0], rows.min(axis=1)), axis=1).astype("<u8").tobytes())


def scramble(values: Any, factor: Any) -> Any:
    values = values * factor
    return (values ^ (values >> HALF)) * factor
