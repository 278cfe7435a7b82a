#!/usr/bin/env bash
# Install a wheel, or the requirement in $1, in a clean environment outside the checkout, and run the demo there.
set -euo pipefail
cd "$(dirname "$0")/.."
uv=$PWD/.venv/bin/uv
if (($# == 0)); then
  rm -rf build/dist
  make wheel
  set -- "$PWD"/build/dist/*.whl
fi
elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere"' EXIT
"$uv" venv --quiet --python .venv/bin/python "$elsewhere/env"
cd "$elsewhere"
"$uv" pip install --quiet --python env/bin/python "$1"
env/bin/python -c 'import importlib.util, sys; sys.exit(importlib.util.find_spec("torch") and "torch was installed")'
env/bin/headline-monitor demo --once | grep '(bart)'
