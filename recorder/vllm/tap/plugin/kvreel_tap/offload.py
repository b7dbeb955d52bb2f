"""Follows the CPU tier of vLLM's OffloadingConnector, where engine.cpu_tier finds one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .patch import Method, Patches


class OffloadWatch:
    def __init__(self, tier: Any, fail: Callable[[Exception], None]) -> None:
        self.tier, self.manager, self.fail = tier, tier.manager, fail
        self.news: dict[str, Any] = {}  # since the last message

    def install(self, patches: Patches) -> None:
        patches.wrap(self.manager, "prepare_store", self.on_store)
        patches.wrap(self.manager, "reset_cache", self.on_reset)
        patches.wrap(self.tier, "update_connector_output", self.on_output)

    def used(self) -> int:
        return int(self.manager._num_chunks - self.manager._get_num_free_chunks())

    def take(self) -> dict[str, Any]:
        news, self.news = self.news, {}
        return {**news, "used": self.used()}

    def added(self, request: Any) -> None:
        """A request can ask the tier for treatment of its own, which a recording does not describe."""
        if getattr(request, "kv_transfer_params", None) or getattr(request, "kv_hints", None):
            self.news["untold"] = True

    def scheduled(self, output: Any) -> None:
        jobs = output.kv_connector_metadata
        if numbers := sorted([*jobs.load_jobs, *jobs.store_jobs]):
            self.news["started"] = [self.describe(number) for number in numbers]
        if output.finished_req_ids:
            self.news["finished"] = [*output.finished_req_ids]  # in the order that the connector took them

    def describe(self, number: int) -> dict[str, Any]:
        job = self.tier._job_statuses[number]
        return {"job": number, "id": job.req_id, "load": not job.is_store, "chunks": chunks(job.keys)}

    def on_store(self, original: Method) -> Method:
        def prepare_store(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            try:
                if result is not None and result.evicted_keys:
                    self.news.setdefault("evicted", []).extend(chunks(result.evicted_keys))
            except Exception as error:
                self.fail(error)
            return result

        return prepare_store

    def on_reset(self, original: Method) -> Method:
        def reset_cache(*args: Any, **kwargs: Any) -> Any:
            self.news["untold"] = True
            return original(*args, **kwargs)

        return reset_cache

    def on_output(self, original: Method) -> Method:
        """A transfer ends once every worker has reported it, and the connector then forgets it."""

        def update_connector_output(output: Any, *args: Any, **kwargs: Any) -> Any:
            reported = {}
            try:
                statuses = self.tier._job_statuses
                numbers = getattr(output.kv_connector_worker_meta, "completed_jobs", ())
                reported = {number: statuses[number] for number in numbers if number in statuses}
            except Exception as error:
                self.fail(error)
            result = original(output, *args, **kwargs)
            try:
                if done := [number for number in reported if number not in self.tier._job_statuses]:
                    # The blocks of aborted loads are freed in the order of this set.
                    places = {id_: place for place, id_ in enumerate(output.finished_recving or ())}
                    self.news["done"] = sorted(done, key=lambda number: places.get(reported[number].req_id, -1))
                    if any(getattr(reported[number], "failed", False) for number in done):
                        self.news["untold"] = True
            except Exception as error:
                self.fail(error)
            return result

        return update_connector_output


def chunks(keys: Iterable[bytes]) -> list[dict[str, Any]]:
    """Sorts keys by their group. A key is a block's hash, and then its group in four bytes."""
    by_group: dict[bytes, list[bytes]] = {}
    for key in keys:
        by_group.setdefault(key[-4:], []).append(key)
    return [{"group": int.from_bytes(group, "big"), "hashes": hashes} for group, hashes in by_group.items()]
