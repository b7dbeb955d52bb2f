"""Fits the step-time presets, and writes recorder/sim/timing/fitted.json. See docs/reference/timing.md."""

from __future__ import annotations

import argparse
import copy
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from kernels import Tables
from scipy.optimize import least_squares
from score import score, score_run
from servers import SYSTEMS, Json, Rows, Setup, read_rows, simulate, typical_steps, write_checkpoints

ROOT = Path(__file__).resolve().parents[2]
FITTED = ROOT / "recorder/sim/timing/fitted.json"
CREDIT = (
    "Fitted by internal/fitpresets to the kernel times and serving results in NVIDIA's aiconfigurator-core 0.12.0"
    " (Apache-2.0), and to two runs by the CASYS Lab at KAIST (casys-kaist/LLMServingSim, commit 5daddb2, MIT)."
)
# A GPU without tables takes its kernels after the first, and its link after the second.
AFTER = {
    "rtx4090": ("l40s", "l40s"),
    "a10g": ("a100", "l40s"),
    "a100-40gb": ("a100", "a100"),
    "h100-pcie": ("h100", "rtxpro6000"),
    "l4": ("l40s", "l40s"),
    "mi300x": ("h100", "h100"),
    "rtx3090": ("a100", "l40s"),
    "rtx5090": ("rtxpro6000", "rtxpro6000"),
}
# What the servers' rows fit, for all GPUs at once, and the value that each is held towards.
PRIORS = {
    "weights": 1.0,
    "compute": 1.0,
    "kv_read": 1.0,
    "step_s": 5e-4,
    "seq_s": 5e-6,
    "sublayer_us": 4.0,
    "passes": 8.0,
    "nvlink": 1.0,
    "mxfp4_experts": 1.0,  # the one format whose servers are far from what its table predicts
}


class Timer:
    """Times typical steps with the simulator's formulas: see main.go."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.process = subprocess.Popen(
            [scratch / "fitpresets"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.gpus: Json = self.answer()

    def answer(self, question: object = None) -> Any:
        assert self.process.stdin and self.process.stdout
        if question is not None:
            print(json.dumps(question), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def load(self, running: dict[Setup, int]) -> dict[Setup, str]:
        """Takes the setups, with how many requests each has room for, and returns their kinds of model."""
        steps = {s: typical_steps(s, count) for s, count in running.items()}
        self.shares = np.array([shares for _, shares in steps.values()])
        cases = [
            {"folder": str(s.folder(self.scratch)), "gpu": s.gpu, "gpus": s.gpus, "steps": steps[s][0]} for s in steps
        ]
        return dict(zip(running, self.answer(cases)))

    def tpot(self, presets: Json) -> Any:
        return (np.reshape(self.answer(presets), self.shares.shape) * self.shares).sum(axis=1)


def say(*words: object) -> None:
    print(*words, file=sys.stderr, flush=True)


def install(presets: Json, scratch: Path) -> None:
    """Writes the presets to three figures, one GPU a line, and builds kvreel with them."""
    rounded = json.loads(json.dumps(presets), parse_float=lambda text: float(f"{float(text):.3g}"))
    lines = [f'"{name}":' + json.dumps(rounded[name], separators=(",", ":")) for name in sorted(rounded)]
    FITTED.write_text(f'{{"credit":"{CREDIT}","gpus":{{\n' + ",\n".join(lines) + "\n}}\n")
    subprocess.run(["go", "build", "-o", scratch, "./cmd/kvreel"], cwd=ROOT, check=True)


def fit_kernels(wheel: Path, gpus: Json) -> Json:
    kernels = {}
    for gpu, system in SYSTEMS.items():
        tables = Tables(wheel / "systems/data" / system, gpus[gpu])
        kernels[gpu] = tables.kernels()
        say(gpu, "median errors on the kernel tables:", tables.errors)
    return kernels


def presets_of(kernels: Json, values: dict[str, float]) -> Json:
    """Returns each measured GPU's kernels and factors, with those values of PRIORS."""
    factors = {name: values[name] for name in ("weights", "compute", "kv_read", "step_s", "seq_s")}
    factors.update(attention=values["compute"], host_s=1e-3)
    presets = {}
    for gpu, own in kernels.items():
        link = 1.0 if gpu in ("l40s", "rtxpro6000") else values["nvlink"]  # no measured server used PCIe
        mxfp4 = {name: value * values["mxfp4_experts"] for name, value in own["experts"]["mxfp4"].items()}
        own = {**own, "experts": {**own["experts"], "mxfp4": mxfp4}}
        small = {name: values[name] for name in ("sublayer_us", "passes")}
        presets[gpu] = {"kernels": {**own, **small}, "factors": {**factors, "link": link}}
    return presets


def simulate_all(scratch: Path, setups: list[Setup]) -> dict[Setup, Json]:
    say(f"simulating {len(setups)} setups")
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(setups, pool.map(lambda s: simulate(scratch, s), setups)))


