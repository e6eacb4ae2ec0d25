// Chooses among the kernel tables of posenc::dispatch. It is compiled with no instruction-set flags of ours.
#include <cpuid.h>

#include <atomic>

#include "tables.hpp"

namespace posenc::detail {
namespace {

struct Cpuid {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

// For the features that older clangs' __builtin_cpu_supports does not know. All zero if the CPU lacks the leaf.
Cpuid cpuid(unsigned leaf, unsigned subleaf) noexcept {
  Cpuid result;
  __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

// Each test matches the flags in cmake/posencDispatch.cmake. The compiler's also asks whether the operating system
// saves the wide registers; xsimd 8's does not.
const KernelTable& best_kernels() noexcept {
  __builtin_cpu_init();  // The first call may come from another static initialiser.
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (cpuid(1, 0).ecx & bit_F16C) != 0;
  if (!avx2) return sse2_kernels;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
  if (!avx512) return avx2_kernels;
  const bool bf16 = cpuid(7, 0).eax >= 1 && (cpuid(7, 1).eax & bit_AVX512BF16) != 0;
  return bf16 ? avx512_bf16_kernels : avx512_kernels;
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
