#!/usr/bin/env bash
# checked_nvcc.sh NVCC ARG... compiles, and then gives ptxas's report and the PTX to check_kernels.awk.
set -euo pipefail

kept=$(mktemp -d)
trap 'rm -rf "$kept"' EXIT
"$@" --keep --keep-dir "$kept" --resource-usage 2>"$kept/report" || { cat "$kept/report" >&2; exit 1; }
cat "$kept/report" "$kept"/*.ptx | c++filt | awk -f "$(dirname "$0")/check_kernels.awk"
