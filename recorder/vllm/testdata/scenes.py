"""Plays short scenes on vLLM's real scheduler, each with its own cause of waiting or ending: scenes.py LAB NAME..."""

import itertools
import sys
from unittest import mock

sys.path.insert(0, sys.argv[1])

import nogpu_compat as compat  # noqa: E402
from nogpu_connector import NoGpuConnector  # noqa: E402
from rig import Rig  # noqa: E402
from vllm.config import KVTransferConfig, LoRAConfig, SpeculativeConfig  # noqa: E402
from vllm.lora.request import LoRARequest  # noqa: E402
from vllm.multimodal.inputs import MultiModalFeatureSpec, PlaceholderRange  # noqa: E402
from vllm.v1.outputs import DraftTokenIds, KVConnectorOutput  # noqa: E402
from vllm.v1.request import RequestStatus  # noqa: E402

SETTINGS = {
    "block_size": 4,
    "num_blocks": 200,
    "max_num_seqs": 8,
    "max_num_batched_tokens": 128,
    "max_model_len": 128,
    "enable_prefix_caching": True,
}
fresh_blocks = itertools.count(1)


class Stage(Rig):
    def __init__(self, adapt=None, **settings):
        super().__init__(SETTINGS | settings, adapt)
        stages.append(self)

    def make(self, name, prompt=8, output=3, blocks=None):
        blocks = blocks or [next(fresh_blocks) for _ in range(0, prompt, 4)]
        return self.request({"id": name, "input_length": prompt, "output_length": output, "hash_ids": blocks})

    def add(self, *args, **kwargs):
        self.scheduler.add_request(self.make(*args, **kwargs))

    def step(self, *args, received=None):
        scheduled = self.scheduler.schedule(*args)
        output = self.sample(scheduled)
        if received:
            output.kv_connector_output = KVConnectorOutput(finished_recving={received})
        self.scheduler.update_from_output(scheduled, output)

    def drain(self):
        for _ in range(100):
            if self.scheduler.get_num_unfinished_requests():
                self.step()


def short_drafts():
    """The scheduler gets from none to all of the drafts, as it does when a grammar trims them."""
    drafter = {"method": "ngram", "num_speculative_tokens": 3}
    stage = Stage(speculative_config=drafter, draft_acceptance_rate=0.5)
    request = stage.make("a", output=20)
    request.status = RequestStatus.WAITING_FOR_STRUCTURED_OUTPUT_GRAMMAR
    stage.scheduler.add_request(request)
    request.status = RequestStatus.WAITING
    for drafts in itertools.islice(itertools.cycle(range(4)), 20):
        if not request.is_finished():
            stage.step()
            stage.scheduler.update_draft_token_ids(DraftTokenIds(["a"], [[1] * drafts]))


def tier_reset():
    """The second request loads the first one's prompt. The third would too, but for the reset."""
    stage = Stage(kv_offload_chunks=16)
    for name in "abc":
        stage.add(name, prompt=9, blocks=[1, 2, 3])
        while stage.busy():
            stage.step()
        assert stage.scheduler.reset_prefix_cache(reset_connector=name == "b")


def tier_options():
    def adapt(config, _):
        config.kv_transfer_config.kv_connector_extra_config.update(eviction_policy="arc", offload_prompt_only=True)

    stage = Stage(adapt, kv_offload_chunks=16)
    stage.add("a")
    stage.drain()


def lora():
    def adapt(config, _):
        config.lora_config = LoRAConfig(max_loras=1)

    stage = Stage(adapt, max_num_seqs=2)
    for name, number, output in (("a", 1, 4), ("b", 2, 1)):
        request = stage.make(name, output=output)
        request.lora_request = LoRARequest(name, number, "/adapter")
        stage.scheduler.add_request(request)
    stage.step()
    stage.add("plain", output=2)  # it passes b, and then the running list is full
    stage.drain()


def encoder():
    stage = Stage()
    scheduler, cache = stage.scheduler, stage.scheduler.encoder_cache_manager
    scheduler.max_num_encoder_input_tokens = 8
    cache.cache_size = cache.num_free_slots = cache.num_freeable_slots = 64
    for name in "ab":
        request, place = stage.make(name, prompt=12, output=1), PlaceholderRange(offset=0, length=8)
        request.mm_features = [MultiModalFeatureSpec(data=None, modality="image", identifier=name, mm_position=place)]
        if not isinstance(getattr(type(request), "has_encoder_inputs", None), property):
            request.has_encoder_inputs, request.mm_positions, request.mm_hashes = True, [place], [name]
        scheduler.add_request(request)
    stage.drain()


