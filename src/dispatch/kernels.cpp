// Every kernel, compiled once for each instruction set of posenc::dispatch. POSENC_TABLE names the result.
//
// The linker keeps one copy of each inline function, and might give this file's to a CPU that cannot run it. So the
// kernels are in an unnamed namespace, and are always optimised, which inlines all that they call.
#undef POSENC_DISPATCH
#define POSENC_KERNELS

#include "posenc/detail/add_kernel.hpp"
#include "posenc/detail/alibi_kernel.hpp"
#include "posenc/detail/angle_kernel.hpp"
#include "posenc/detail/band_kernel.hpp"
#include "posenc/detail/copy_kernel.hpp"
#include "posenc/detail/interleave_kernel.hpp"
#include "posenc/detail/kernel_table.hpp"
#include "posenc/detail/mix_kernel.hpp"
#include "posenc/detail/rotate_kernel.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class Key>
constexpr KernelPointer<typename Key::Job> pointer_to = &Kernel<Key>::run;

template <class... Keys>
constexpr KernelTable filled(const KernelTableOf<Keys...>& /*keys*/) {
  return {{&pointer_to<Keys>}..., POSENC_TEXT_OF(POSENC_ISA)};
}

POSENC_END_KERNELS

// NOLINTNEXTLINE(readability-identifier-naming): the macro stands for a lower-case name.
extern constinit const KernelTable POSENC_TABLE = filled(KernelTable{});

}  // namespace posenc::detail
