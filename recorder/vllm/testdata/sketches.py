"""Checks the tap's fingerprints of prompts against the numpy that a vLLM release brings."""

import array
import random
import struct
import sys
from types import SimpleNamespace

sys.path.insert(0, "tap/plugin")
from kvreel_tap.sketch import FACTORS, MAX_TOKENS, Prompt, batches, sample, session_key  # noqa: E402


def prompt(tokens, image=None, **more):
    place = SimpleNamespace(offset=32, length=64)
    request = {
        "prompt_token_ids": tokens,
        "num_prompt_tokens": len(tokens),
        "mm_features": image and [SimpleNamespace(identifier=image, mm_position=place)],
        "cache_salt": None,
        "lora_request": None,
    }
    return Prompt(SimpleNamespace(**{**request, **more}))


def sketch(tokens, key="run", **more):
    return prompt(tokens, **more).sketch(session_key(key))


def plain_windows(tokens):
    """Does what sample does, a number at a time."""
    first, *rounds, last = map(int, FACTORS)

    def scramble(value, factor):
        value = value * factor % 2**64
        return (value ^ value >> 32) * factor % 2**64

    prints = [scramble(token, first) for token in tokens]
    for step, factor in zip((1, 2, 4, 8), rounds):
        prints = [a * factor + b for a, b in zip(prints, prints[step:])]
    prints = [scramble(value, last) & ~15 | at % 16 for at, value in enumerate(prints)]
    return b"".join(struct.pack("<QQ", prints[at], min(prints[at : at + 16])) for at in range(0, len(prints), 16))


def windows(tokens, **more):
    return list(struct.iter_unpack("<QQ", sketch(tokens, **more)["windows"]))


def lowest(tokens):
    return {low >> 4: 16 * i + (low & 15) for i, (_, low) in enumerate(windows(tokens))}


text = random.Random(1).choices(range(150_000), k=4000)
assert windows(text) == windows(array.array("i", text))
assert windows(text[:15]) == [] and len(windows(text[:31])) == 1
assert len(windows(text * 40)) == MAX_TOKENS // 16

draw = random.Random(2)
texts = [draw.choices(range(-5, 150_000), k=k) for k in (*range(50), 13_000, *draw.choices(range(2000), k=30))]
prompts = [prompt(array.array("i", tokens) if draw.random() < 0.5 else tokens) for tokens in texts]
for batch in batches([prompt(["no"] * 20), *prompts]):
    sample(batch)
assert [p.windows for p in prompts] == [plain_windows(tokens) for tokens in texts]

plain, shifted = lowest(text), lowest([7, 7, 7] + text)
kept = plain.keys() & shifted.keys()
assert len(kept) > 0.6 * len(plain) and {shifted[key] - plain[key] for key in kept} == {3}

cat, dog = windows(text, image="cat"), windows(text, image="dog")
assert cat == windows(text, image="cat")
assert [i for i, (a, b) in enumerate(zip(cat, dog)) if a[0] != b[0]] == [2, 3, 4, 5]

salted = sketch(text, cache_salt="tenant")
assert salted["windows"] == sketch(text)["windows"] and b"tenant" not in salted["salt"]
assert salted["salt"] == sketch([1], cache_salt="tenant")["salt"] != sketch(text, cache_salt="\ud800")["salt"]
assert len({sketch(text, key=key, cache_salt="tenant")["salt"] for key in ("run", "other run", None, ["\ud800"])}) == 4

# A prompt whose content is unknown has no samples, and still has its salt.
unsampled = {"windows": b"", "salt": salted["salt"]}
assert sketch(text, prompt_embeds=object(), cache_salt="tenant") == unsampled == sketch(["no"], cache_salt="tenant")

for name, sent in ("sql", "sql"), ("x" * 201, None), ("\ud800", None):
    adapted = sketch(text, lora_request=SimpleNamespace(lora_name=name, lora_path="/private"))
    assert adapted["lora_name"] == sent and len(adapted["lora"]) == 9 and "private" not in repr(adapted)
assert sketch(text, lora_request=object()) is None
