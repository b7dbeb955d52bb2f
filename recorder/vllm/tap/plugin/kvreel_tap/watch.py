"""Turns each call on the scheduler into a message, for as long as a recorder is attached.

Nothing here runs a Python function for each running request: at 256 of them, that alone would cost 5% of a step.
For the same reason a status is read as `_name_`, since an enum's `name` is a Python function.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable
from typing import Any

from . import engine
from .patch import Method, Patches, caller_with
from .pool import Op, PoolWatch

Message = dict[str, Any]

EARLIER_QUEUES = ("kv_holding_waiting", "skipped_waiting")  # served before `waiting`, in versions that have them
QUEUES = (*EARLIER_QUEUES, "waiting", "async_kv_waiting")
AUDIT_EVERY = 64  # steps between reports of computed tokens, on an engine that is not known to take any back
MAX_OPS = 1 << 18  # in one call; the bound is for a wrapper that could not be taken off, and logs on with no reader
WARY_STEPS = 8  # more than can be in flight


class Watch:
    def __init__(self, scheduler: Any, fail: Callable[[Exception], None], tokens: bool) -> None:
        """With tokens, messages carry token ids for tokens.py, which removes them."""
        self.scheduler, self.fail, self.tokens = scheduler, fail, tokens
        self.manager = manager = scheduler.kv_cache_manager
        self.free_queue = manager.block_pool.free_block_queue
        self.queues = [getattr(scheduler, name) for name in QUEUES if hasattr(scheduler, name)]
        self.earlier = [getattr(scheduler, name) for name in EARLIER_QUEUES if hasattr(scheduler, name)]
        self.window: int = getattr(scheduler, "cache_aware_window", 0)
        self.rewinds = bool(engine.find(scheduler, "num_spec_tokens") or engine.find(scheduler, "connector"))
        self.size = engine.identity_size(scheduler)
        self.ops: collections.deque[Any] = collections.deque(maxlen=MAX_OPS)
        generates = engine.find(scheduler, "vllm_config.model_config.runner_type") == "generate"
        self.predictable = generates and not self.rewinds and type(scheduler).__name__ in engine.STOCK_SCHEDULERS
        self.wary = WARY_STEPS  # completions to go before outputs can be taken to be the usual ones again
        self.patches, self.admission_patches = Patches(), Patches()
        # What the current call to schedule has done:
        self.counters = (0, 0, 0)
        self.victims: list[str] = []
        self.considered: dict[str, Any] = {}
        self.admitted: list[tuple[Any, Op]] = []
        self.refusal: Message | None = None
        self.need = 0

    def install(self) -> None:
        self.pool = PoolWatch(self.scheduler, self.patches, self.ops.append, self.fail)
        self.patches.wrap(self.scheduler, "_free_request", self.on_finish)
        for name in ("free", "pop_blocks_for_free"):
            self.patches.wrap(self.manager, name, self.on_free)
        for queue in self.queues:
            self.patches.wrap(queue, "peek_request", self.on_peek)

    def remove(self) -> None:
        self.admission_patches.remove()
        self.patches.remove()
        self.ops.clear()

    def message(self, kind: str, shuffled: int = 0) -> Message:
        """Hands over the ops so far, with three counts by which the recorder checks that it has kept up.

        The recorder orders the waiting queue by the policy. "front" lists its head where that may differ, as among
        the first `shuffled` requests.
        """
        if self.pool.unsure:
            self.pool.settle()
        counts = (self.free_queue.num_free_blocks, len(self.scheduler.running), sum(map(len, self.queues)))
        message = {"kind": kind, "ops": [*self.ops], "counts": counts}
        self.ops.clear()
        if (shuffled := max(shuffled, self.window)) or any(map(len, self.earlier)):
            front = itertools.chain(*self.earlier, itertools.islice(self.scheduler.waiting, shuffled))
            message["front"] = [request.request_id for request in front]
        return message

    def describe(self, request: Any) -> Message:
        params = request.sampling_params
        limit = getattr(request, "prefix_cache_hit_limit", int(getattr(params, "prompt_logprobs", None) is None))
        described = {
            "id": request.request_id,
            "arrival": request.arrival_time,
            "prompt_len": request.num_prompt_tokens,
            "max_tokens": request.max_tokens,
            "priority": request.priority,
            "status": request.status._name_,
            "no_lookup": limit == 0,
            "hashes": request.block_hashes[:],
        }
        if self.tokens:
            media = [feature.identifier for feature in request.mm_features or ()]
            described["salt"] = (request.cache_salt, engine.find(request, "lora_request.lora_name"), media)
            described["token_ids"] = request.all_token_ids[:]
        return described

    def added(self, request: Any) -> Message:
        message = self.message("request")
        message["request"] = self.describe(request)
        return message

    def read_counters(self) -> tuple[int, int, int]:
        stats = getattr(self.manager, "prefix_cache_stats", None)
        return (stats.requests, stats.queries, stats.hits) if stats else (0, 0, 0)

    def before_schedule(self) -> None:
        self.counters = self.read_counters()
        self.victims, self.considered, self.admitted, self.refusal = [], {}, [], None

    def scheduled(self, output: Any) -> Message:
        self.admission_patches.remove()
        running, granted = self.scheduler.running, output.num_scheduled_tokens
        grants = {}
        for request, op in self.admitted:
            if tokens := granted.get(op["id"]):
                op["op"], op["at"], grants[op["id"]] = "admit", request.num_computed_tokens - tokens, tokens
        passed = len(self.considered) - len(grants)
        if (
            output.total_num_scheduled_tokens - sum(grants.values()) != len(granted) - len(grants)
            or 1 in grants.values()
        ):
            grants = {id_: tokens for id_, tokens in granted.items() if tokens != 1}
        message = self.message("schedule", passed if passed > 1 else 0)
        message["counts_by_id"] = grants
        if len(granted) != len(running) or self.victims:
            grants.update({r.request_id: 0 for r in running if r.request_id not in granted})
            grants.update({id_: granted[id_] for id_ in self.victims if id_ in granted})
        if self.considered:
            message["statuses"] = [(id_, request.status._name_) for id_, request in self.considered.items()]
            message["counters"] = [now - before for now, before in zip(self.read_counters(), self.counters)]
        if message["counts"][2]:
            message["stop"] = self.refusal or self.stop(output)
        return message

    def stop(self, output: Any) -> Message:
        s = self.scheduler
        if self.victims:
            return {"reason": "preempted"}
        if getattr(s, "pause_state", 0):  # an IntEnum, whose zero is "unpaused"
            return {"reason": "paused"}
        if output.total_num_scheduled_tokens >= s.max_num_scheduled_tokens:
            return {"reason": "token_budget"}
        if len(s.running) >= getattr(s, "max_num_active_reqs", s.max_num_running_reqs):
            return {"reason": "max_num_seqs"}
        # Newer versions stop, and do not pass over, when what is left of the budget is no use to the next request.
        if self.considered and hasattr(s, "deferred_waiting"):
            last = next(reversed(self.considered.values()))
            if last.status._name_ != "RUNNING" and last not in s.deferred_waiting:
                return {"reason": "token_budget", "id": last.request_id}
        return {"reason": "passed_over"}

    def completed(self, step: int, output: Any, results: Any) -> Message:
        message = self.message("complete")
        if self.rewinds or step % AUDIT_EVERY == 0:
            message["computed"] = [request.num_computed_tokens for request in self.scheduler.running]
        if self.predictable and not (self.wary or self.tokens):
            # The recorder knows which requests get a token, and only needs to check how many did.
            message["usual"] = sum([len(client.outputs) for client in results.values()])
            return message
        self.wary = max(0, self.wary - 1)
        granted = output.num_scheduled_tokens
        outputs = [item for client in results.values() for item in client.outputs]
        if len(usual := [o.request_id for o in outputs if len(o.new_token_ids) == 1]) != len(granted):
            message["counts_by_id"] = counts = dict.fromkeys(granted.keys() - usual, 0)
            if len(usual) != len(outputs):
                counts.update({o.request_id: len(o.new_token_ids) for o in outputs if len(o.new_token_ids) > 1})
        if self.tokens:
            message["token_ids"] = [(o.request_id, o.new_token_ids[:]) for o in outputs if o.new_token_ids]
        return message

    def on_finish(self, original: Method) -> Method:
        def free_request(request: Any, *args: Any, **kwargs: Any) -> Any:
            result = original(request, *args, **kwargs)
            try:
                op = {"op": "finish", "id": request.request_id, "status": request.status._name_}
                op["at"] = request.num_prompt_tokens // self.size
                op["hashes"] = request.block_hashes[op["at"] :]
                self.ops.append(op)
                if op["status"] == "FINISHED_ERROR":  # which makes an output with no token
                    self.wary = WARY_STEPS
            except Exception as error:
                self.fail(error)
            return result

        return free_request

    def on_free(self, original: Method) -> Method:
        def free(request: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                self.pool.settle()
            except Exception as error:
                self.fail(error)
            result = original(request, *args, **kwargs)
            try:
                if result is not None:  # the blocks, which the scheduler will free once no step in flight uses them
                    self.ops.append({"op": "hold", "id": request.request_id})
                if request.status._name_ == "RUNNING":
                    self.victims.append(request.request_id)
                    self.wary = WARY_STEPS  # an output that is in flight may be dropped
                    served = getattr((caller_with("token_budget", 1, 6) or {}).get("request"), "request_id", "")
                    self.ops.append({"op": "preempt", "id": request.request_id, "for": served})
            except Exception as error:
                self.fail(error)
            return result

        return free

    def on_peek(self, original: Method) -> Method:
        """Admission starts with a look at the queue, after the running requests have had their blocks."""

        def peek_request(*args: Any, **kwargs: Any) -> Any:
            request = original(*args, **kwargs)
            try:
                self.considered[request.request_id] = request
                if not self.admission_patches.applied:
                    self.admission_patches.wrap(self.manager, "allocate_slots", self.on_allocate)
                    self.admission_patches.wrap(self.manager.coordinator, "get_num_blocks_to_allocate", self.on_count)
                    if not self.pool.pins:
                        self.admission_patches.wrap(self.pool.pool, "touch", self.pool.on_touch)
            except Exception as error:
                self.fail(error)
            return request

        return peek_request

    def on_count(self, original: Method) -> Method:
        def get_num_blocks_to_allocate(*args: Any, **kwargs: Any) -> Any:
            self.need = original(*args, **kwargs)
            return self.need

        return get_num_blocks_to_allocate

    def on_allocate(self, original: Method) -> Method:
        def allocate_slots(request: Any, *args: Any, **kwargs: Any) -> Any:
            self.pool.admitting, first = request.request_id, len(self.ops)
            blocks = original(request, *args, **kwargs)
            try:
                if request.status._name_ == "RUNNING":
                    pass  # a scheduler that looks at its queue first
                elif blocks is None:
                    watermark = getattr(self.manager, "watermark_blocks", 0) if self.scheduler.running else 0
                    need, have = self.need + watermark, self.free_queue.num_free_blocks
                    self.refusal = {"reason": "no_blocks", "id": request.request_id, "need": need, "have": have}
                else:
                    hit = kwargs.get("num_new_computed_tokens", args[1] if len(args) > 1 else 0)
                    # It is a "load" until the step turns out to have granted it tokens.
                    op = {"op": "load", "id": request.request_id, "tokens": hit}
                    self.ops.insert(first, op)
                    if self.pool.windowed:  # its tables may begin with null blocks
                        self.pool.unsure[request.request_id] = None
                    self.admitted.append((request, op))
            except Exception as error:
                self.fail(error)
            return blocks

        return allocate_slots
