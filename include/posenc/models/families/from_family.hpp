// Finds the record of a family, and makes what follows from it in any format. Not public.
#pragma once

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/families/own_code.hpp"

namespace posenc::detail {

// By its model_type, or by another list of names. Null if there is none.
inline const Family* find_family(std::string_view name, std::string_view Family::* list = &Family::name) {
  const auto* family = find_row<Family>(table::transformers_families, name, list);
  return family != nullptr ? family : find_row<Family>(table::own_code_families, name, list);
}

// Axis 0 is time, 1 height and 2 width.
inline Result<Axes> multimodal_axes(const Multimodal& multimodal, std::int64_t pairs) {
  const auto [first, second, third] = multimodal.sections;
  if (multimodal.order == AxisOrder::none) return Axes{};
  if (multimodal.order == AxisOrder::interleaved) {
    // Time takes every pair that the others leave, so its own section is not used.
    Axes axes{.count = 3};
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      axes.axis_of_pair.push_back(pair / 3 < multimodal.sections[to_size(pair % 3)] ? pair % 3 : 0);
    }
    return axes;
  }
  if (first + second + third != pairs) {
    return Status::error("the sections {}, {} and {} must add up to the {} rotated pairs", first, second, third, pairs);
  }
  if (multimodal.order == AxisOrder::blocks) return mrope_blocks({first, second, third});

  if (first != second)
    return Status::error("the sections of height and width, {} and {}, must be equal", first, second);
  Axes axes{.count = 3};
  for (std::int64_t pair = 0; pair < pairs; ++pair) axes.axis_of_pair.push_back(pair < 2 * first ? 1 + pair % 2 : 0);
  return axes;
}

inline Norm make_norm(const NormRule& rule, double epsilon) {
  const auto narrowed = static_cast<float>(epsilon);
  if (rule.form == NormForm::absent) return {};
  if (rule.form == NormForm::layer) {
    return LayerNorm{.epsilon = narrowed, .across_heads = rule.across_heads, .per_head = rule.per_head};
  }
  return RmsNorm{{},           narrowed, static_cast<float>(rule.weight_offset), rule.after_rotation, rule.across_heads,
                 rule.per_head};
}

// Before any key that changes the scale.
inline Attention make_attention(const AttentionForm& form, double epsilon, std::int64_t heads,
                                const LayerPositions& layer) {
  const double scale = form.scale > 0 ? form.scale : form.gain / std::sqrt(static_cast<double>(layer.head_dim));
  const Norm norm = make_norm(form.qk_norm, epsilon);
  return {
      heads, heads, layer.head_dim, scale * layer.softmax_scale_factor, norm, norm, make_norm(form.v_norm, epsilon)};
}

inline void share_cache(Attention& attention, std::int64_t source) {
  attention.shares_cache_of = source;
  attention.k_norm = attention.v_norm = attention.latent_norm = {};
}

// As in Gemma 3n and 4: each of the last `count` layers reads the cache of the last other layer of its type.
inline void share_last_caches(std::vector<LayerPositions>& layers, std::int64_t count) {
  const std::int64_t first = std::max<std::int64_t>(std::ssize(layers) - count, 0);
  for (LayerPositions& layer : std::span(layers).subspan(to_size(first))) {
    std::int64_t source = first - 1;
    while (source >= 0 && layers[to_size(source)].type != layer.type) --source;
    if (source < 0) layer.attention = Error{"this layer reads the cache of another model"};
    if (layer.attention.ok()) share_cache(layer.attention.value(), source);
  }
}

inline Error unchecked_attention(std::string_view family) {
  return {"posenc has not checked the attention of " + std::string(family) +
          " against its code, and gives only its positions"};
}

}  // namespace posenc::detail
