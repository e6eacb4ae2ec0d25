// Whether the parts of a plan fit each other. Nothing here reads the memory that a plan names, so it serves a GPU too.
#pragma once

#include <cstdint>

#include "posenc/layer/detail/check_overlap.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// A list has an entry for each token, or for each of one sequence.
POSENC_INLINE bool fits_tokens(const Plan& plan, std::int64_t count) noexcept {
  return count == plan.tokens || count == plan.sequence_tokens;
}

// Of heads that rotate, in a call that has tokens.
POSENC_INLINE Status check_head_width(const char* name, std::int64_t dim, std::int64_t pairs,
                                      const ModelHeads& model) noexcept {
  if (dim < 2 * pairs) [[unlikely]] {
    return Status::error("{} has heads of dim {}, narrower than the rotated width {}", name, dim, 2 * pairs);
  }
  if (dim <= model.dim || model.dim == 0 || dim == model.latent_row || pairs == 0) [[likely]]
    return {};
  return Status::error("{} has heads of dim {}, but this model's have {}; view it as [tokens, heads, {}]", name, dim,
                       model.dim, model.dim);
}

POSENC_INLINE Status check_tokens(const Plan& plan, const Part& part, const Place& place) noexcept {
  if (place.slot_list == nullptr) {
    if (place.memory.slot_count == plan.tokens) [[likely]]
      return {};
    const Part& first = plan.storage[0];
    const Rotation& rotation = plan.rotation;
    if (rotation.noun != nullptr && &place == &part.source) {
      return Status::error("{} has {} tokens, but there are {} {}", place.name, place.memory.slot_count, plan.tokens,
                           rotation.noun);
    }
    return Status::error("{} has {} tokens, but {} has {}", first.source.name, plan.tokens, place.name,
                         place.memory.slot_count);
  }
  const std::int64_t count = place.slot_list->size;
  if (count < 0 || count > max_position) [[unlikely]] {
    return Status::error("the count of slots is {}; it must be from 0 to 2^31", count);
  }
  if (count == plan.tokens || (&place == &part.source && fits_tokens(plan, count))) [[likely]]
    return {};
  if (part.source.slot_list != nullptr && &place == &part.cache) {
    return Status::error("there are {} source slots, but {} destination slots", plan.tokens, count);
  }
  if (count == plan.sequence_tokens) {
    return Status::error("all sequences would be stored in the same slots of {}; give a slot for each token",
                         place.name);
  }
  return Status::error("{} has {} tokens, but there are {} slots for {}",
                       (&place == &part.source ? part.destination : part.source).name, plan.tokens, count, place.name);
}

POSENC_INLINE Status check_output(const Plan& plan, const Part& part, const Place& place) noexcept {
  const CacheView& from = part.source.memory;
  const CacheView& to = place.memory;
  POSENC_TRY(check_tokens(plan, part, place));
  if (from.heads != to.heads) [[unlikely]] {
    return Status::error("{} has {} heads, but {} has {}", part.source.name, from.heads, place.name, to.heads);
  }
  if (from.dim != to.dim) [[unlikely]] {
    return Status::error("{} has dim {}, but {} has dim {}", part.source.name, from.dim, place.name, to.dim);
  }
  if (to.hadamard == 0 || to.hadamard == part.hadamard) [[likely]]
    return {};
  return Status::error("{} has a Hadamard transform of {}, but the part's other result one of {}", place.name,
                       to.hadamard, part.hadamard);
}

// `member` is "weights" or "bias".
inline Status check_norm_values(const Part& part, const char* member, const NormWeights& values,
                                std::int64_t channels) noexcept {
  if (values.size() == 0) return {};
  const NormSettings& norm = *part.norm;
  const std::int64_t heads = part.source.memory.heads;
  if (static_cast<int>(values.type()) > static_cast<int>(ElementType::bf16)) {
    return Status::error("the type of {}norm.{} is {}, which is none of its enum's values", part.prefix, member,
                         static_cast<int>(values.type()));
  }
  if (values.data() == nullptr) return Status::error("{}norm.{} has a null pointer", part.prefix, member);
  if (norm.across_heads || norm.per_head) {
    if (values.size() == saturating_product(heads, channels)) return {};
    return Status::error(
        "there are {} {}norm.{}, but {} has {} heads of dim {}, and needs one for each channel of each", values.size(),
        part.prefix, member, part.source.name, heads, channels);
  }
  if (values.size() == channels) return {};
  return Status::error("there are {} {}norm.{}, but a head has dim {}{}", values.size(), part.prefix, member, channels,
                       values.size() == saturating_product(heads, channels)
                           ? "; say whether the norm is across_heads, or has weights for each head"
                           : "");
}

