#!/usr/bin/env bash
# The real `vllm serve` with no GPU, on 127.0.0.1:$PORT. Flags after VERSION override the defaults below.
set -euo pipefail
[ $# -ge 1 ] && [ "${1#-}" = "$1" ] || { echo "usage: [PORT=18731] $0 VERSION [vllm flags]" >&2; exit 2; }
# shellcheck source=env.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/env.sh"

flags=(--served-model-name tiny --host 127.0.0.1 --port "${PORT:-18731}" --enforce-eager --block-size 16
  --num-gpu-blocks-override 64 --max-model-len 512 --max-num-seqs 8 --max-num-batched-tokens 128)
[ "$1" != 0.10.2 ] || flags+=(--swap-space 0)
exec vllm serve "$dir/model" "${flags[@]}" "${@:2}"
