// The graphs that llama.cpp builds for the same work. Each function returns nothing if ggml is absent.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace posenc::bench {

// Qwen3 8B.
inline constexpr std::int64_t query_heads = 32;
inline constexpr std::int64_t key_heads = 8;
inline constexpr std::int64_t head_dim = 128;
inline constexpr double rope_base = 1e6;
inline constexpr float norm_epsilon = 1e-6F;

struct StepMemory {
  std::int64_t tokens;
  float* queries;
  float* keys;
  float* weights;
  std::int32_t* positions;
  std::int64_t* slot_list;
  void* cache;  // q8_0.
  std::int64_t slot_count;
};

// rms_norm, mul and rope for Q and for K, in place, and then set_rows for K.
std::function<void()> ggml_step(const StepMemory& memory);

// A cast of a q8_0 cache to f32, rope, and a copy back.
std::function<void()> ggml_shift(void* cache, std::int32_t* deltas, std::int64_t tokens);

// Its version, or "absent".
std::string ggml_description();

}  // namespace posenc::bench
