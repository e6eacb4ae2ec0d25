#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <span>

#include "posenc/core/element.hpp"
#include "posenc/core/positions.hpp"

namespace posenc {
namespace detail {

template <class Container>
concept ElementList = Element<ValueOf<Container>> && Contiguous<Container>;

}  // namespace detail

/// A borrowed span, vector or array of float, Float16 or BFloat16.
class NormWeights {
 public:
  /// None: every weight is 1.
  NormWeights() noexcept = default;

  template <detail::ElementList List>
  POSENC_ISA_TAG NormWeights(const List& list) noexcept
      : NormWeights(std::data(list), detail::element_type_of<detail::ValueOf<List>>, std::ssize(list)) {}

  template <detail::OwnsItsValues List>
    requires detail::ElementList<List>
  NormWeights(const List&&) = delete;  // The weights are borrowed, so they cannot be a temporary.

  /// For the engine's own 16-bit type, or a type that is known only at run time.
  POSENC_ISA_TAG NormWeights(const void* data, ElementType type, std::int64_t size) noexcept
      : data_(data), size_(size), type_(type) {}

  [[nodiscard]] const void* data() const noexcept { return data_; }
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] ElementType type() const noexcept { return type_; }

 private:
  const void* data_ = nullptr;
  std::int64_t size_ = 0;
  ElementType type_ = ElementType::f32;
};

/// QK-norm. Channel c of each head x becomes x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]), in f32.
/// The mean is over the whole head, with the channels that do not rotate.
struct RmsNorm {
  NormWeights weights{};    ///< One for each channel, shared by all heads; or none.
  float epsilon = 1e-6F;    ///< Finite, and at least 1e-30.
  float weight_offset = 0;  ///< 1 for Gemma's weights in Transformers; a GGUF file has it added already.
};

/// What a call does to each head beside rotating it: the norm before the rotation, and the factors on the result.
struct NormAndScale {
  std::optional<RmsNorm> norm{};
  float factor = 1;                        ///< On every channel, such as 1 / sqrt(dim) for queries. Finite.
  std::span<const float> token_factors{};  ///< A further factor for each token, as from QueryTemperature::factors.
};

}  // namespace posenc
