"""Runs a case on a vLLM that the tap cannot follow: unfit.py renamed|failing LAB CASE."""

import json
import sys
import time

how, lab, case = sys.argv[1:]
sys.path.insert(0, lab)

import drive  # noqa: E402
from kvreel_tap.watch import Watch  # noqa: E402
from vllm.v1.core.sched.scheduler import Scheduler  # noqa: E402

if how == "renamed":
    free_request = Scheduler._free_request
    del Scheduler._free_request
run = drive.Run(json.loads(open(case).read()), log=False)  # noqa: SIM115
if how == "renamed":
    Scheduler._free_request = free_request
else:
    scheduled = Watch.scheduled
    Watch.scheduled = lambda _, output: output.renamed_field
    run.step(0)
    Watch.scheduled = scheduled
    while "get_new_blocks" not in vars(run.rig.scheduler.kv_cache_manager.block_pool):  # until the tap has tried again
        time.sleep(0.05)
assert run.finish(100_000)
try:
    raise MemoryError
except MemoryError:
    run.rig.scheduler.shutdown()  # as vLLM's engine core does when a step raises
