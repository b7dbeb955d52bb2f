"""The wheel's measurements of real servers, and how kvreel is run on each."""

from __future__ import annotations

import csv
import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The wheel's name for each GPU that has kernel tables.
SYSTEMS = {
    "a100": "a100_sxm",
    "b200": "b200_sxm",
    "b300": "b300_sxm",
    "h100": "h100_sxm",
    "h200": "h200_sxm",
    "l40s": "l40s",
    "rtxpro6000": "rtx_pro_6000_server",
}
# These are never fitted, and never used to choose a formula.
HELD_OUT = {
    "MiniMax-M2.5": ("h100", "h200"),
    "Qwen3-235B-A22B-FP8": ("h200",),
    "Kimi-K2.5": ("h200",),
    "gpt-oss-120b": ("h200", "b200"),
    "Llama-3.1-70B": ("h200", "b200"),
}
# A row names the base model and a precision. This is their config, and any quantisation that it lacks.
CHECKPOINTS = {
    ("Kimi-K2.5", "fp4"): ("nvidia--Kimi-K2.5-NVFP4", ""),
    ("Kimi-K2.5", "int4"): ("moonshotai--Kimi-K2.5", ""),
    ("Llama-3.1-70B", "fp4"): ("meta-llama--Meta-Llama-3.1-70B", "NVFP4"),
    ("Llama-3.1-70B", "fp8"): ("nvidia--Llama-3.1-70B-Instruct-FP8", ""),
    ("Llama-3.1-8B-Instruct-FP8", "fp8"): ("meta-llama--Meta-Llama-3.1-8B", "FP8"),
    ("MiniMax-M2.5", "fp4"): ("nvidia--MiniMax-M2.5-NVFP4", ""),
    ("MiniMax-M2.5", "fp8"): ("MiniMaxAI--MiniMax-M2.5", ""),
    ("Qwen3-235B-A22B-FP8", "fp8"): ("Qwen--Qwen3-235B-A22B-FP8", ""),
    ("Qwen3-32B", ""): ("Qwen--Qwen3-32B", ""),
    ("Qwen3-32B", "fp8"): ("Qwen--Qwen3-32B-FP8", ""),
    ("gpt-oss-120b", "fp4"): ("openai--gpt-oss-120b", ""),
}
# Each client sends this many requests, one after another.
ROUNDS = 5


@dataclass(frozen=True)
class Setup:
    """What was run. Several rows may have measured the same."""

    model: str
    precision: str
    gpu: str
    gpus: int
    prompt: int
    output: int
    clients: int

    @property
    def held_out(self) -> bool:
        return self.gpu in HELD_OUT.get(self.model, ())

    def folder(self, scratch: Path) -> Path:
        return scratch / f"{self.model}-{self.precision or 'bf16'}"


@dataclass
class Rows:
    """Mean TTFT and TPOT in seconds, by setup, and the setups of the rows that kvreel cannot run."""

    measured: dict[Setup, list[tuple[float, float]]] = field(default_factory=dict)
    data_parallel: list[Setup] = field(default_factory=list)


def read_rows(wheel: Path) -> Rows:
    rows, gpus = Rows(), {system: gpu for gpu, system in SYSTEMS.items()}
    with open(wheel / "systems/silicon_sample.csv", newline="") as file:
        for row in csv.DictReader(file):
            if (row["backend"], row["mode"]) != ("vllm", "agg"):
                continue
            tp, prompt, output, clients, dp, moe_tp, moe_ep = (
                int(float(row[name] or 1))
                for name in ("tp_size", "isl", "osl", "batch_size", "attention_dp_size", "moe_tp_size", "moe_ep_size")
            )
            setup = Setup(
                row["model_path"].split("/")[1], row["precision"], gpus[row["system"]], tp, prompt, output, clients
            )
            # Expert parallelism within one tensor-parallel group puts the same bytes on each GPU, so it is run as that.
            if dp > 1 or moe_tp * moe_ep > tp:
                rows.data_parallel.append(setup)
            else:
                times = float(row["silicon_ttft_ms"]) / 1e3, float(row["silicon_tpot_ms"]) / 1e3
                rows.measured.setdefault(setup, []).append(times)
    return rows


def write_checkpoints(wheel: Path, scratch: Path) -> None:
    for (model, precision), (name, algorithm) in CHECKPOINTS.items():
        folder = scratch / f"{model}-{precision or 'bf16'}"
        folder.mkdir(exist_ok=True)
        for file in ("config.json", "hf_quant_config.json"):
            if (source := wheel / "model_configs" / f"{name}_{file}").exists():
                (folder / file).write_bytes(source.read_bytes())
        if algorithm:  # as in NVIDIA's FP8 Llama 70B
            quantization = {"quant_algo": algorithm, "kv_cache_quant_algo": "FP8", "exclude_modules": ["lm_head"]}
            (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": quantization}))


def sweep(scratch: Path, *arguments: object) -> Json:
    """Returns the one row of a `kvreel sweep`, or its error."""
    done = subprocess.run([scratch / "kvreel", "sweep", "--json", *map(str, arguments)], capture_output=True, text=True)
    return {"error": done.stderr.strip()} if done.returncode else dict(json.loads(done.stdout)["rows"][0])


def simulate(scratch: Path, s: Setup) -> Json:
    """Runs a setup as a user would: every engine setting is left at its default."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv", dir=scratch) as trace:
        trace.write("arrived_at,num_prefill_tokens,num_decode_tokens\n")
        trace.write(f"0,{s.prompt},{s.output}\n" * (ROUNDS * s.clients))
        trace.flush()
        hardware = ("--model", s.folder(scratch) / "config.json", "--gpu", s.gpu, "--tensor-parallel-size", s.gpus)
        return sweep(scratch, trace.name, *hardware, "--max-concurrency", s.clients)


def typical_steps(s: Setup, running: int) -> tuple[list[list[Json]], list[float]]:
    """Returns a step that only decodes and one that also prefills, and each one's share of a request's steps."""
    budget = 16384 if s.gpu.startswith("b") else 8192
    decodes = {"requests": running, "tokens": 1, "end": s.prompt + s.output // 2}
    prompts = max(1, min(budget // s.prompt, running // 2))
    prefills = {"requests": prompts, "tokens": s.prompt, "end": s.prompt}
    share = min(1.0, max(running - prompts, 0) / prompts / s.output)
    return [[decodes], [decodes, prefills]], [1 - share, share]
