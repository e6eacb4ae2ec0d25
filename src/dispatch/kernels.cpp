// Every kernel, compiled once for each instruction set of posenc::dispatch. POSENC_TABLE names the result.
//
// The linker keeps one copy of each inline function, and might give this file's to a CPU that cannot run it. So the
// kernels are in an unnamed namespace, and are always optimised, which inlines all that they call.
#define POSENC_KERNELS

#include "posenc/detail/kernels/bodies.hpp"
#include "tables.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class... Keys>
constexpr KernelTable filled(const KernelTableOf<Keys...>& /*keys*/) {
  return {{&Body<Keys>::run}..., POSENC_TEXT_OF(POSENC_ISA)};
}

POSENC_END_KERNELS

// tables.hpp declares it extern.
constinit const KernelTable POSENC_TABLE = filled(KernelTable{});

#ifdef POSENC_TABLE_WITH_BF16
constinit const KernelTable POSENC_TABLE_WITH_BF16 = [] {
  KernelTable table = filled(KernelTable{});
  static_cast<KernelEntry<RotateKernel<BFloat16, BFloat16>>&>(table).run = &rotate_with_avx512_bf16;
  return table;
}();
#endif

}  // namespace posenc::detail
