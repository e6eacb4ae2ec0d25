// Writes GGUF files from the format's description, with no help from the reader or from ggml.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace posenc::testing {

// An int is stored as a u32 and a double as an f32, as llama.cpp wants them. Absent{} takes a key away.
struct Absent {};
using GgufValue = std::variant<bool, int, double, std::string, std::vector<int>, Absent>;
using GgufKeys = std::map<std::string, GgufValue>;

struct GgufTensor {
  std::string name;
  std::vector<float> values;
  std::vector<std::int64_t> shape{};  // If empty, a vector.
  std::uint32_t type = 0;             // f32
};

namespace gguf_bytes {

inline constexpr std::uint32_t u32_type = 4;
inline constexpr std::uint32_t i32_type = 5;
inline constexpr std::uint32_t f32_type = 6;
inline constexpr std::uint32_t bool_type = 7;
inline constexpr std::uint32_t text_type = 8;
inline constexpr std::uint32_t list_type = 9;
inline constexpr std::uint32_t u64_type = 10;

template <class Number>
std::string raw(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}
inline std::string u32(std::uint32_t number) { return raw(number); }
inline std::string u64(std::uint64_t number) { return raw(number); }
inline std::string text(const std::string& letters) { return u64(letters.size()) + letters; }
inline std::string header(std::uint64_t tensors, std::uint64_t keys) {
  return "GGUF" + u32(3) + u64(tensors) + u64(keys);
}

struct TypedValue {
  std::string operator()(bool value) const { return u32(bool_type) + raw(value); }
  std::string operator()(int value) const { return u32(u32_type) + raw(value); }
  std::string operator()(double value) const { return u32(f32_type) + raw(static_cast<float>(value)); }
  std::string operator()(const std::string& value) const { return u32(text_type) + text(value); }
  std::string operator()(Absent /*nothing*/) const { return {}; }
  std::string operator()(const std::vector<int>& list) const {
    std::string bytes = u32(list_type) + u32(i32_type) + u64(list.size());
    for (const int item : list) bytes += raw(item);
    return bytes;
  }
};

inline std::string file(GgufKeys keys, const std::vector<GgufTensor>& tensors) {
  const auto padded = [](std::string bytes) { return bytes.append((32 - bytes.size() % 32) % 32, '\0'); };
  std::erase_if(keys, [](const auto& entry) { return std::holds_alternative<Absent>(entry.second); });
  std::string bytes = header(tensors.size(), keys.size());
  for (const auto& [key, value] : keys) bytes += text(key) + std::visit(TypedValue{}, value);
  std::string data;
  for (const GgufTensor& tensor : tensors) {
    const std::vector shape =
        tensor.shape.empty() ? std::vector<std::int64_t>{std::ssize(tensor.values)} : tensor.shape;
    bytes += text(tensor.name) + u32(static_cast<std::uint32_t>(shape.size()));
    for (const std::int64_t length : shape) bytes += raw(length);
    bytes += u32(tensor.type) + u64(data.size());
    data += padded({reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float)});
  }
  return padded(bytes) + data;
}

}  // namespace gguf_bytes
}  // namespace posenc::testing
