# shellcheck shell=bash
# Sourced by serve.sh and python.sh, with the version in $1: sets $lab, $dir and an offline, loopback-only environment.
lab=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
dir=${KVREEL_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/kvreel/vllm}/$1
[ -f "$dir/installed" ] || { echo "$0: vLLM $1 is not installed; run $lab/install.sh $1" >&2; exit 1; }

mkdir -p "$dir/cache"
export PATH=$dir/env/bin:$PATH PYTHONPATH=$lab/shim${PYTHONPATH:+:$PYTHONPATH} PYTHONNOUSERSITE=1
export PYTHONDONTWRITEBYTECODE=1
export VLLM_NO_USAGE_STATS=1 DO_NOT_TRACK=1 HF_HUB_OFFLINE=1 TRANSFORMERS_OFFLINE=1
export VLLM_HOST_IP=127.0.0.1 VLLM_LOOPBACK_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo
export VLLM_CACHE_ROOT=$dir/cache VLLM_CONFIG_ROOT=$dir/cache XDG_CACHE_HOME=$dir/cache HF_HOME=$dir/cache/hf
export OMP_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false NOGPU_MODEL=$dir/model NOGPU_RUN=$$-$RANDOM
export KVREEL_TAP_NOTE="vLLM's real scheduler and KV cache manager, with a stand-in model and no GPU."
if [ "$1" = 0.10.2 ]; then
  export VLLM_USE_V1=1 VLLM_SLEEP_WHEN_IDLE=1 # or an idle --async-scheduling worker spins on a core
fi
