"""Fingerprints of a prompt's content, from which the recorder samples a few. No token id leaves this process.

The engine's thread only takes references. The server's thread does the work, on several prompts at once, because an
array operation takes longer to start than to go through a prompt of a thousand tokens.
"""

from __future__ import annotations

import array
import hashlib
import os
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

WIDTH = 16  # tokens that a fingerprint covers, and that make a window
MAX_TOKENS = 1 << 16  # of a prompt; the rest is not sampled
BATCH = 12_000  # tokens to work on at once; larger arrays would be mapped afresh by the allocator, which is slow
MAX_NAME = 200  # characters of an adapter's name; one with more goes by its number

# Both are drawn anew in each process, so that a fingerprint cannot confirm a guess at a prompt.
KEY = os.urandom(16)
FACTORS = np.frombuffer(os.urandom(8 * 6), dtype=np.uint64) | np.uint64(1)

OFFSETS = np.arange(WIDTH, dtype=np.uint64)
PADDING = np.zeros(WIDTH, dtype=np.uint64)
WITHOUT_OFFSET = ~np.uint64(WIDTH - 1)
HALF = np.uint64(32)


class Prompt:
    """Stands in a message for the request's sketch, which the server's thread makes."""

    def __init__(self, request: Any) -> None:
        # The token ids of a prompt that is given as embeddings say nothing of its content.
        self.tokens: Any = request.prompt_token_ids if getattr(request, "prompt_embeds", None) is None else None
        self.length, self.media = min(request.num_prompt_tokens, MAX_TOKENS), tuple(request.mm_features or ())
        self.salt, self.lora = request.cache_salt, request.lora_request
        self.windows: bytes | None = None  # until it is sampled

    def sketch(self, key: bytes) -> dict[str, Any] | None:
        """The key is for the salt and the adapter, which a recorder must recognise on all of its engines."""
        if self.windows is None:
            sample([self])
        try:
            sketch: dict[str, Any] = {"windows": self.windows, "salt": digest(self.salt, key) if self.salt else None}
            if self.lora:
                name = str(self.lora.lora_name)
                sketch["lora"] = digest((name, self.lora.lora_path), key)
                sketch["lora_name"] = name if name.isprintable() and len(name) <= MAX_NAME else None
            return sketch
        except AttributeError:
            # This vLLM keeps adapters in another way. No sketch means "unknown", and the rest of the recording stands.
            return None


def session_key(offered: Any) -> bytes:
    """Returns the key for what a recorder has offered. An older recorder offers nothing."""
    return hashlib.blake2b(ascii(offered).encode(), digest_size=16).digest() if offered else KEY


def digest(value: Any, key: bytes = KEY) -> bytes:
    return hashlib.blake2b(ascii(value).encode(), digest_size=9, key=key).digest()


def batches(prompts: list[Prompt]) -> Iterator[list[Prompt]]:
    start = tokens = 0
    for end, prompt in enumerate(prompts):
        if tokens and tokens + prompt.length > BATCH:
            yield prompts[start:end]
            start, tokens = end, 0
        tokens += prompt.length
    if prompts:
        yield prompts[start:]


def sample(prompts: list[Prompt]) -> None:
    """Sets each prompt's windows: for each whole one, the fingerprint at its start and the lowest that starts in it.

    The last four bits of each say how far into the window it starts.
    """
    parts: list[Any] = []
    places, start = [], 0
    for prompt in prompts:
        prompt.windows = b""
        try:
            values = content(prompt)
        except (AttributeError, TypeError, ValueError, struct.error):  # it has none, or this vLLM keeps it otherwise
            continue
        if (length := len(values)) >= WIDTH:
            padding = WIDTH - length % WIDTH  # so that the next starts a window
            parts += (values, PADDING[:padding])
            places.append((prompt, start, start + length))
            start += length + padding
    if not places:
        return
    prints = fingerprints(np.concatenate([*parts, PADDING[1:]], dtype=np.uint64, casting="unsafe"))
    prints &= WITHOUT_OFFSET
    for _, _, end in places:  # fewer than WIDTH tokens are left here, and the highest number is never chosen
        prints[end - WIDTH + 1 : end] = WITHOUT_OFFSET
    rows = prints.reshape(-1, WIDTH)
    rows |= OFFSETS
    pairs = np.empty((len(rows), 2), dtype="<u8")
    pairs[:, 0], pairs[:, 1] = rows[:, 0], np.minimum.reduceat(prints, np.arange(0, len(prints), WIDTH))
    for prompt, start, end in places:
        prompt.windows = pairs[start // WIDTH : end // WIDTH].tobytes()


def content(prompt: Prompt) -> Any:
    """Returns a number for each token. All images have the same placeholder tokens, so those stand for the image."""
    tokens, head = prompt.tokens, slice(prompt.length)
    if isinstance(tokens, array.array):  # as in newer releases, whose own slices would make a Python object of each
        values = np.frombuffer(array.array.__getitem__(tokens, head), tokens.typecode)
    else:  # numpy would take three times as long over a list
        whole = len(tokens) == prompt.length
        values = np.frombuffer(struct.pack(f"{prompt.length}q", *(tokens if whole else tokens[head])), np.int64)
    if prompt.media:
        values = values.astype(np.uint64)
    for item in prompt.media:
        place = item.mm_position
        covered = values[place.offset : place.offset + place.length]
        covered[:] = np.arange(len(covered), dtype=np.uint64) + np.frombuffer(digest(item.identifier), np.uint64, 1)
    return values


def fingerprints(values: Any) -> Any:
    """Returns that of the WIDTH values from each place where so many are left. It overwrites them."""
    prints = scramble(values, FACTORS[0])
    for step, factor in zip((1, 2, 4, 8), FACTORS[1:]):  # each round doubles the tokens that a number covers
        later, prints = prints[step:], prints[:-step] * factor
        prints += later
    return scramble(prints, FACTORS[5])


def scramble(values: Any, factor: Any) -> Any:
    values *= factor
    values ^= values >> HALF
    values *= factor
    return values
