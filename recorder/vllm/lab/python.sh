#!/usr/bin/env bash
# Runs the Python of one vLLM, with the no-GPU platform: python.sh VERSION drive.py X.case.json
# A release that install.sh does not know borrows the newest one's environment, and takes only a script.
set -euo pipefail
[ $# -ge 1 ] && [ "${1#-}" = "$1" ] || { echo "usage: $0 VERSION [python arguments]" >&2; exit 2; }
case $1 in
  0.10.2 | 0.35.0) ;;
  *) set -- 0.35.0 "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/as_release.py" "$@" ;;
esac
# shellcheck source=env.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/env.sh"
export VLLM_LOGGING_LEVEL=${VLLM_LOGGING_LEVEL:-ERROR}
exec python "${@:2}"
