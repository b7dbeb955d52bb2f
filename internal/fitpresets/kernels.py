"""Fits one GPU's `timing.Kernels` to the wheel's tables of kernel times.

Each formula here is one term of recorder/sim/timing/kernels.go, for a single kernel. Times are in microseconds.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

Json = dict[str, Any]

# The tables' types under each of Kernels' formats, and the bytes of a weight with its scales.
FORMATS = {
    "bf16": (["bfloat16"], 2),
    "fp8": (["fp8"], 1),
    "nvfp4": (["nvfp4"], 0.5625),
    "mxfp4": (["w4a16_mxfp4"], 0.53125),
    "weight_only": (["int4_wo"], 0.5625),
}
# Of several releases' tables, the nearest to these counts. All-reduces follow the measured servers' newest release.
KERNEL_RELEASE, LINK_RELEASE = 24, 19
# How evenly tokens spread over experts: `evenness` in kernels.go.
EVENNESS = 2


class Tables:
    """The tables of one machine, and the spec sheet that their times are multiples of."""

    def __init__(self, folder: Path, gpu: Json) -> None:
        self.folder, self.gpu = folder, gpu
        self.bytes_per_us = gpu["bandwidth_gb_s"] * 1e3
        self.flops_per_us = gpu["tflops"] * gpu["sustained"] * 1e6
        self.errors: dict[str, float] = {}  # the median error of each fit

    def read(self, op: str, name: str, where: str, release: int = KERNEL_RELEASE) -> Any:
        """Returns the matching rows of the nearest release that has any, or None."""
        paths = sorted(self.folder.glob(f"{op}/vllm/*/{name}_perf.parquet"))
        for path in sorted(paths, key=lambda p: abs(int(p.parent.name.split(".")[1]) - release)):
            table = pd.read_parquet(path)
            rows = table.assign(window_size=table.get("window_size", 0)).query(where + " and latency > 0")
            if len(rows):
                return rows.sample(min(len(rows), 4000), random_state=0)
        return None

    def fit(self, name: str, rows: Any, count: int, formula: Callable[..., Any]) -> list[float]:
        """Returns the positive parameters with the least relative error, discounting outliers."""
        measured = rows.latency.to_numpy() * 1e3
        best = least_squares(
            lambda x: np.log(np.asarray(formula(*np.exp(x))) / measured), np.zeros(count), loss="soft_l1", f_scale=0.1
        )
        self.errors[name] = round(float(np.median(np.abs(np.expm1(best.fun)))), 2)
        return [round(float(value), 4) for value in np.exp(best.x)]

    def dense(self, name: str) -> Json | None:
        types, size = FORMATS[name]
        # Block-scaled FP8 is left out: its times never fall below 50 us or so, as if timed without CUDA graphs.
        t = self.read(
            "gemm", "gemm", f"gemm_dtype in {types} and m <= 8192 and 512 <= n <= 32768 and 512 <= k <= 16384"
        )
        if t is None:
            return None
        read, math = t.n * t.k * size / self.bytes_per_us, 2.0 * t.m * t.n * t.k / self.flops_per_us
        return self.matmul("dense " + name, t, read, math, 2.0 * t.m * (t.n + t.k) / self.bytes_per_us)

    def matmul(self, name: str, rows: Any, read: Any, math: Any, moved: Any) -> Json:
        x = self.fit(name, rows, 4, lambda fixed, r, m, p: fixed + np.hypot(r * read, m * math) + p * moved)
        return dict(zip(["fixed_us", "read", "math", "passes"], x))

    def experts(self, name: str) -> Json | None:
        types, size = FORMATS[name]
        usual = "num_tokens <= 8192 and moe_ep_size == 1 and moe_tp_size <= 8 and num_experts >= 32"
        usual += " and distribution == 'power_law_1.01'"
        if name == "mxfp4":  # other models' rows time other kernels, up to three times as slow
            usual += " and kernel_source.str.contains('gptoss')"
        # The large FP8 mixtures are published with block scales.
        t = self.read("moe", "moe", usual + " and moe_dtype == 'fp8_block'") if name == "fp8" else None
        if t is None:
            t = self.read("moe", "moe", f"{usual} and moe_dtype in {types}")
        if t is None:
            return None
        share, params = t.topk / t.num_experts, 3.0 * t.hidden_size * t.inter_size * t.num_experts / t.moe_tp_size
        read = params * size * reached(share, t.num_tokens) / self.bytes_per_us
        math = 2 * params * share * t.num_tokens / self.flops_per_us
        moved = 2.0 * t.num_tokens * t.topk * t.hidden_size / self.bytes_per_us
        return self.matmul("experts " + name, t, read, math, moved)

    def attention(self) -> Json:
        usual = "num_heads <= 64 and num_key_value_heads <= 8 and head_dim <= 256 and window_size == 0"
        t = self.read("attention", "generation_attention", usual + " and step >= 255 and batch_size <= 512")
        fp8, numbers = t.kv_cache_dtype == "fp8", 2.0 * t.batch_size * t.step * t.head_dim
        read = numbers * t.num_key_value_heads * np.where(fp8, 1, 2) / self.bytes_per_us
        math = 2 * numbers * t.num_heads / self.flops_per_us
        x = self.fit("decode", t, 4, lambda fixed, r, r8, m: fixed + np.hypot(np.where(fp8, r8, r) * read, m * math))
        fitted = dict(zip(["attention_us", "kv_read", "fp8_kv_read", "decode"], x))
        if not fp8.any():
            fitted["fp8_kv_read"] = fitted["kv_read"]
        t = self.read("attention", "context_attention", usual + " and isl >= 1024 and batch_size * isl <= 16384")
        pairs = 2.0 * t.batch_size * t.isl * t.isl * t.num_heads * t.head_dim / self.flops_per_us
        fitted["prefill"] = self.fit("prefill", t, 2, lambda fixed, m: fixed + m * pairs)[1]
        return fitted

    def latent(self) -> Json:
        """The table times DeepSeek-V3's whole layer, so its projections are fitted too, and dropped."""
        t = self.read(
            "mla", "mla_generation_module", "num_heads >= 8 and batch_size <= 256 and gemm_type == 'bfloat16'"
        )
        if t is None:
            return {}
        tokens = 1.0 * t.batch_size * t.step
        read = tokens * 576 * np.where(t.kv_cache_dtype == "fp8", 1, 2) / self.bytes_per_us
        math = tokens * t.num_heads * 4 * 576 / self.flops_per_us
        x = self.fit(
            "latent",
            t,
            5,
            lambda r, m, fixed, head, seq: (
                np.hypot(r * read, m * math) + fixed + head * t.num_heads + seq * t.batch_size
            ),
        )
        return {"latent_read": x[0], "latent_decode": x[1]}

    def linear(self) -> Json:
        """Gated DeltaNet, whose state is in 32 bits."""
        t = self.read("linear_attention", "gdn", "phase == 'generation' and kernel_source.str.contains('delta')")
        if t is None:
            return {}
        read = 8.0 * t.batch_size * t.num_v_heads * t.head_k_dim * t.head_v_dim / self.bytes_per_us
        state = self.fit("state", t, 2, lambda fixed, r: fixed + r * read)[1]
        t = self.read("linear_attention", "gdn", "kernel_source.str.contains('chunk') and 512 <= num_tokens <= 16384")
        math = 4.0 * t.num_tokens * t.num_v_heads * t.head_k_dim * t.head_v_dim / self.flops_per_us
        return {"state_read": state, "scan": self.fit("scan", t, 2, lambda fixed, m: fixed + m * math)[1]}

    def all_reduce(self, gpus: int) -> Json:
        """Sizes are in 16-bit numbers, from one token's to a full step's."""
        where = f"num_gpus == {gpus} and backend.str.contains('graph') and 4096 <= message_size <= 2 ** 26"
        t = self.read("comm", "custom_allreduce", where, LINK_RELEASE)
        ring = 2 * (gpus - 1) / gpus * 2 * t.message_size / (self.gpu["link_gb_s"] * 1e3)
        x = self.fit(f"link {gpus}", t, 2, lambda a, b: a * self.gpu["link_latency_us"] + b * ring)
        return dict(zip(["latency", "transfer"], x))

    def kernels(self) -> Json:
        fitted = self.attention()
        # Without tables of their own, these go as plain attention does.
        fitted.update(latent_read=fitted["kv_read"], latent_decode=fitted["decode"])
        fitted.update(state_read=fitted["kv_read"], scan=fitted["prefill"])
        fitted.update(self.latent(), **self.linear())
        # A small cache stays in L2 while it is timed, which a whole model's does not.
        fitted.update({name: max(value, 1.0) for name, value in fitted.items() if name.endswith("_read")})
        fitted["all_reduce"] = [self.all_reduce(gpus) for gpus in (2, 4, 8)]
        for part, fit in (("dense", self.dense), ("experts", self.experts)):
            formats = {name: fit(name) for name in FORMATS}
            # A GPU with no kernel for a format unpacks the weights, and multiplies in 16 bits.
            fitted[part] = {name: own or formats["weight_only"] or formats["bf16"] for name, own in formats.items()}
        return fitted


def reached(share: Any, tokens: Any) -> Any:
    """The share of the experts that so many tokens reach: `reached` in kernels.go."""
    return 1 - (1 - share) / (1 + (tokens - 1) * share / EVENNESS) ** EVENNESS
