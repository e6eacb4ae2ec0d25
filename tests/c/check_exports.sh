#!/usr/bin/env bash
# check_exports.sh LIBRARY: a .so or a .dll must export the functions that abi.c holds, and nothing else.
set -euo pipefail

exported() {
  if [[ $1 == *.dll ]]; then
    x86_64-w64-mingw32-objdump -p "$1" | sed -n '/Ordinal\/Name Pointer\] Table/,/^$/p' | awk '/^\t\[/ {print $NF}'
  else
    nm --dynamic --defined-only --format=just-symbols "$1"
  fi
}

listed() { tr -d ' \n' <"$(dirname "$0")/abi.c" | grep -o 'FUNCTION(posenc_[a-z_]*' | cut -d '(' -f 2; }

diff <(listed | sort) <(exported "$1" | sort)
[[ $1 == *.dll ]] || diff <(echo libposenc_c.so.1) <(objdump -p "$1" | awk '$1 == "SONAME" {print $2}')
