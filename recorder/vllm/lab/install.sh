#!/usr/bin/env bash
# Installs each VERSION of vLLM (default: all) on CPU-only torch, enough for its server and scheduler.
# Needs micromamba and linux-64. A finished install is kept; an interrupted or outdated one is made again.
set -euo pipefail
lab=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=${KVREEL_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/kvreel/vllm}

conda() { micromamba "$1" -y -q -p "$env" --override-channels -c conda-forge "${@:2}"; }

install_0.10.2() {
  conda create python=3.11 pip 'pytorch=2.8.0=cpu_generic*' transformers=4.56.2 tokenizers 'numpy<2.3' scipy pyyaml pillow \
    tqdm psutil protobuf aiohttp cloudpickle regex py-cpuinfo sentencepiece setproctitle watchfiles msgspec blake3 \
    cachetools cbor2 einops pybase64 python-json-logger partial-json-parser requests 'pydantic>=2.11.7,<2.12' diskcache \
    fastapi=0.116.1 uvicorn uvloop python-multipart filelock gguf lark=1.2.2 openai=1.100.2 openai-harmony \
    prometheus_client pyzmq tiktoken jinja2 jsonschema
  # vLLM goes in without its declared dependencies (CUDA among them). --no-deps still runs the solver; a URL does not.
  conda install "$(micromamba search --json --override-channels -c conda-forge vllm=0.10.2 | "$env/bin/python" -I -c '
import json, sys
builds = [p for p in json.load(sys.stdin)["result"]["pkgs"] if p["version"] == "0.10.2" and "py311" in p["build"]]
if not builds:
    sys.exit("conda-forge has no Python 3.11 build of vllm 0.10.2")
print(max(builds, key=lambda p: (p["build_number"], p["build"]))["url"])')"
  "$env/bin/python" -I -m pip install -q --root-user-action=ignore --no-deps prometheus-fastapi-instrumentator==7.1.0
}

# vLLM asks for torch 2.14.0, for its GPU kernels. The lab loads none, and 2.13.0 has a matching CPU torchvision.
install_0.35.0() {
  conda create python=3.12 pip 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*'
  "$env/bin/python" -I -m pip install -q --root-user-action=ignore --no-deps -r "$lab/requirements-0.35.0.txt"
}

[ $# -gt 0 ] || set -- 0.10.2 0.35.0
for version; do
  declare -F "install_$version" >/dev/null || { echo "usage: $0 [0.10.2] [0.35.0]" >&2; exit 2; }
done
for version; do
  dir=$root/$version env=$root/$version/env
  recipe=$({ declare -f "install_$version"; cat "$lab/requirements-$version.txt" 2>/dev/null || true; } | sha256sum)
  mkdir -p "$dir"
  exec 9>"$dir/lock"
  flock 9
  [ "$(cat "$dir/installed" 2>/dev/null)" != "$recipe" ] || continue
  command -v micromamba >/dev/null || { echo "$0: micromamba is not on PATH" >&2; exit 1; }
  echo "Installing vLLM $version in $dir (a few minutes)" >&2
  rm -rf "$dir/installed" "$env" "$dir/model"
  "install_$version"
  "$env/bin/python" -I "$lab/make_model.py" "$dir/model"
  test -x "$env/bin/vllm"
  echo "$recipe" >"$dir/installed" # last, so that it vouches for all the rest
done