def whole_prompt():
    stage = Stage(enable_chunked_prefill=False)
    stage.add("a", prompt=100, output=1)
    stage.add("b", prompt=100, output=1)
    stage.drain()


def stop_strings():
    """Plays a front end that is slow to abort. Each request generates " w1000 w1001" and so on."""

    def adapt(config, _):
        config.model_config.skip_tokenizer_init = False

    stage = Stage(adapt)
    for name, stop, output, abort_after in (
        ("prompt", "w1004", 99, 5),
        ("late", "w1004", 99, 60),
        ("across", "w1030 w1031 w1032", 99, 40),
        ("capped", "w1004", 7, 7),
        ("gone", "w1050", 99, 50),
    ):
        request, stage.generated = stage.make(name, output=output), itertools.count(1000)
        request.sampling_params.stop = [stop]
        stage.scheduler.add_request(request)
        for _ in range(abort_after):
            stage.step()
        stage.scheduler.finish_requests(name, RequestStatus.FINISHED_ABORTED)


def no_cache():
    Stage(lambda _, cache: cache.kv_cache_groups.clear(), enable_prefix_caching=False)


def pause():
    from vllm.v1.core.sched.interface import PauseState

    stage = Stage()
    stage.add("a", output=3)
    stage.step()
    stage.scheduler.set_pause_state(PauseState.PAUSED_NEW)
    stage.add("b", output=1)
    stage.step()
    stage.scheduler.set_pause_state(PauseState.PAUSED_ALL)
    stage.scheduler.reset_prefix_cache(reset_running_requests=True)
    stage.scheduler.set_pause_state(PauseState.UNPAUSED)
    stage.drain()


def throttle():
    stage = Stage(prefill_schedule_interval=4)
    stage.add("a", output=3)
    stage.step()
    stage.add("b", output=1)
    stage.step(True)
    stage.drain()


def mamba():
    stage = Stage(mamba_block_size=4, prefix_cache_retention_interval=None)
    stage.add("a", prompt=9, output=2, blocks=[-1, -2, -4])
    stage.add("b", prompt=9, output=1, blocks=[-1, -2, -3])
    stage.drain()


def mamba_off():
    def adapt(_, cache):
        cache.kv_cache_groups[0] = compat.group("layers.0", compat.layer(4))

    # As in a server, the scheduler's block size and that of its hashes are a common multiple of the groups'.
    stage = Stage(adapt, block_size=128, mamba_block_size=128, enable_prefix_caching=False)
    stage.block_size = 4
    stage.add("a", output=1)
    stage.drain()


def pipeline():
    def adapt(config, _):
        config.parallel_config.pipeline_parallel_size = 2

    stage = Stage(adapt, pp_microbatch_min_tokens=16)
    stage.add("a", prompt=16, output=1)
    stage.add("b", prompt=16, output=1)
    stage.drain()


def eagle():
    def adapt(config, _):
        # EAGLE itself would need a draft model. All that it changes for the scheduler beyond drafting is the hashes.
        config.speculative_config = SpeculativeConfig(method="ngram", num_speculative_tokens=2, prompt_lookup_max=2)
        config.num_hash_lookahead_tokens = 1

    stage = Stage(adapt)
    stage.add("a", prompt=8, output=5)
    stage.add("b", prompt=8, output=1)
    stage.drain()


def connect(config, _):
    """The connector loads half of a prompt of 20 tokens while its request waits."""
    config.scheduler_config.disable_hybrid_kv_cache_manager = True
    config.kv_transfer_config = KVTransferConfig(
        kv_connector="NoGpuConnector", kv_connector_module_path="nogpu_connector", kv_role="kv_both"
    )


def transfer():
    stage = Stage(connect)
    stage.add("a", prompt=20, output=2)
    for _ in range(20):
        stage.step()
    stage.step(received="a")
    stage.drain()


def load_limit():
    stage = Stage(connect, max_async_kv_loads_per_step=1)
    stage.add("a", prompt=20, output=1)
    stage.add("b", prompt=20, output=1)
    stage.step(received="a")
    stage.step(received="b")
    stage.drain()


def slow_lookup():
    with mock.patch.object(NoGpuConnector, "get_num_new_matched_tokens", side_effect=[(None, False), (0, False)]):
        stage = Stage(connect)
        stage.add("a", output=1)
        stage.drain()


def unknown():
    """A limit that the tap has never heard of, as a later release may have."""
    stage = Stage()
    stage.add("a", output=1)
    stage.scheduler._next_waiting_queue = lambda _: None
    stage.step()
    del stage.scheduler._next_waiting_queue
    stage.drain()


stages = []
for scene in sys.argv[2:]:
    globals()[scene]()
    stages.pop().scheduler.shutdown()
