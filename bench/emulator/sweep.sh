#!/usr/bin/env bash
# Runs kernels on the emulator at every optimisation level, for every architecture.
# The arguments choose them, as for `workbench run`: `--suite all`, or tests/emu/kernels.
set -euo pipefail

workbench=$(dirname "$0")/../../build/workbench
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

status=0
for arch in sm_80 sm_86 sm_89 sm_90 sm_100 sm_103 sm_120 sm_121; do
  for level in 0 1 2 3; do
    echo "== $arch -O$level"
    "$workbench" run "$@" --device emu --arch "$arch" --toolchain "ptxas -O$level" \
      --results-dir "$results" >"$results/output" || status=1
    grep -E '^[A-Z_]+  |^  reason |^[0-9]+ kernels?:' "$results/output"
  done
done
exit "$status"
