// Two views of any geometry in one buffer. A call must be refused exactly when a count of the bytes says so, and then
// change nothing; otherwise each head must get what it would get alone, and no other byte may change.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstring>
#include <posenc/posenc.hpp>
#include <vector>

#include "require.hpp"

namespace {

using Bytes = std::vector<unsigned char>;

template <class T>
struct Part {
  static constexpr std::int64_t size = sizeof(T);
  std::int64_t start;  // In bytes, so at any alignment.
  posenc::Shape shape;

  Part(FuzzedDataProvider& input, std::int64_t tokens)
      : start(input.ConsumeIntegralInRange(0, 3000)),
        shape{tokens, input.ConsumeIntegralInRange(1, 5), input.ConsumeIntegralInRange(1, 140),
              input.ConsumeIntegralInRange(0, 800), input.ConsumeIntegralInRange(0, 800)} {}

  [[nodiscard]] std::int64_t count() const { return shape.tokens * shape.heads; }
  [[nodiscard]] std::size_t head_size() const { return static_cast<std::size_t>(shape.dim * size); }
  [[nodiscard]] std::size_t at(std::int64_t index) const {
    return static_cast<std::size_t>(
        start + (index / shape.heads * shape.token_stride + index % shape.heads * shape.head_stride) * size);
  }
  [[nodiscard]] std::size_t end() const { return at(count() - 1) + head_size(); }
  posenc::Heads<T> view(Bytes& bytes) const { return {reinterpret_cast<T*>(bytes.data() + start), shape}; }

  // False if a byte was already taken.
  bool claim(std::vector<bool>& taken) const {
    for (std::int64_t head = 0; head < count(); ++head) {
      for (std::size_t byte = at(head); byte < at(head) + head_size(); ++byte) {
        if (taken[byte]) return false;
        taken[byte] = true;
      }
    }
    return true;
  }

  void turn_each_alone(const posenc::Rope& rope, std::int64_t first, Bytes& bytes) const {
    std::vector<T> alone(static_cast<std::size_t>(shape.dim));
    for (std::int64_t head = 0; head < count(); ++head) {
      std::memcpy(static_cast<void*>(alone.data()), &bytes[at(head)], head_size());
      require(
          rope.apply(posenc::Range{first + head / shape.heads, 1}, posenc::Heads<T>(alone.data(), {1, 1, shape.dim}))
              .ok());
      std::memcpy(&bytes[at(head)], alone.data(), head_size());
    }
  }
};

template <class Q, class K>
void turn_two_views(FuzzedDataProvider& input) {
  const posenc::Layout layout{input.ConsumeBool() ? posenc::Pairing::half : posenc::Pairing::interleaved,
                              input.ConsumeBool() ? posenc::Placement::front : posenc::Placement::back};
  const posenc::Rope rope =
      posenc::Rope::create({.dim = 2 * input.ConsumeIntegralInRange<std::int64_t>(1, 66), .layout = layout}).value();
  const posenc::Range positions{input.ConsumeIntegral<std::int16_t>(), input.ConsumeIntegralInRange(1, 5)};
  const Part<Q> q(input, positions.count);
  const Part<K> k(input, positions.count);

  Bytes bytes(std::max(q.end(), k.end()));  // No longer than the views, so that ASan sees an overrun.
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<unsigned char>(0x30 + i % 13);  // No NaNs.
  std::vector<bool> taken(bytes.size());
  const bool valid = q.shape.dim >= rope.dim() && k.shape.dim >= rope.dim() && q.claim(taken) && k.claim(taken);
  Bytes expected = bytes;
  if (valid) {
    q.turn_each_alone(rope, positions.first, expected);
    k.turn_each_alone(rope, positions.first, expected);
  }
  require(rope.apply(positions, q.view(bytes), k.view(bytes)).ok() == valid);
  require(bytes == expected);
}

// Sizes too great to allocate can still be checked and sliced, with no overflow.
void check_a_vast_view(FuzzedDataProvider& input) {
  const auto any = [&input] {
    const auto bits = input.ConsumeIntegral<std::int64_t>();
    return bits >> input.ConsumeIntegralInRange(0, 63);
  };
  float element = 0;
  const posenc::Heads<float> view(&element, {any(), any(), any(), any(), any()});
  const posenc::Status status = view.check();
  require(status.ok() == status.message().empty());
  if (status.ok()) require(view.slice_heads(0, view.heads() / 2).slice_tokens(0, view.tokens() / 2).check().ok());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({turn_two_views<float, float>, turn_two_views<float, posenc::Float16>,
                          turn_two_views<posenc::BFloat16, posenc::BFloat16>, check_a_vast_view})(input);
  return 0;
}
