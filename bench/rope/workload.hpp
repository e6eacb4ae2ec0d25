// One benchmark case, in terms that posenc and each peer can be set up from.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace posenc::bench {

enum class Type : std::uint8_t { f32, f16, bf16 };
enum class Operation : std::uint8_t { apply, shift, mrope };

struct Case {
  std::string name{};
  Type type = Type::f32;
  bool interleaved = false;
  std::int64_t tokens = 0;  // 32 are scattered; any other count is consecutive.
  std::int64_t q_heads = 32;
  std::int64_t k_heads = 8;
  std::int64_t head_dim = 128;
  std::int64_t rotary_dim = 128;
  bool head_major = false;
  std::int64_t misalignment = 0;  // In elements, from a cache line.
  Operation operation = Operation::apply;
  std::int64_t first_position = 1000;

  [[nodiscard]] std::int64_t heads() const { return q_heads + k_heads; }
  [[nodiscard]] std::int64_t elements() const { return tokens * heads() * head_dim; }
  [[nodiscard]] std::int64_t token_stride() const { return head_major ? head_dim : heads() * head_dim; }
  [[nodiscard]] std::int64_t head_stride() const { return head_major ? tokens * head_dim : head_dim; }
};

inline constexpr double base = 10000;
inline constexpr int mrope_sections[3] = {16, 24, 24};

// Q and K lie in one buffer, so a peer turns both in a single call.
struct Workload {
  Case shape;
  void* data = nullptr;
  std::vector<std::int32_t> positions{};  // For M-RoPE, all times, then all rows, then all columns.
  // A table of [rows, rotary_dim / 2], in the data's type; no rows if a table cannot serve the case.
  std::int64_t rows = 0;
  void* cos = nullptr;
  void* sin = nullptr;
};

// Each does its set-up, and returns one in-place rotation; or nothing, if it is absent or cannot do the case.
std::function<void()> table_loop(const Workload& work);
std::function<void()> ggml_rope(const Workload& work);
std::function<void()> onnxruntime_rope(const Workload& work);
std::function<void()> apply_at_o2(const Workload& work);
std::function<void()> apply_dispatched(const Workload& work);
std::function<void()> apply_without_flags(const Workload& work);

// Version and instruction set, or "absent".
std::string describe_ggml();
std::string describe_onnxruntime();

}  // namespace posenc::bench
