// The structs of the fused call, from C's to C++'s, by the rules of arguments.hpp.
#pragma once

#include <cstdint>

#include "arguments.hpp"
#include "posenc/layer/norm.hpp"

namespace posenc::c {

// `name` is a prefix, such as "q." or "".
inline Status check_norm(const char* name, const posenc_norm& norm) noexcept {
  POSENC_TRY(check_member(name, "norm.kind", norm.kind, POSENC_NORM_LAYER, "a POSENC_NORM_ value"));
  POSENC_TRY(check_member(name, "norm.type", norm.type, POSENC_BF16, "POSENC_F32, POSENC_F16 or POSENC_BF16"));
  if ((norm.weights != nullptr || norm.bias != nullptr) != (norm.count != 0)) {
    return Status::error("{}norm.count is {}; it must be the number of its weights, and 0 only if there are none", name,
                         norm.count);
  }
  if (norm.kind == POSENC_NORM_LAYER && (norm.after_rotation != 0 || norm.weight_offset != 0)) {
    return Status::error("{}norm has after_rotation or a weight_offset, which only POSENC_NORM_RMS takes", name);
  }
  if (norm.kind != POSENC_NORM_NONE || (norm.count == 0 && norm.epsilon == 0)) return {};
  return Status::error("{}norm has weights or an epsilon, so its kind must be POSENC_NORM_RMS or POSENC_NORM_LAYER",
                       name);
}

inline Norm to_norm(const posenc_norm& norm) noexcept {
  if (norm.kind == POSENC_NORM_NONE) return {};
  const auto values = [&norm](const void* data) {
    return data == nullptr ? NormWeights() : NormWeights(data, static_cast<ElementType>(norm.type), norm.count);
  };
  const bool across = norm.across_heads != 0;
  const Norm plain =
      norm.kind == POSENC_NORM_RMS
          ? Norm(RmsNorm{{},
                         or_default(norm.epsilon, RmsNorm().epsilon),
                         norm.weight_offset,
                         norm.after_rotation != 0,
                         across,
                         norm.per_head != 0})
          : Norm(LayerNorm{{}, {}, or_default(norm.epsilon, LayerNorm().epsilon), across, norm.per_head != 0});
  return plain.with_weights(values(norm.weights), values(norm.bias));
}

// Without its weights.
inline posenc_norm from_norm(const Norm& norm) noexcept {
  const detail::NormSettings& settings = detail::NormAccess::of(norm);
  posenc_norm result{};
  result.kind = static_cast<posenc_norm_kind>(settings.kind);
  result.epsilon = settings.epsilon;
  result.weight_offset = settings.weight_offset;
  result.after_rotation = settings.after_rotation ? 1 : 0;
  result.across_heads = settings.across_heads ? 1 : 0;
  result.per_head = settings.per_head ? 1 : 0;
  return result;
}

static_assert(POSENC_NORM_RMS == static_cast<int>(detail::NormKind::rms) &&
              POSENC_NORM_LAYER == static_cast<int>(detail::NormKind::layer));

inline Status check(const char* name, const posenc_pool* pool) noexcept {
  POSENC_TRY(check_given(name, pool));
  if (pool->pages == 0 || pool->page_size == 0 || pool->heads == 0 || pool->dim == 0) {
    return Status::error("{} has pages {}, page_size {}, heads {} and dim {}; no size has a default", name, pool->pages,
                         pool->page_size, pool->heads, pool->dim);
  }
  if ((pool->scales != nullptr) != (pool->scale_count > 0)) {
    return Status::error("{}.scale_count is {}; it must be the number of its scales, and 0 only if there are none",
                         name, pool->scale_count);
  }
  POSENC_TRY(check_strides(
      name, {pool->page_stride_bytes, pool->slot_stride_bytes, pool->head_stride_bytes, pool->group_stride_bytes}));
  return check_format_and_order(name, pool->format, pool->order);
}

inline Cache to_cache(const posenc_pool* pool) noexcept {
  using detail::saturating_product;
  return {.data = pool->data,
          .format = static_cast<Format>(pool->format),
          .pages = pool->pages,
          .page_size = pool->page_size,
          .heads = pool->heads,
          .dim = pool->dim,
          .order = static_cast<PageOrder>(pool->order),
          .scale = or_default(pool->scale, 1),
          .head_scales = span_of(pool->scales, pool->scale_count),
          .token_scales = span_of(pool->token_scales,
                                  saturating_product(saturating_product(pool->pages, pool->page_size), pool->heads)),
          .page_stride_bytes = or_default(pool->page_stride_bytes, packed),
          .channel_group = or_default(pool->channel_group, 1),
          .slot_stride_bytes = or_default(pool->slot_stride_bytes, packed),
          .head_stride_bytes = or_default(pool->head_stride_bytes, packed),
          .group_stride_bytes = or_default(pool->group_stride_bytes, packed),
          .hadamard = pool->hadamard};
}

}  // namespace posenc::c
