#pragma once

#include <cstdint>
#include <iterator>
#include <optional>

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
  /// None: every weight is 1, or every bias 0.
  POSENC_ISA_TAG NormWeights() noexcept = default;

  template <detail::ElementList List>
  POSENC_ISA_TAG NormWeights(const List& list) noexcept
      : NormWeights(std::data(list), detail::element_type_of<detail::ValueOf<List>>, std::ssize(list)) {}

  template <detail::OwnsItsValues List>
    requires detail::ElementList<List>
  NormWeights(const List&&) = delete;  // The weights are borrowed, so they cannot be a temporary.

  /// For the engine's own 16-bit type, a type that is known only at run time, or device memory.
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

/// Channel c of each head x becomes x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]), in f32.
///
/// The mean is over the whole head, with the channels that do not rotate. The exception is MLA's latent row: under
/// Placement::back, weights for just the channels before the rotated ones normalise those channels alone.
struct RmsNorm {
  NormWeights weights{};        ///< [dim], or with per_head or across_heads [heads * dim]; or none.
  float epsilon = 1e-6F;        ///< Finite, and at least 1e-30.
  float weight_offset = 0;      ///< 1 where a model multiplies by 1 + w, as Gemma 3 and Qwen3.5 do in Transformers.
  bool after_rotation = false;  ///< As in Llama 4 and Hunyuan.
  bool across_heads = false;    ///< One mean over all heads of a token, as in OLMo 2.
  bool per_head = false;        ///< Each head has its own weights.
};

/// Channel c of each head x becomes (x[c] - mean(x)) / sqrt(variance(x) + epsilon) * weights[c] + bias[c], in f32 and
/// before the rotation. The other members are as in RmsNorm.
struct LayerNorm {
  NormWeights weights{};
  NormWeights bias{};  ///< As many as the weights; or none.
  float epsilon = 1e-5F;
  bool across_heads = false;
  bool per_head = false;  ///< As in Cohere.
};

namespace detail {

enum class NormKind : std::uint8_t { none, rms, layer };

// The members of both norms.
struct NormSettings {
  NormKind kind = NormKind::none;
  bool after_rotation = false;
  bool across_heads = false;
  bool per_head = false;
  float epsilon = 0;
  float weight_offset = 0;
  NormWeights weights{};
  NormWeights bias{};
};

struct NormAccess;

}  // namespace detail

/// An RmsNorm, a LayerNorm, or no norm.
class Norm {
 public:
  POSENC_ISA_TAG Norm() noexcept = default;
  POSENC_ISA_TAG Norm(std::nullopt_t) noexcept {}
  POSENC_ISA_TAG Norm(const RmsNorm& norm) noexcept
      : settings_{detail::NormKind::rms, norm.after_rotation, norm.across_heads, norm.per_head,
                  norm.epsilon,          norm.weight_offset,  norm.weights} {}
  POSENC_ISA_TAG Norm(const LayerNorm& norm) noexcept
      : settings_{detail::NormKind::layer,
                  false,
                  norm.across_heads,
                  norm.per_head,
                  norm.epsilon,
                  0,
                  norm.weights,
                  norm.bias} {}
  POSENC_ISA_TAG Norm(const std::optional<RmsNorm>& norm) noexcept : Norm(norm ? Norm(*norm) : Norm()) {}

  /// Whether there is a norm.
  explicit operator bool() const noexcept { return settings_.kind != detail::NormKind::none; }

  /// Nothing if the norm is of the other kind, or there is none.
  POSENC_ISA_TAG [[nodiscard]] std::optional<RmsNorm> rms_norm() const noexcept {
    const detail::NormSettings& own = settings_;
    if (own.kind != detail::NormKind::rms) return {};
    return RmsNorm{own.weights, own.epsilon, own.weight_offset, own.after_rotation, own.across_heads, own.per_head};
  }
  POSENC_ISA_TAG [[nodiscard]] std::optional<LayerNorm> layer_norm() const noexcept {
    const detail::NormSettings& own = settings_;
    if (own.kind != detail::NormKind::layer) return {};
    return LayerNorm{own.weights, own.bias, own.epsilon, own.across_heads, own.per_head};
  }

  /// The same norm with a checkpoint's weights. A call refuses weights without a norm, and a bias in an RmsNorm.
  POSENC_ISA_TAG [[nodiscard]] Norm with_weights(const NormWeights& weights,
                                                 const NormWeights& bias = {}) const noexcept {
    Norm norm = *this;
    norm.settings_.weights = weights;
    norm.settings_.bias = bias;
    return norm;
  }

 private:
  friend struct detail::NormAccess;

  detail::NormSettings settings_{};
};

namespace detail {

struct NormAccess {
  static const NormSettings& of(const Norm& norm) noexcept { return norm.settings_; }
};

}  // namespace detail
}  // namespace posenc
