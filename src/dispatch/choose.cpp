// Chooses among the kernel tables of posenc::dispatch. It is compiled with no instruction-set flags of ours.
#include <cpuid.h>

#include <atomic>

#include "posenc/detail/kernel_table.hpp"

namespace posenc::detail {

extern const KernelTable sse2_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;

namespace {

// Older clangs' __builtin_cpu_supports does not know F16C.
bool has_f16c() noexcept {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

// The compiler's test also asks whether the operating system saves the wide registers; xsimd 8's does not.
const KernelTable& best_kernels() noexcept {
  __builtin_cpu_init();  // The first call may come from another static initialiser.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c()) return sse2_kernels;
  const bool avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? avx512_kernels : avx2_kernels;
}

// Threads that race to fill it all store the same value, so no call takes a lock.
constinit std::atomic<const KernelTable*> chosen{nullptr};

}  // namespace

const KernelTable& dispatched_kernels() noexcept {
  const KernelTable* table = chosen.load(std::memory_order_relaxed);
  if (table == nullptr) [[unlikely]] {
    table = &best_kernels();
    chosen.store(table, std::memory_order_relaxed);
  }
  return *table;
}

}  // namespace posenc::detail
