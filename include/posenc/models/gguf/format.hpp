// The types of GGUF's values and tensors. Not public.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace posenc::detail::gguf {

// A file's text, made fit for a message.
inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 64;
  std::string shown;
  for (const char letter : text.substr(0, longest)) shown += letter >= ' ' && letter <= '~' ? letter : '?';
  return text.size() > longest ? shown + "..." : shown;
}

inline std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

// In the order of their numbers in a file.
enum class ValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, text, list, u64, i64, f64 };

// Bytes of one value; 0 for text and for a list.
constexpr std::size_t width_of(ValueType type) {
  constexpr std::array<std::uint8_t, 13> widths{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  return widths[static_cast<std::size_t>(type)];
}

template <class Number>
Number number_at(const char* bytes) {
  Number number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// Nothing unless it is a finite number. A bool counts as 0 or 1. Floats go by their bits, which -ffast-math leaves
// alone.
inline std::optional<double> decode_number(ValueType type, const char* bytes) {
  switch (type) {
    case ValueType::boolean:
      return *bytes != 0 ? 1 : 0;
    case ValueType::u8:
      return number_at<std::uint8_t>(bytes);
    case ValueType::i8:
      return number_at<std::int8_t>(bytes);
    case ValueType::u16:
      return number_at<std::uint16_t>(bytes);
    case ValueType::i16:
      return number_at<std::int16_t>(bytes);
    case ValueType::u32:
      return number_at<std::uint32_t>(bytes);
    case ValueType::i32:
      return number_at<std::int32_t>(bytes);
    case ValueType::u64:
      return static_cast<double>(number_at<std::uint64_t>(bytes));
    case ValueType::i64:
      return static_cast<double>(number_at<std::int64_t>(bytes));
    case ValueType::f32: {
      const volatile auto bits = number_at<std::uint32_t>(bytes);
      if ((bits >> 23 & 0xFF) == 0xFF) return std::nullopt;
      return std::bit_cast<float>(std::uint32_t{bits});
    }
    case ValueType::f64: {
      const volatile auto bits = number_at<std::uint64_t>(bytes);
      if ((bits >> 52 & 0x7FF) == 0x7FF) return std::nullopt;
      return std::bit_cast<double>(std::uint64_t{bits});
    }
    default:
      return std::nullopt;
  }
}

struct Value {
  ValueType type = ValueType::u8;  // Of the items, in a list.
  bool is_list = false;
  std::uint64_t count = 1;
  std::string bytes{};  // Empty for a list of texts or a long list, and cut for a long text: no setting is either.

  [[nodiscard]] std::optional<double> number(std::size_t index = 0) const {
    if ((index + 1) * width_of(type) > bytes.size()) return std::nullopt;
    return decode_number(type, bytes.data() + index * width_of(type));
  }
};

// A tensor is stored in blocks of `values` values and `bytes` bytes.
struct TensorType {
  std::uint32_t number = 0;
  std::string_view name{};
  std::uint64_t values = 0;
  std::uint64_t bytes = 0;
};

inline constexpr auto tensor_types = std::to_array<TensorType>({
    {0, "f32", 1, 4},         {1, "f16", 1, 2},         {2, "q4_0", 32, 18},      {3, "q4_1", 32, 20},
    {6, "q5_0", 32, 22},      {7, "q5_1", 32, 24},      {8, "q8_0", 32, 34},      {9, "q8_1", 32, 36},
    {10, "q2_K", 256, 84},    {11, "q3_K", 256, 110},   {12, "q4_K", 256, 144},   {13, "q5_K", 256, 176},
    {14, "q6_K", 256, 210},   {15, "q8_K", 256, 292},   {16, "iq2_xxs", 256, 66}, {17, "iq2_xs", 256, 74},
    {18, "iq3_xxs", 256, 98}, {19, "iq1_s", 256, 50},   {20, "iq4_nl", 32, 18},   {21, "iq3_s", 256, 110},
    {22, "iq2_s", 256, 82},   {23, "iq4_xs", 256, 136}, {24, "i8", 1, 1},         {25, "i16", 1, 2},
    {26, "i32", 1, 4},        {27, "i64", 1, 8},        {28, "f64", 1, 8},        {29, "iq1_m", 256, 56},
    {30, "bf16", 1, 2},       {34, "tq1_0", 256, 54},   {35, "tq2_0", 256, 66},   {39, "mxfp4", 32, 17},
    {40, "nvfp4", 64, 36},    {41, "q1_0", 128, 18},    {42, "q2_0", 64, 18},     {43, "f8_e4m3", 1, 1},
});

struct Tensor {
  std::uint32_t type_number = 0;
  std::array<std::int64_t, 4> shape{1, 1, 1, 1};  // The contiguous axis first.
  std::uint64_t start = 0;                        // In the file.

  [[nodiscard]] std::int64_t elements() const { return shape[0] * shape[1] * shape[2] * shape[3]; }

  // Null for a type of a newer ggml or of a fork. Such weights say nothing of positions, so they are no fault.
  [[nodiscard]] const TensorType* type() const {
    for (const TensorType& known : tensor_types) {
      if (known.number == type_number) return &known;
    }
    return nullptr;
  }

  // 0 if the type is not known.
  [[nodiscard]] std::uint64_t bytes() const {
    const TensorType* known = type();
    return known == nullptr ? 0 : static_cast<std::uint64_t>(elements()) / known->values * known->bytes;
  }
};

}  // namespace posenc::detail::gguf
