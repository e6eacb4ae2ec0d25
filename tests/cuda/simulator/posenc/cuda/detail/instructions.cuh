// Stands in for the library's file of this name. It is the only part of the kernel that the simulator replaces.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <string>

#include "posenc/cuda/detail/job.hpp"
#include "simulator.hpp"

#define POSENC_DEVICE inline
#define POSENC_DEVICE_UNROLL
#define POSENC_DEVICE_NO_UNROLL

namespace posenc::detail::gpu {

using simulator::from_f16;
using simulator::Math;
using simulator::shuffle_xor;
using simulator::wait_for_previous_kernel;

inline int architecture() noexcept { return simulator::machine.architecture; }

inline i64 join_words(u32 low, u32 high) noexcept { return i64{high} << 32 | low; }

inline u32 to_two_f16(float low, float high) noexcept { return simulator::to_f16(low) | simulator::to_f16(high) << 16; }

inline u32 to_two_bf16(float low, float high) noexcept {
  if (architecture() < 80) simulator::fault("no instruction rounds to bf16");
  return simulator::to_bf16(low) | simulator::to_bf16(high) << 16;
}

inline u32 to_two_fp8(Encoding encoding, float low, float high) noexcept {
  if (architecture() < 89) simulator::fault("no instruction rounds to fp8");
  return simulator::to_fp8(encoding == Encoding::e4m3, low) | simulator::to_fp8(encoding == Encoding::e4m3, high) << 8;
}

template <u32 bytes>
void load(const char* address, u32* words) noexcept {
  simulator::check_access(address, bytes, false);
  words[0] = 0;
  std::memcpy(words, address, bytes);
}

template <u32 bytes>
void store(char* address, const u32* words) noexcept {
  simulator::check_access(address, bytes, true);
  std::memcpy(address, words, bytes);
}

inline void sync_warp() noexcept { shuffle_xor(0, 0); }

inline void fail_assertion(const char* message, u32 token) noexcept {
  simulator::machine.assertion = "token " + std::to_string(token) + ": " + message;
}

}  // namespace posenc::detail::gpu
