"""Works out why a call to schedule skipped a waiting request, or stopped admitting.

vLLM reports neither. A cause is taken from the method that decided it or, where the decision is a line of schedule
itself, from that call's own variables. What neither shows is "unknown".
"""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType
from typing import Any

from .engine import find
from .patch import Method, Patches

Stop = dict[str, Any]


class Causes:
    def __init__(self, scheduler: Any, fail: Callable[[Exception], None]) -> None:
        self.scheduler, self.fail = scheduler, fail
        self.max_loras: int = find(scheduler, "lora_config.max_loras", 0)
        self.draft_slots: int = find(scheduler, "vllm_config.speculative_config.max_num_new_slots_for_drafting", 0)
        # Of the current call:
        self.frame: FrameType | None = None  # which keeps its variables once it has returned
        self.head: Any = None  # the request that was looked at last, if it was neither admitted nor skipped
        self.obstacles: dict[str, str] = {}  # by request id
        self.budget = 0  # tokens

    def install(self, patches: Patches, queues: list[Any]) -> None:
        for queue in queues:
            patches.wrap(queue, "pop_request", self.on_pop)
        patches.wrap(find(self.scheduler, "pp_microbatch_cap"), "apply", self.on_microbatch)
        patches.wrap(find(self.scheduler, "encoder_cache_manager"), "can_allocate", self.on_encoder)
        patches.wrap(find(self.scheduler, "connector"), "get_num_new_matched_tokens", self.on_lookup)

    def reset(self) -> None:
        self.frame, self.head, self.obstacles = None, None, {}
        self.budget = self.scheduler.max_num_scheduled_tokens

    def look(self, request: Any, frame: FrameType) -> None:
        """Notes that schedule, whose frame this is, is looking at the request."""
        self.head, self.frame = request, frame
        if self.max_loras and request.lora_request:
            adapters = frame.f_locals.get("scheduled_loras", ())
            if len(adapters) == self.max_loras and request.lora_request.lora_int_id not in adapters:
                self.obstacles[request.request_id] = "lora"

    def statuses(self, considered: dict[str, Any]) -> list[tuple[str, str]]:
        """Returns each request's status. One that was skipped for a known cause gets one made up in vLLM's style."""
        statuses = {id_: request.status._name_ for id_, request in considered.items()}
        for id_, obstacle in self.obstacles.items():
            if statuses.get(id_) in ("WAITING", "PREEMPTED") and considered[id_] is not self.head:
                statuses[id_] = "WAITING_FOR_" + obstacle.upper()
        return [*statuses.items()]

    def stop(self, output: Any) -> Stop:
        """Says why a step that refused no blocks and preempted nobody left requests waiting.

        Without an "id", the recorder names the first request that was not looked at, or else says "passed_over".
        """
        s, tokens = self.scheduler, output.total_num_scheduled_tokens
        if getattr(s, "pause_state", 0):  # an IntEnum, whose zero is "unpaused"
            return {"reason": "paused"}
        drafts = self.draft_slots * (len(output.num_scheduled_tokens) + 1)
        if drafts and tokens + drafts >= s.scheduler_config.max_num_batched_tokens:
            return {"reason": "token_budget"}
        if tokens >= self.budget:
            return {"reason": self.budget_reason()}
        running = len(s.running) + getattr(s, "num_waiting_for_streaming_input", 0)
        if running >= getattr(s, "max_num_active_reqs", s.max_num_running_reqs):
            return {"reason": "max_num_seqs"}
        variables = self.frame.f_locals if self.frame else {}
        if self.head is not None:
            return {"reason": self.stopped_at(self.head, variables), "id": self.head.request_id}
        return {"reason": "unknown" if variables.get("take_async_kv", True) else "kv_load_limit"}

    def budget_reason(self) -> str:
        return "pp_microbatch" if self.budget < self.scheduler.max_num_scheduled_tokens else "token_budget"

    def stopped_at(self, request: Any, variables: dict[str, Any]) -> str:
        """Takes schedule's reasons to stop at a request in its own order."""
        if not {"token_budget", "num_computed_tokens"} <= variables.keys():
            return "unknown"
        if variables.get("load_kv_async"):
            return "kv_load_limit"
        computed = variables.get("effective_computed_tokens", variables["num_computed_tokens"])
        if variables.get("defer_prefills") and computed < request.num_tokens - 1:
            return "prefill_schedule_interval"
        if obstacle := self.obstacles.get(request.request_id):
            return obstacle
        left = variables.get("request_token_budget", variables["token_budget"])
        # A prompt may have to run whole, or in chunks that end in certain places, and a decode along with its drafts.
        whole = not self.scheduler.scheduler_config.enable_chunked_prefill or variables.get("num_new_tokens") == 0
        if (whole and request.num_tokens - computed > left) or left <= find(self.scheduler, "num_spec_tokens", 0):
            return self.budget_reason()
        return "unknown"

    def on_pop(self, original: Method) -> Method:
        def pop_request() -> Any:
            self.head = None
            return original()

        return pop_request

    def on_microbatch(self, original: Method) -> Method:
        def apply(*args: Any, **kwargs: Any) -> Any:
            self.budget = original(*args, **kwargs)
            return self.budget

        return apply

    def on_encoder(self, original: Method) -> Method:
        return self.obstacle(original, "encoder_budget", lambda fits: not fits)

    def on_lookup(self, original: Method) -> Method:
        return self.obstacle(original, "kv_lookup", lambda found: found[0] is None)

    def obstacle(self, original: Method, name: str, refuses: Callable[[Any], bool]) -> Method:
        """Wraps a method that is asked about a request, and whose answer may hold it back."""

        def wrapper(request: Any, *args: Any, **kwargs: Any) -> Any:
            answer = original(request, *args, **kwargs)
            try:
                if refuses(answer):
                    self.obstacles[request.request_id] = name
            except Exception as error:
                self.fail(error)
            return answer

        return wrapper
