"""Turns each call on the scheduler into a message, for as long as a recorder is attached.

Nothing here runs a Python function for each running request: at 256 of them, that alone would cost 5% of a step.
For the same reason a status is read as `_name_`, since an enum's `name` is a Python function.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable
from typing import Any

import msgspec

from . import engine
from .admission import Admission
from .brief import BriefPoolWatch
from .half import half, text
from .offload import OffloadWatch
from .patch import Method, Patches, caller_with
from .pool import Op, PoolWatch
from .room import Room, add_growth
from .sketch import Prompt

Message = dict[str, Any]

encode: Callable[[Any], bytes] = msgspec.json.Encoder().encode

EARLIER_QUEUES = ("kv_holding_waiting", "skipped_waiting")  # served before `waiting`, in versions that have them
QUEUES = (*EARLIER_QUEUES, "waiting", "async_kv_waiting")
AUDIT_EVERY = 64  # steps between reports of computed tokens, on an engine that is not known to take any back
MAX_OPS = 1 << 18  # in one call; the bound is for a wrapper that could not be taken off, and logs on with no reader
MAX_TRACEPARENT = 128  # characters; a client wrote it, and a valid one has 55
WARY_STEPS = 8  # more than can be in flight


class Watch:
    def __init__(self, scheduler: Any, fail: Callable[[Exception], None], tokens: bool, brief: bool) -> None:
        """With tokens, messages carry token ids for tokens.py, which removes them. With brief, they take shortcuts."""
        self.scheduler, self.fail, self.tokens, self.brief = scheduler, fail, tokens, brief
        self.manager = manager = scheduler.kv_cache_manager
        self.free_queue = manager.block_pool.free_block_queue
        self.queues = [getattr(scheduler, name) for name in QUEUES if hasattr(scheduler, name)]
        self.earlier = [getattr(scheduler, name) for name in EARLIER_QUEUES if hasattr(scheduler, name)]
        self.window: int = getattr(scheduler, "cache_aware_window", 0)
        self.drafts: int = engine.find(scheduler, "num_spec_tokens", 0)
        self.rewinds = bool(self.drafts or engine.find(scheduler, "connector"))
        self.size = engine.identity_size(scheduler)
        self.lookahead = engine.hash_lookahead(scheduler)
        self.ops: collections.deque[Any] = collections.deque(maxlen=MAX_OPS)
        generates = engine.find(scheduler, "vllm_config.model_config.runner_type") == "generate"
        self.predictable = generates and not self.rewinds and type(scheduler).__name__ in engine.STOCK_SCHEDULERS
        self.wary = WARY_STEPS  # completions to go before outputs can be taken to be the usual ones again
        self.finds_stops = engine.tokenizer(scheduler) is not None  # without one, vLLM ignores stop strings
        self.endings: list[tuple[Op, Any]] = []  # finish ops for stop_strings.py, with their requests
        self.patches = Patches()
        self.pool = (BriefPoolWatch if brief else PoolWatch)(scheduler, self.ops.append, fail)
        plain = self.predictable and self.pool.simple and not self.pool.pins
        self.room = Room(scheduler, self.size) if brief and plain else None
        self.admission = Admission(self.pool, self.ops, self.room)
        tier = engine.cpu_tier(scheduler)
        self.offload = None if tier is None else OffloadWatch(tier, fail)
        # On the plain engine, a victim has hashed all that it may hit. On others it has not, so that is sent.
        self.names_victims = engine.hashes(scheduler) and (self.rewinds or not self.pool.simple)
        self.named: dict[str, int] = {}  # the hashes sent of each victim that admission last looked at
        # Requests whose prompt's last hash covers a generated token. The CPU tier may use it before the pool does.
        self.half_named: dict[str, Any] = {}
        # Of the current call to schedule:
        self.counters = (0, 0, 0)
        self.victims: list[str] = []

    def install(self) -> None:
        self.pool.install(self.patches)
        self.admission.watch_allocations()
        self.patches.wrap(self.scheduler, "_free_request", self.on_finish)
        for name in ("free", "pop_blocks_for_free"):
            self.patches.wrap(self.manager, name, self.on_free)
        self.admission.causes.install(self.patches, self.queues)
        if self.offload is not None:
            self.offload.install(self.patches)
        for queue in self.queues:
            self.patches.wrap(queue, "peek_request", self.admission.on_peek)

    def remove(self) -> None:
        self.admission.remove()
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
        message: Message = {"kind": kind, "ops": [*self.ops], "counts": counts}
        self.ops.clear()
        if self.offload is not None and self.offload.news:
            message["offload"] = self.offload.take()
        if self.endings:
            message["endings"], self.endings = self.endings, []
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
            "sketch": Prompt(request),
        }
        if headers := getattr(request, "trace_headers", None):
            described["traceparent"] = text(headers, "traceparent")[:MAX_TRACEPARENT]
        if transfer := getattr(request, "kv_transfer_params", None):
            described["half"] = half(request.request_id, transfer)
        if self.offload is not None and request.num_prompt_tokens % self.size < self.lookahead:
            self.half_named[request.request_id] = request
        if self.tokens:
            media = [feature.identifier for feature in request.mm_features or ()]
            described["salt"] = (request.cache_salt, engine.find(request, "lora_request.lora_name"), media)
            described["token_ids"] = request.all_token_ids[:]
        return described

    def added(self, request: Any) -> Message:
        if self.offload is not None:
            self.offload.added(request)
        message = self.message("request")
        message["request"] = described = self.describe(request)
        described["hashes"] = msgspec.Raw(encode(described["hashes"]))  # while they are in the processor's cache
        return message

    def read_counters(self) -> tuple[int, int, int]:
        stats = getattr(self.manager, "prefix_cache_stats", None)
        return (stats.requests, stats.queries, stats.hits) if stats else (0, 0, 0)

    def before_schedule(self) -> None:
        self.counters, self.victims = self.read_counters(), []
        self.admission.begin()

    def scheduled(self, output: Any) -> Message:
        granted, considered = output.num_scheduled_tokens, self.admission.considered
        admitted = self.admission.end(granted)
        passed = len(considered) - len(admitted)
        if self.offload is not None:
            self.offload.scheduled(output)
            self.name_prompt_ends()
        if self.names_victims and considered:
            self.name_victims(considered)
        message = self.message("schedule", passed if passed > 1 else 0)
        self.add_grants(message, output, admitted)
        if self.admission.roomy:
            add_growth(message, output, len(granted) - len(admitted))
        if considered:
            message["statuses"] = self.admission.causes.statuses(considered)
            message["counters"] = [now - before for now, before in zip(self.read_counters(), self.counters)]
        if message["counts"][2]:
            message["stop"] = self.admission.stop(output, bool(self.victims))
        return message

    def add_grants(self, message: Message, output: Any, admitted: dict[str, int]) -> None:
        """Says how many tokens each request was granted, where that is not one."""
        running, granted = self.scheduler.running, output.num_scheduled_tokens
        others = output.total_num_scheduled_tokens - sum(admitted.values())
        if others == len(granted) - len(admitted) and len(granted) == len(running) and not self.victims:
            grants = {id_: tokens for id_, tokens in admitted.items() if tokens != 1}
        elif self.brief:
            grants, message["grants"] = {}, [granted.get(request.request_id, 0) for request in running]
        else:
            grants = {id_: tokens for id_, tokens in granted.items() if tokens != 1}
            grants.update({r.request_id: 0 for r in running if r.request_id not in granted})
        if self.victims:
            grants.update({id_: granted[id_] for id_ in self.victims if id_ in granted})
        message["counts_by_id"] = grants

    def name_victims(self, considered: dict[str, Any]) -> None:
        earlier = self.named
        self.named = {id_: len(r.block_hashes) for id_, r in considered.items() if r.num_output_tokens}
        for id_, count in self.named.items():
            if count != earlier.get(id_):
                self.ops.append({"op": "identify", "id": id_, **self.generated_hashes(considered[id_])})

    def name_prompt_ends(self) -> None:
        for id_, request in [*self.half_named.items()]:
            if request.is_finished():
                del self.half_named[id_]
            elif len(request.block_hashes) >= request.num_prompt_tokens // self.size:
                self.ops.append({"op": "identify", "id": id_, **self.generated_hashes(self.half_named.pop(id_))})

    def generated_hashes(self, request: Any) -> Op:
        at = max(request.num_prompt_tokens - self.lookahead, 0) // self.size
        return {"at": at, "hashes": request.block_hashes[at:]}

    def changed(self) -> bool:
        return bool(self.ops or (self.offload is not None and self.offload.news))

    def completed(self, step: int, output: Any, results: Any) -> Message:
        message = self.message("complete")
        if self.rewinds or step % AUDIT_EVERY == 0:
            message["computed"] = [request.num_computed_tokens for request in self.scheduler.running]
        # vLLM's status shows the end of a load only when it next looks at the request, which may wait for a seat first.
        if self.rewinds and (received := getattr(self.scheduler, "finished_recving_kv_req_ids", None)):
            message["received"] = [*received]
        if self.predictable and not (self.wary or self.tokens):
            # The recorder knows which requests get a token, and only needs to check how many did.
            message["usual"] = sum([len(client.outputs) for client in results.values()])
            return message
        self.wary = max(0, self.wary - 1)
        granted = output.num_scheduled_tokens
        outputs = [item for client in results.values() for item in client.outputs]
        if self.brief and self.drafts:  # then few generate one token
            message["outputs"] = {o.request_id: len(o.new_token_ids) for o in outputs}
        elif len(usual := [o.request_id for o in outputs if len(o.new_token_ids) == 1]) != len(granted):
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
                op.update(self.generated_hashes(request))
                self.ops.append(op)
                if self.finds_stops and getattr(request.sampling_params, "stop", None):
                    self.endings.append((op, request))
                if op["status"] == "FINISHED_ERROR":  # which makes an output with no token
                    self.wary = WARY_STEPS
            except Exception as error:
                self.fail(error)
            return result

        return free_request

    def on_free(self, original: Method) -> Method:
        def free(request: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                if self.pool.unsure:
                    self.pool.settle()
                if self.room is not None and (table := self.room.tables.get(request.request_id)):
                    self.pool.leaving = (request.request_id, table[::-1])
            except Exception as error:
                self.fail(error)
            result = original(request, *args, **kwargs)
            self.pool.leaving = None
            try:
                # A result is the blocks, which the scheduler will free once no step in flight uses them.
                # A window's table may have only null blocks, of whose freeing the pool hears nothing.
                if result is not None or self.pool.windowed:
                    self.ops.append({"op": "hold", "id": request.request_id})
                if request.status._name_ == "RUNNING":
                    self.victims.append(request.request_id)
                    self.wary = WARY_STEPS  # an output that is in flight may be dropped
                    op = {"op": "preempt", "id": request.request_id}
                    if scheduling := caller_with("token_budget", 1, 6):
                        op["for"] = getattr(scheduling.get("request"), "request_id", "")
                    elif caller_with("reset_running_requests", 1, 6):
                        op["reason"] = "reset"
                    self.ops.append(op)
            except Exception as error:
                self.fail(error)
            return result

        return free