inline Status check_norm(const Part& part, const Rotation& rotation) noexcept {
  const NormSettings& norm = *part.norm;
  const char* const prefix = part.prefix;
  if (norm.kind == NormKind::none) return Status::error("{}norm has weights, but the model has no such norm", prefix);
  if (!is_between(norm.epsilon, 1e-30F, 0x1.FFFFFEp127F)) {
    return Status::error("{}norm.epsilon is {}; it must be finite and at least 1e-30", prefix, as_double(norm.epsilon));
  }
  if (!is_finite_float(norm.weight_offset)) {
    return Status::error("{}norm.weight_offset is {}; it must be finite", prefix, as_double(norm.weight_offset));
  }
  if (norm.weights.size() == 0 && (opaque_bits(norm.weight_offset) << 1) != 0) {
    return Status::error("{}norm has a weight_offset, but no weights", prefix);
  }
  if (norm.kind == NormKind::rms && norm.bias.size() != 0) {
    return Status::error("{}norm has a bias, which only a LayerNorm takes", prefix);
  }
  const std::int64_t channels = normalised_channels(part, rotation);
  POSENC_TRY(check_norm_values(part, "weights", norm.weights, channels));
  return check_norm_values(part, "bias", norm.bias, channels);
}

// Whether a shift must divide the norm's weights out of the keys first.
inline bool undoes_weights(const Part& part, const Rotation& rotation) noexcept {
  return rotation.moves_keys && part.norm->after_rotation && part.norm->weights.size() > 0;
}

inline Status check_moved_keys(const Part& part, const Rotation& rotation) noexcept {
  if (rotation.model.key_norm == KeyNorm::weighted && !undoes_weights(part, rotation)) {
    return Status::error(
        "this model applies a norm's weights to its keys after rotating them; give that norm, with its weights, so "
        "that they can be undone");
  }
  if (!rotation.needs_whole_head || part.source.memory.dim == 2 * rotation.pairs) return {};
  return Status::error(
      "keys that were normalised after a rotation of only {} of their {} channels cannot be given another magnitude",
      2 * rotation.pairs, part.source.memory.dim);
}

POSENC_INLINE Status check_factors(const Plan& plan, const Part& part) noexcept {
  if (!is_finite_float(part.factor)) [[unlikely]] {
    return Status::error("{}factor is {}; it must be finite", part.prefix, as_double(part.factor));
  }
  if (part.token_factors.empty()) return {};
  if (!fits_tokens(plan, std::ssize(part.token_factors))) {
    return Status::error("there are {} tokens, but {} {}token_factors", plan.tokens, part.token_factors.size(),
                         part.prefix);
  }
  if (part.token_factors.data() != nullptr) return {};
  return Status::error("{}token_factors has a null pointer", part.prefix);
}

POSENC_INLINE Status check_part(const Plan& plan, const Part& part) noexcept {
  const Rotation& rotation = plan.rotation;
  const char* const name = part.source.name;
  const std::int64_t dim = part.source.memory.dim;
  POSENC_TRY(check_tokens(plan, part, part.source));
  if (part.destination) POSENC_TRY(check_output(plan, part, part.destination));
  if (part.cache) POSENC_TRY(check_output(plan, part, part.cache));
  if (part.rotates && plan.tokens > 0) POSENC_TRY(check_head_width(name, dim, rotation.pairs, rotation.model));
  if (dim > max_head_dim && (changes_values(part) || part.hadamard != 0)) [[unlikely]] {
    return Status::error("{} has dim {}; with a norm or a factor it must be at most {}", name, dim, max_head_dim);
  }
  if (part.hadamard != 0) POSENC_TRY(check_hadamard(name, part.hadamard, dim));
  if (part.norm->kind != NormKind::none || part.norm->weights.size() != 0) POSENC_TRY(check_norm(part, rotation));
  if (rotation.moves_keys) POSENC_TRY(check_moved_keys(part, rotation));
  return check_factors(plan, part);
}

// `more_inputs` is other memory that the call reads, such as positions on a GPU.
inline Status check_plan(const Plan& plan, std::span<const Region> more_inputs = {}) noexcept {
  const Rotation& rotation = plan.rotation;
  if (plan.part_count > 0 && rotation.noun != nullptr && !fits_tokens(plan, rotation.count)) [[unlikely]] {
    const Part& first = plan.storage[0];
    if (first.source.slot_list != nullptr) POSENC_TRY(check_tokens(plan, first, first.source));
    const char* const name = first.source.slot_list == nullptr ? first.source.name
                             : first.destination               ? first.destination.name
                                                               : "the list of slots";
    return Status::error("{} has {} tokens, but there are {} {}", name, plan.tokens, rotation.count, rotation.noun);
  }
  for (const Part& part : plan.parts()) POSENC_TRY(check_part(plan, part));
  return check_overlap(plan, more_inputs);
}

POSENC_END_ISA
}  // namespace posenc::detail
