#!/usr/bin/env bash
# Runs the Python of one installed vLLM, with the no-GPU platform: python.sh VERSION drive.py X.case.json
set -euo pipefail
[ $# -ge 1 ] && [ "${1#-}" = "$1" ] || { echo "usage: $0 VERSION [python arguments]" >&2; exit 2; }
# shellcheck source=env.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/env.sh"
export VLLM_LOGGING_LEVEL=${VLLM_LOGGING_LEVEL:-ERROR}
exec python "${@:2}"
