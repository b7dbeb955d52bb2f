"""Compares simulations with the measured servers, and prints the table in docs/reference/timing.md."""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean, median

from servers import Json, Rows, Setup, sweep

Errors = list[tuple[Setup, float, float]]  # of TTFT and TPOT, as shares of the measured


def line(name: str, errors: Errors) -> str:
    ttft, tpot = [e[1] for e in errors], [e[2] for e in errors]
    cells = [f"{median(map(abs, each)):.0%} | {median(each):+.0%}" for each in (tpot, ttft)]
    return f"| {name} | {len(errors)} | {' | '.join(cells)} |".replace("| -", "| −")


def score(rows: Rows, simulated: dict[Setup, Json], kinds: dict[Setup, str]) -> dict[str, Json]:
    """Returns the error for each GPU and kind of model: of the held-out rows, if there are any."""
    errors: Errors = []
    for s, result in simulated.items():
        if "error" in result:
            print("refused:", s, len(rows.measured[s]), "rows:", result["error"].splitlines()[-1])
            continue
        for ttft, tpot in rows.measured[s]:
            errors.append((s, result["ttft_s"]["mean"] / ttft - 1, result["tpot_s"]["mean"] / tpot - 1))
    print(
        "data-parallel rows:",
        dict(Counter(f"held-out {s.model}" if s.held_out else "other" for s in rows.data_parallel)),
    )

    by_kind: dict[str, Json] = defaultdict(dict)
    for held_out in (False, True):
        chosen = [e for e in errors if e[0].held_out == held_out]
        models, alike = defaultdict(list), defaultdict(list)
        for e in chosen:
            s = e[0]
            models[f"{s.model}, {s.precision or 'bf16'} | {s.gpu.upper()}"].append(e)
            alike[s.gpu, kinds[s]].append(e)
        print(*(line(name, models[name]) for name in sorted(models)), sep="\n")
        print(line("**All held out** |" if held_out else "**All fitted** |", chosen))
        print(f"median TPOT error: {median(abs(e[2]) for e in chosen):.1%}")
        for (gpu, kind), own in sorted(alike.items()):
            by_kind[gpu][kind] = {
                "tpot": median(abs(e[2]) for e in own),
                "runs": len(own),
                "held_out": held_out,
                "most_gpus": max(e[0].gpus for e in own),
            }
    return by_kind


def score_run(scratch: Path, run: Path) -> Json:
    """Scores one of the RTX runs, whose model is Llama-3.1-8B."""
    with open(run / "request_metrics.csv", newline="") as file:
        requests = list(csv.DictReader(file))
    # Naming the hardware keeps sweep from fitting the run first.
    result = sweep(scratch, run, "--gpu", run.name.split("-")[0])
    errors = {
        name: result[name]["mean"] / mean(float(r[name]) for r in requests) - 1
        for name in ("ttft_s", "tpot_s", "e2e_s")
    }
    print(run.name, {name: f"{error:+.1%}" for name, error in errors.items()})
    return {"dense 16-bit models": {"tpot": abs(errors["tpot_s"]), "runs": 1, "held_out": False, "most_gpus": 1}}
