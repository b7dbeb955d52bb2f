#!/usr/bin/env bash
# Installs each VERSION of vLLM on CPU-only torch, enough for its server and scheduler. smollm2 is the real model, router
# is vllm-router and otel is for --otlp-traces-endpoint; each comes with 0.35.0, whose Python runs it. The default is all of them.
# dynosim, a peer that only the benchmarks run, must be named.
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

# 270 MB, under the Apache 2.0 licence. The revision is fixed because tests rely on what the model says.
download_smollm2() {
  HF_HUB_DISABLE_TELEMETRY=1 "$root/0.35.0/env/bin/hf" download --quiet HuggingFaceTB/SmolLM2-135M-Instruct \
    config.json generation_config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json \
    --revision 12fd25f77366fa6b3b4b768ec3050bf629380bac --local-dir "$dir" >/dev/null
}

# In a folder of its own, so that the engine's environment stays as it is. That has the router's other dependencies.
download_router() {
  "$root/0.35.0/env/bin/python" -I -m pip install -q --root-user-action=ignore --no-deps --upgrade --target "$dir/packages" \
    vllm-router==0.1.17
}

# Also apart, because every server that finds these on its path takes longer to start.
download_otel() {
  "$root/0.35.0/env/bin/python" -I -m pip install -q --root-user-action=ignore --no-deps --upgrade --target "$dir/packages" \
    opentelemetry-{sdk,proto,exporter-otlp-proto-{common,grpc,http}}==1.46.2 grpcio==1.86.1 googleapis-common-protos==1.76.0 \
    opentelemetry-{semantic-conventions,exporter-http-transport,exporter-otlp-common}==0.67b2
}

download_dynosim() {
  "$root/0.35.0/env/bin/python" -I -m pip install -q --root-user-action=ignore --no-deps --upgrade --target "$dir/packages" \
    ai-dynamo-runtime==1.6.1 ai-dynamo==1.6.1
}

[ $# -gt 0 ] || set -- 0.10.2 0.35.0 smollm2 router otel
versions=() extras=()
for name; do
  case $name in
    0.10.2 | 0.35.0) versions+=("$name") ;;
    smollm2 | router | otel | dynosim) versions+=(0.35.0) extras+=("$name") ;;
    *) echo "usage: $0 [0.10.2] [0.35.0] [smollm2] [router] [otel] [dynosim]" >&2; exit 2 ;;
  esac
done
for version in "${versions[@]}"; do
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

for name in "${extras[@]}"; do
  dir=$root/$name recipe=$(declare -f "download_$name" | sha256sum)
  mkdir -p "$dir"
  exec 9>"$dir/lock"
  flock 9
  [ "$(cat "$dir/installed" 2>/dev/null)" != "$recipe" ] || continue
  echo "Downloading $name to $dir" >&2
  "download_$name"
  echo "$recipe" >"$dir/installed"
done
