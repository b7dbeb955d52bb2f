"""Tells which requests ended on a stop string. It runs on the server's thread.

The front end, in another process, finds stop strings and then aborts the request, just as when a client goes away. If
the scheduler has ended the request by then, it hears nothing at all. So the tap repeats the search on the same tokens
with vLLM's own detokenizer.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from .pool import Op

TAIL = 8  # tokens by which the engine is seldom further ahead of the front end
CONTEXT = 16  # earlier tokens to decode along with others, because a token's text can depend on its neighbours


def settle(op: Op, request: Any, tokenizer: Any) -> None:
    """Corrects the finish op of a request that has stop strings."""
    try:
        delivered = tokens_to_stop(request, tokenizer)
    except Exception:
        if op["status"] == "FINISHED_ABORTED":
            op["status"] = "FINISHED_UNKNOWN"  # it may have been either
        return
    if delivered:
        op["status"], op["tokens"] = "FINISHED_STOPPED", delivered


def tokens_to_stop(request: Any, tokenizer: Any) -> int:
    """Returns how many tokens the request had generated when a stop string was complete, or 0 if none ever was."""
    from vllm.v1.engine.detokenizer import IncrementalDetokenizer

    params, output = request.sampling_params, list(request.output_token_ids)
    context = list((request.prompt_token_ids or ())[-CONTEXT:])
    start = search_from(params, context, output, tokenizer)
    resumed = SimpleNamespace(
        request_id=request.request_id,
        sampling_params=params,
        prompt_token_ids=(context + output[:start])[-CONTEXT:],
        prompt_embeds=None,
    )
    detokenizer = IncrementalDetokenizer.from_new_request(tokenizer, resumed)
    detokenizer.min_tokens = max(params.min_tokens - start, 0)
    for count, token in enumerate(output[start:], start + 1):
        if detokenizer.update([token], False):
            return count
    return 0


def search_from(params: Any, context: list[int], output: list[int], tokenizer: Any) -> int:
    """Returns a place in the output before which no stop string begins.

    Decoding many tokens at once is far cheaper than one at a time, and usually clears all but the end.
    """
    start = len(output) - TAIL
    if start <= 0:
        return 0
    text = tokenizer.decode(context[-1:] + output[:start], skip_special_tokens=params.skip_special_tokens)
    if any(stop in text for stop in params.stop):
        return 0
    # One may begin before that place and end after it. A token has a byte or more, but for a skipped special one.
    return max(start - max(len(stop.encode()) for stop in params.stop) - TAIL, 0)
