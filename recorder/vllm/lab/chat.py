"""chat.py URL: sends the real model a little of each kind of chat request, through the openai package.

It prints a line of JSON for each reply, with what the client saw. A request's id in the engine begins chatcmpl-KIND.
"""

from __future__ import annotations

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from openai import OpenAI

MODEL = "smollm2"
SYSTEM = "You are a geography teacher. You answer every question politely, in plain words and in whole sentences. " * 2
CITY_SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome", "Lima"]}, "capital": {"type": "boolean"}},
    "required": ["city", "capital"],
    "additionalProperties": False,
}


class Chat:
    def __init__(self, url: str) -> None:
        self.client = OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)

    def create(self, kind: str, turns: list[str], **options: Any) -> Any:
        """The turns alternate between the user and the assistant."""
        messages = [{"role": "system", "content": SYSTEM}]
        messages += [{"role": ("user", "assistant")[i % 2], "content": turn} for i, turn in enumerate(turns)]
        options = {"temperature": 0, "max_completion_tokens": 40, **options}
        return self.client.chat.completions.create(
            model=MODEL, messages=messages, extra_headers={"X-Request-Id": kind}, **options
        )

    def ask(self, kind: str, *turns: str, **options: Any) -> str:
        reply = self.create(kind, list(turns), **options)
        texts: list[str] = [choice.message.content for choice in reply.choices]
        reasons = [choice.finish_reason for choice in reply.choices]
        report(kind, texts, reasons, getattr(reply.usage.prompt_tokens_details, "cached_tokens", 0))
        return texts[0]

    def hang_up(self, kind: str, question: str, chunks: int) -> None:
        """Closes the connection in the middle of a long answer."""
        text = ""
        stream = self.create(kind, [question], stream=True, max_completion_tokens=900, extra_body={"ignore_eos": True})
        with stream:
            for _ in range(chunks):
                text += next(stream).choices[0].delta.content or ""
        report(kind, [text], [], None)


def report(kind: str, texts: list[str], reasons: list[str], cached: int | None) -> None:
    sys.stdout.write(json.dumps({"kind": kind, "texts": texts, "reasons": reasons, "cached": cached}) + "\n")


def main(url: str) -> None:
    chat = Chat(url)
    capital, river = "What is the capital of France?", "Describe the river Nile."
    answer = chat.ask("first", capital)
    chat.ask("salt-a", capital, extra_body={"cache_salt": "a"})
    structured = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY_SCHEMA}}
    with ThreadPoolExecutor(max_workers=16) as pool:
        at_once = [
            pool.submit(chat.ask, "again", capital),
            pool.submit(chat.ask, "salt-a-again", capital, extra_body={"cache_salt": "a"}),
            pool.submit(chat.ask, "salt-b", capital, extra_body={"cache_salt": "b"}),
            pool.submit(chat.ask, "second-turn", capital, answer, "And of Italy?"),
            pool.submit(chat.ask, "stop", capital, stop=["France"]),
            pool.submit(chat.ask, "stop-at-limit", capital, stop=["France"], max_completion_tokens=4),
            pool.submit(chat.ask, "cut-short", river, max_completion_tokens=12),
            pool.submit(chat.ask, "three", river, n=3, temperature=0.8, seed=1, stop=[".", ","]),
            pool.submit(chat.ask, "structured", "Name a city in France, as JSON.", response_format=structured),
        ]
    for future in at_once:
        future.result()
    chat.hang_up("hang-up", river, chunks=6)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
