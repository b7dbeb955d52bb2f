#!/usr/bin/env bash
# The real vllm-router on 127.0.0.1:$PORT, with its metrics on 127.0.0.1:$METRICS_PORT. Its flags follow:
#   router.sh --policy round_robin --worker-urls http://127.0.0.1:18731 http://127.0.0.1:18732
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: [PORT=18730] [METRICS_PORT=18729] $0 [vllm-router flags]" >&2; exit 2; }
# shellcheck source=env.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/env.sh" 0.35.0
[ -f "$dir/../router/installed" ] || { echo "$0: the router is not installed; run $lab/install.sh router" >&2; exit 1; }

export PYTHONPATH=$dir/../router/packages
exec python -m vllm_router.launch_router --host 127.0.0.1 --port "${PORT:-18730}" \
  --prometheus-host 127.0.0.1 --prometheus-port "${METRICS_PORT:-18729}" --worker-startup-check-interval 1 "$@"
