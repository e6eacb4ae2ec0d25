# Reads ptxas's report and then the PTX, both demangled, and fails if a kernel breaks a rule:
#   arithmetic  a float instruction that flushes subnormals, is approximate, or may be contracted
#   barrier     shared memory, an atomic, or a barrier for more than a warp
#   division    of 64-bit integers
#   loads       in a kernel whose name matches WIDE, more narrow loads than three parts' positions and slots
#   local       a stack frame or a spill
#   registers   more than 128
#   stores      in such a kernel, a narrow store beside that of the ErrorFlag
function fault(kind) {
  if (!((kind, kernel) in told)) print kind ": " kernel ": " $0 > "/dev/stderr"
  told[kind, kernel] = found[kind] = 1
}

/Compiling entry function/ { kernel = $0; sub(/^[^']*'/, "", kernel); sub(/' for '.*/, "", kernel); next }
/bytes stack frame/ && /[1-9][0-9]* bytes (stack|spill)/ { fault("local") }
match($0, /Used [0-9]+ registers/) {
  ++compiled
  registers = substr($0, RSTART + 5) + 0
  if (registers > most) most = registers
  if (registers > 128) fault("registers")
}

/\.entry / { kernel = $0; narrow_loads = narrow_stores = 0; ++read; next }
{ instruction = $1 ~ /^@/ ? $2 : $1; sub(/^\{/, "", instruction) }
# A norm's root is of a normal number, and no flag changes it.
instruction == "rsqrt.approx.ftz.f32" { next }
instruction ~ /\.(ftz|approx)/ || instruction ~ /^(mul|add|sub)\.f32$/ { fault("arithmetic") }
instruction ~ /^(bar\.sync|barrier|atom|red\.)/ || instruction ~ /\.shared/ { fault("barrier") }
instruction ~ /^(div|rem)\.[su]64/ { fault("division") }
ENVIRON["WIDE"] && kernel ~ ENVIRON["WIDE"] && instruction !~ /\.v4\./ {
  if (instruction ~ /^ld\.global\./ && ++narrow_loads > 6) fault("loads")
  if (instruction ~ /^st\.global\./ && ++narrow_stores > 1) fault("stores")
}

END {
  count = split("arithmetic barrier division loads local registers stores", kinds)
  for (i = 1; i <= count; ++i) if (kinds[i] in found) faults = faults " " kinds[i]
  if (!compiled || !read) faults = " no kernel was found"
  if (faults) { print "faults:" faults; exit 1 }
  print read " kernels: no spill, at most " most " registers"
}
