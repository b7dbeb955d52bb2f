#!/usr/bin/env bash
# `vllm serve` of SmolLM2-135M-Instruct on the CPU, on 127.0.0.1:$PORT. vLLM's flags may follow.
set -euo pipefail
# shellcheck source=env.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/env.sh" 0.35.0
cd "$dir/.." # so that the model's name, in the API and in recordings, is just its folder's
[ -f smollm2/installed ] || { echo "$0: the model is not installed; run $lab/install.sh smollm2" >&2; exit 1; }

export KVREEL_TAP_NOTE="vLLM's real scheduler and KV cache manager, with a small real model on a CPU."
# The worker runs the model itself. The weightless architecture only keeps vLLM from importing its GPU kernels.
exec vllm serve smollm2 --host 127.0.0.1 --port "${PORT:-18731}" --enforce-eager --enable-prompt-tokens-details \
  --worker-cls nogpu_real_worker.RealWorker --hf-overrides '{"architectures": ["NoGpuForCausalLM"]}' \
  --block-size 16 --num-gpu-blocks-override 256 --max-model-len 2048 "$@"
