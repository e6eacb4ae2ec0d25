#!/usr/bin/env bash
# check_unshared.sh OBJECT OBJECT: fails if two files without -m flags define the same per-step function.
set -euo pipefail

# Per-step functions are those with the instruction set in their name. A file that has none is an error.
per_step_functions() { nm --demangle "$1" | grep ' W .*sse2_[01]' | cut -d ' ' -f 3- | sort -u; }

first=$(per_step_functions "$1")
second=$(per_step_functions "$2")
if comm -12 <(echo "$first") <(echo "$second") | grep .; then exit 1; fi
