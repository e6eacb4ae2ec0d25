# Reads ptxas's report and then the PTX, both demangled, and fails if a kernel breaks a rule:
#   arithmetic   a float instruction that flushes subnormals, is approximate, or may be contracted
#   cooperation  shared memory, a shuffle, a barrier or an atomic
#   loads        in a wide kernel, a load of values that is narrower than its vector
#   local        a stack frame or a spill
#   registers    more than 96
#   stores       as loads
BEGIN { split("4 2 2 1 1", bytes_of_format) }

function fault(kind) {
  if (!((kind, kernel) in told)) print kind ": " kernel ": " $0 > "/dev/stderr"
  told[kind, kernel] = found[kind] = 1
}

# Sets the least bytes of a load and of a store, from the formats in the kernel's name. The wider of two takes 16.
function expect_widths(rest, source, destination, wider) {
  load_bytes = store_bytes = 0
  if (kernel !~ /Access\)[12]/) return
  match(kernel, /Format\)[0-9]/)
  source = bytes_of_format[substr(kernel, RSTART + 7, 1) + 1]
  rest = substr(kernel, RSTART + RLENGTH)
  match(rest, /Format\)[0-9]/)
  destination = bytes_of_format[substr(rest, RSTART + 7, 1) + 1]
  wider = source > destination ? source : destination
  load_bytes = 16 * source / wider
  store_bytes = 16 * destination / wider
}

function width(instruction, bits) {
  match(instruction, /[0-9]+$/)
  bits = substr(instruction, RSTART)
  return bits / 8 * (instruction ~ /\.v4\./ ? 4 : instruction ~ /\.v2\./ ? 2 : 1)
}

/Compiling entry function/ { kernel = $0; sub(/^[^']*'/, "", kernel); sub(/' for '.*/, "", kernel); next }
/bytes stack frame/ && $1 + $5 + $9 > 0 { fault("local") }
/Used [0-9]+ registers/ {
  ++compiled
  if ($5 > most) most = $5
  if ($5 > 96) fault("registers")
}

/\.entry / { kernel = $0; expect_widths(); ++read; next }
{ instruction = $1 ~ /^@/ ? $2 : $1; sub(/^\{/, "", instruction) }
# Before sm_89, CUDA rounds to fp8 by way of a double. A subnormal float that is flushed there gives the same zero.
instruction == "cvt.ftz.f64.f32" { next }
instruction ~ /\.(ftz|approx)/ || instruction ~ /^(mul|add|sub)\.f32$/ { fault("arithmetic") }
instruction ~ /^(shfl|bar|barrier|atom|red)\./ || instruction ~ /\.shared/ { fault("cooperation") }
# Positions, slots, scales and rates are read-only loads, and the error flag is one 64-bit store.
instruction ~ /^ld\.global\./ && instruction !~ /\.nc\./ && width(instruction) < load_bytes { fault("loads") }
instruction ~ /^st\.global\./ && instruction !~ /global\.[ub]64$/ && width(instruction) < store_bytes { fault("stores") }

END {
  count = split("arithmetic cooperation loads local registers stores", kinds)
  for (i = 1; i <= count; ++i) if (kinds[i] in found) faults = faults " " kinds[i]
  if (!compiled || !read) faults = " no kernel was found"
  if (faults) { print "faults:" faults; exit 1 }
  print read " kernels: no spill, full-width accesses, at most " most " registers"
}
