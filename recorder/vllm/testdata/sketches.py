"""Checks the tap's fingerprints of prompts against the numpy that a vLLM release brings."""

import array
import random
import struct
import sys
from types import SimpleNamespace

sys.path.insert(0, "tap/plugin")
from kvreel_tap.sketch import MAX_TOKENS, Prompt, session_key  # noqa: E402


def sketch(tokens, image=None, key="run", **more):
    place = SimpleNamespace(offset=32, length=64)
    request = {
        "prompt_token_ids": tokens,
        "num_prompt_tokens": len(tokens),
        "mm_features": image and [SimpleNamespace(identifier=image, mm_position=place)],
        "cache_salt": None,
        "lora_request": None,
    }
    return Prompt(SimpleNamespace(**{**request, **more})).sketch(session_key(key))


def windows(tokens, **more):
    return list(struct.iter_unpack("<QQ", sketch(tokens, **more)["windows"]))


def lowest(tokens):
    return {low >> 4: 16 * i + (low & 15) for i, (_, low) in enumerate(windows(tokens))}


text = random.Random(1).choices(range(150_000), k=4000)
assert windows(text) == windows(array.array("i", text))
assert windows(text[:15]) == [] and len(windows(text[:31])) == 1
assert len(windows(text * 40)) == MAX_TOKENS // 16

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
