// A RoPE kernel that can be given any fault. It is written from the formulas, and shares no code with posenc.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace posenc::testing {

// Each is its count of significant bits.
enum class Type : std::uint8_t { bf16 = 8, f16 = 11, f32 = 24, f64 = 53 };

double round_to(Type type, double value);

enum class Method : std::uint8_t {
  none,
  linear,
  ntk,
  dynamic_ntk,
  yarn,
  dynamic_yarn,
  llama3,
  long_rope,
  proportional
};

// What a config.json would say.
struct Settings {
  int dim = 128;
  double base = 10000;
  Method method = Method::none;
  double factor = 4;
  std::int64_t trained_length = 4096;
  bool truncate = true;
  bool ramp_in_turns = false;
  bool interleaved = false;
  int head_dim = dim;
  int start = 0;                             // The first rotated channel.
  std::vector<std::int64_t> axis_of_pair{};  // Empty for one axis.

  [[nodiscard]] double long_rope_divisor(int pair, bool is_long) const;
  [[nodiscard]] std::vector<double> frequencies(std::int64_t length, Type type = Type::f64) const;
  [[nodiscard]] double magnitude(std::int64_t length) const;
};

struct Kernel {
  Settings settings{};
  std::int64_t length = 0;  // 0 takes it from each call.

  Type values = Type::f32;  // Of the inputs, each product and the sum.
  Type tables = values;
  Type arithmetic = Type::f32;  // Of the frequencies' formula and of the angle.
  Type positions = arithmetic;
  Type frequencies = arithmetic;
  Type angles = arithmetic;

  double gain = 1;
  double sign = 1;
  double speed = 1;  // On every frequency.
  std::array<double, 4> offsets{};

  void rotate(std::span<const std::int64_t> coordinates, float* x, std::int64_t tokens, std::int64_t heads) const;

  template <class View>
  void operator()(std::span<const std::int64_t> coordinates, const View& x) const {
    rotate(coordinates, x.data(), x.tokens(), x.heads());
  }
};

}  // namespace posenc::testing
