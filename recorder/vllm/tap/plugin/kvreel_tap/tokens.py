"""The work that needs token ids, done on the server's thread. No token id leaves this process.

With prefix caching off vLLM hashes no blocks, so they are hashed here. Text is decoded here when it was asked for.
"""

from __future__ import annotations

import array
import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

from .watch import Message

# The key is secret, so that a hash cannot confirm a guess at a prompt. As with vLLM's own hashes, engines that were
# given one PYTHONHASHSEED have one key, and can be compared.
SEED = os.environ.get("PYTHONHASHSEED")
KEY = os.urandom(16) if SEED is None else hashlib.blake2b(os.fsencode(SEED), digest_size=16).digest()
CONTEXT = 4  # earlier tokens decoded along with new ones, because a token's text can depend on its neighbours
MAX_HELD = 8  # tokens to wait for the rest of a character


@dataclass
class Sequence:
    parent: bytes  # the hash of its last full block
    unhashed: list[int] = field(default_factory=list)
    generated_hashes: list[bytes] = field(default_factory=list)
    context: list[int] = field(default_factory=list)
    undecoded: list[int] = field(default_factory=list)


class Tokens:
    def __init__(self, block_size: int, tokenizer: Any) -> None:
        """A block_size of 0 means no hashing, and a tokenizer of None no text."""
        self.block_size, self.tokenizer = block_size, tokenizer
        self.sequences: dict[str, Sequence] = {}

    def process(self, message: Message) -> None:
        """Replaces the message's token ids with what is made of them."""
        if request := message.get("request"):
            self.start(request)
        texts = []
        for request_id, ids in message.pop("token_ids", ()):
            if sequence := self.sequences.get(request_id):
                sequence.generated_hashes += self.hash(sequence, ids)
                if self.tokenizer is not None and (text := self.decode(sequence, ids)):
                    texts.append((request_id, text))
        for op in message.get("ops", ()):
            if isinstance(op, dict) and op["op"] == "finish" and (sequence := self.sequences.pop(op["id"], None)):
                if self.block_size:
                    op["hashes"] = sequence.generated_hashes
                if sequence.undecoded:
                    texts.append((op["id"], self.decode(sequence, [], last=True)))
        if texts:
            message["texts"] = texts

    def start(self, request: Message) -> None:
        ids, length = list(request.pop("token_ids")), request["prompt_len"]
        sequence = self.sequences[request["id"]] = Sequence(repr(request.pop("salt")).encode(errors="replace"))
        if self.block_size:
            request["hashes"] = self.hash(sequence, ids)
            sequence.generated_hashes = request["hashes"][length // self.block_size :]
        if self.tokenizer is not None:
            request["prompt"], sequence.context = self.text(ids[:length]), ids[-CONTEXT:]

    def hash(self, sequence: Sequence, ids: list[int]) -> list[bytes]:
        if not (size := self.block_size):
            return []
        sequence.unhashed += ids
        full = len(sequence.unhashed) // size * size
        hashes = []
        for at in range(0, full, size):
            block = array.array("q", sequence.unhashed[at : at + size]).tobytes()
            sequence.parent = hashlib.blake2b(sequence.parent + block, digest_size=16, key=KEY).digest()
            hashes.append(sequence.parent)
        del sequence.unhashed[:full]
        return hashes

    def decode(self, sequence: Sequence, ids: list[int], last: bool = False) -> str:
        sequence.undecoded += ids
        both = sequence.context + sequence.undecoded
        text = self.text(both)
        if text.endswith("\ufffd") and len(sequence.undecoded) < MAX_HELD and not last:
            return ""
        text = text[len(self.text(sequence.context)) :]
        sequence.context, sequence.undecoded = both[-CONTEXT:], []
        return text

    def text(self, ids: list[int]) -> str:
        try:
            return str(self.tokenizer.decode(ids))
        except Exception:  # such as an id outside the vocabulary
            return "\ufffd"