class Serving:
    """The rows that may be fitted. Each is simulated once, and its TPOT then scales as its typical steps' time does."""

    def __init__(self, rows: Rows, kernels: Json, simulated: dict[Setup, Json], scratch: Path) -> None:
        self.setups = [s for s, result in simulated.items() if "error" not in result]
        assert not any(s.held_out for s in self.setups)
        self.kernels, self.timer = kernels, Timer(scratch)
        # By Little's law, this many requests were decoding at once.
        decoding = {s: simulated[s]["generated_tokens_per_s"] * simulated[s]["tpot_s"]["mean"] for s in self.setups}
        self.timer.load({s: max(1, round(count)) for s, count in decoding.items()})
        self.scale = np.array([simulated[s]["tpot_s"]["mean"] for s in self.setups]) / self.timer.tpot(
            presets_of(kernels, PRIORS)
        )
        self.measured = np.array([np.median([tpot for _, tpot in rows.measured[s]]) for s in self.setups])
        self.groups = np.array([f"{s.model} {s.precision or 'bf16'} on {s.gpu}" for s in self.setups])

    def errors(self, values: dict[str, float]) -> Any:
        return np.log(self.scale * self.timer.tpot(presets_of(self.kernels, values)) / self.measured)

    def fit(self, chosen: Any) -> dict[str, float]:
        """Each model and GPU counts alike, however many rows it has, unless it has very few."""
        weights = np.array([1 / max(np.sum(self.groups == group), 30) for group in self.groups]) * chosen

        def values(x: Any) -> dict[str, float]:
            return {name: float(prior * np.exp(shift)) for (name, prior), shift in zip(PRIORS.items(), x)}

        def residuals(x: Any) -> Any:
            errors = self.errors(values(x))
            # Cauchy's loss, since some servers seem to have had settings that their rows do not give.
            softened = np.sign(errors) * 0.1 * np.sqrt(np.log1p((errors / 0.1) ** 2))
            firmness = np.array([0.3 if prior == 1 else 0.08 for prior in PRIORS.values()])
            return np.concatenate([softened * np.sqrt(weights), firmness * x])

        return values(least_squares(residuals, np.zeros(len(PRIORS)), ftol=1e-3).x)

    def cross_validate(self) -> None:
        """Prints the error on each model when it is left out of the fit, on every GPU."""
        models, errors = np.array([s.model for s in self.setups]), np.zeros(len(self.setups))
        for model in sorted(set(models)):
            errors = np.where(models == model, np.expm1(self.errors(self.fit(models != model))), errors)
        for group in sorted(set(self.groups)):
            own = errors[self.groups == group]
            say(f"left out: {group}: {len(own)} setups, median {np.median(abs(own)):.0%}, bias {np.median(own):+.0%}")
        say(f"left out, all: median error {np.median(abs(errors)):.1%}")


def take_after(presets: Json, gpu: str) -> None:
    like, link = AFTER[gpu]
    presets[gpu] = {"after": like, **copy.deepcopy(presets[like])}
    presets[gpu]["kernels"]["all_reduce"] = presets[link]["kernels"]["all_reduce"]
    presets[gpu]["factors"]["link"] = presets[link]["factors"]["link"]


def fit_run(presets: Json, gpu: str, run: Path, scratch: Path) -> None:
    """Gives an RTX card the factors of its own run, which has one GPU and so says nothing of the link."""
    command = [str(scratch / "kvreel"), "calibrate", str(run), "-o", str(scratch / "timing.json"), "--json"]
    factors = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["timing"]["factors"]
    presets[gpu]["factors"] = {**factors, "link": 1.0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="the unzipped wheel's aiconfigurator_core folder")
    parser.add_argument("runs", type=Path, help="the folder that holds the two RTX runs, as fixtures")
    parser.add_argument("scratch", type=Path, help="a folder for programs and model configs")
    parser.add_argument(
        "--no-score", action="store_true", help="leave the held-out rows unseen, while a formula is tried"
    )
    args = parser.parse_args()
    scratch, runs = (
        args.scratch.resolve(),
        {gpu: args.runs / f"{gpu}-llama-3.1-8b" for gpu in ("rtx4090", "rtxpro6000")},
    )
    scratch.mkdir(exist_ok=True)
    write_checkpoints(args.wheel, scratch)
    subprocess.run(["go", "build", "-o", scratch, "./internal/fitpresets"], cwd=ROOT, check=True)

    rows, timer = read_rows(args.wheel), Timer(scratch)
    kernels = fit_kernels(args.wheel, timer.gpus)
    install(presets_of(kernels, PRIORS), scratch)
    serving = Serving(rows, kernels, simulate_all(scratch, [s for s in rows.measured if not s.held_out]), scratch)
    serving.cross_validate()
    values = serving.fit(np.ones(len(serving.setups)))
    say("fitted to servers:", values)

    presets = presets_of(kernels, values)
    take_after(presets, "rtx4090")
    install(presets, scratch)
    for gpu, run in runs.items():
        fit_run(presets, gpu, run, scratch)
    for gpu in AFTER.keys() - presets.keys():
        take_after(presets, gpu)
    install(presets, scratch)
    if args.no_score:
        return

    simulated = simulate_all(scratch, list(rows.measured))
    errors = score(rows, simulated, timer.load(dict.fromkeys(simulated, 1)))
    errors.update({gpu: score_run(scratch, run) for gpu, run in runs.items()})
    for gpu, by_kind in errors.items():
        presets[gpu]["errors"] = by_kind
    install(presets, scratch)


if __name__ == "__main__":
    main()
