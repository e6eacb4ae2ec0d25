// What every per-step call becomes. A plan is plain data: it is checked once, and then given to the CPU's runner or to
// the GPU's launcher. Making one reads none of the memory that it names.
//
//     for each part:   load ─► norm ─► rotate ─► scale ─► Hadamard ─► store, in place and in a cache
#pragma once

#include <cstdint>
#include <span>

#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/layer/detail/rotation.hpp"
#include "posenc/layer/norm.hpp"
#include "posenc/layer/qkv.hpp"

namespace posenc::detail {

// Memory as a call was given it: one of a view, a Cache, or a batch that is checked already. Without any, it is absent.
struct Operand {
  const char* name = nullptr;  // For messages.
  const View* view = nullptr;
  const Cache* cache = nullptr;
  const IndexArray* slot_list = nullptr;  // Without these, token t is slot t.
  const CacheView* batch = nullptr;

  [[nodiscard]] bool given() const noexcept { return view != nullptr || cache != nullptr || batch != nullptr; }
};

// The same, checked. Only `name` is set in one that is absent.
struct Place {
  const char* name;
  const IndexArray* slot_list;
  CacheView memory;

  explicit operator bool() const noexcept { return name != nullptr; }
};

inline constexpr NormSettings no_norm{};

// What a part does to its values.
struct Steps {
  const char* prefix = "";  // Comes before "norm" and the like in messages, as "k." does.
  bool in_place = false;    // The result goes back to the source.
  bool rotates = true;
  const NormSettings* norm = &no_norm;
  float factor = 1;
  std::span<const float> token_factors{};
};

struct Part : Steps {
  POSENC_ISA_TAG Part() noexcept : Steps{} {}

  Place source;
  Place destination;      // Never with in_place, and never with slots.
  Place cache;            // Always with slots.
  std::int64_t hadamard;  // The width of the transform on every result; 0 for none.

  // Where every token is written, whatever its slot. It may be absent.
  [[nodiscard]] const Place& output() const noexcept { return in_place ? source : destination; }
};

struct Plan {
  POSENC_ISA_TAG explicit Plan(const Rotation& angles) noexcept : rotation(angles) {}

  [[nodiscard]] std::span<const Part> parts() const noexcept { return {storage, part_count}; }

  const Rotation& rotation;
  // Those of the first part, for all. A list for each token, such as the positions, may instead be as long as one
  // sequence of a batch, and then serves every sequence.
  std::int64_t tokens = 0;
  std::int64_t sequence_tokens = 0;
  std::size_t part_count = 0;
  Part storage[3];  // Q, K and V, or those of them that are given. They are run last first, since V may be K.
};

POSENC_BEGIN_ISA

POSENC_INLINE Status make_place(const Operand& operand, bool written, Place& place) noexcept {
  place.name = operand.given() ? operand.name : nullptr;
  place.slot_list = operand.slot_list;
  if (operand.view != nullptr) {
    if (!is_ordinary(*operand.view)) [[unlikely]] {
      POSENC_TRY((written ? check_writable : check_readable)(operand.name, *operand.view));
    }
    place.memory = as_cache(*operand.view);
  } else if (operand.cache != nullptr) {
    return view_cache(operand.name, *operand.cache, place.memory);
  } else if (operand.batch != nullptr) {
    place.memory = *operand.batch;
  }
  return {};
}

POSENC_INLINE Status add_part(Plan& plan, const Steps& steps, const Operand& source, const Operand& destination,
                              const Operand& cache) noexcept {
  Part& part = plan.storage[plan.part_count];
  static_cast<Steps&>(part) = steps;
  POSENC_TRY(make_place(source, steps.in_place, part.source));
  POSENC_TRY(make_place(destination, true, part.destination));
  POSENC_TRY(make_place(cache, true, part.cache));
  part.hadamard = part.output() ? part.output().memory.hadamard : 0;
  if (part.cache && part.hadamard == 0) part.hadamard = part.cache.memory.hadamard;

  if (plan.part_count++ > 0) return {};
  const Place& dense = part.source.slot_list != nullptr && part.destination ? part.destination : part.source;
  plan.tokens = dense.slot_list == nullptr ? dense.memory.slot_count : dense.slot_list->size;
  plan.sequence_tokens = dense.slot_list == nullptr ? dense.memory.page_size : plan.tokens;
  return {};
}

// A call on one array. It is in place if there is no `to`.
POSENC_INLINE Status add_part(Plan& plan, Steps steps, const Operand& from, const Operand& to = {}) noexcept {
  steps.in_place = !to.given();
  return to.slot_list == nullptr ? add_part(plan, steps, from, to, {}) : add_part(plan, steps, from, {}, to);
}

// One of Q, K and V, in any language.
struct LayerPart {
  Steps steps;  // add_layer sets in_place and rotates.
  Operand heads;
  Operand destination;
  Operand cache;
  bool cache_only = false;
};

POSENC_INLINE bool changes_values(const Steps& steps) noexcept {
  return steps.norm->kind != NormKind::none || !steps.token_factors.empty() || !is_between(steps.factor, 1, 1);
}

POSENC_INLINE Status add_layer_part(Plan& plan, const LayerPart& part, bool is_v) noexcept {
  const char* const name = part.heads.name;
  const bool stored = part.cache.given() || part.destination.given();
  if (!part.heads.given()) {
    if (!stored && !changes_values(part.steps)) return {};
    return Status::error("{} is left out, but has a norm, a factor, a cache or a destination", name);
  }
  if (part.cache_only && (!part.cache.given() || part.destination.given())) {
    return Status::error("{} is cache_only, so it needs a cache and may have no destination", name);
  }
  if (is_v && !stored && changes_values(part.steps)) {
    return Status::error("{} is only read, so its norm or factor needs a cache or a destination to go to", name);
  }
  if (is_v && !stored) return {};
  Steps steps = part.steps;
  steps.rotates = !is_v;
  steps.in_place = !is_v && !part.cache_only && !part.destination.given();
  return add_part(plan, steps, part.heads, part.destination, part.cache);
}

POSENC_INLINE Status add_layer(Plan& plan, const LayerPart& q, const LayerPart& k, const LayerPart& v) noexcept {
  POSENC_TRY(add_layer_part(plan, q, false));
  POSENC_TRY(add_layer_part(plan, k, false));
  if (plan.part_count == 2 && plan.storage[0].hadamard == 0) plan.storage[0].hadamard = plan.storage[1].hadamard;
  return add_layer_part(plan, v, true);
}

struct PartNames {
  const char* heads;
  const char* prefix;
  const char* destination;
  const char* cache;
};

inline constexpr PartNames q_names{"q", "q.", "q.destination", "q.cache"};
inline constexpr PartNames k_names{"k", "k.", "k.destination", "k.cache"};
inline constexpr PartNames v_names{"v", "v.", "v.destination", "v.cache"};

template <class T>
POSENC_INLINE LayerPart layer_part(const QkvPart<T>& part, const IndexArray& slot_list,
                                   const PartNames& names) noexcept {
  const View& view = view_of(part.heads);
  const bool left_out = view.data == nullptr && view.flaw == nullptr && (view.tokens | view.heads | view.dim) == 0;
  return {{.prefix = names.prefix,
           .norm = &NormAccess::of(part.norm),
           .factor = part.factor,
           .token_factors = part.token_factors},
          {names.heads, left_out ? nullptr : &view},
          {names.destination, DestinationAccess::view(part.destination), DestinationAccess::cache(part.destination)},
          {names.cache, nullptr, part.cache ? &*part.cache : nullptr, &slot_list},
          part.cache_only};
}

// For a posenc::Qkv or a cuda::Qkv.
template <class Layer>
Status add_qkv(Plan& plan, const Layer& qkv, const IndexArray& slot_list) noexcept {
  return add_layer(plan, layer_part(qkv.q, slot_list, q_names), layer_part(qkv.k, slot_list, k_names),
                   layer_part(qkv.v, slot_list, v_names));
}

// The channels that a checked part's norm spans, from the first on: all, or the latent ones of MLA.
inline std::int64_t normalised_channels(const Part& part, const Rotation& rotation) noexcept {
  const std::int64_t dim = part.source.memory.dim;
  const std::int64_t latent = dim - 2 * rotation.pairs;
  const NormSettings& norm = *part.norm;
  const bool is_latent = part.rotates && rotation.layout.placement == Placement::back && latent > 0 &&
                         norm.weights.size() == latent && !norm.after_rotation && !norm.across_heads && !norm.per_head;
  return is_latent ? latent : dim;
}

POSENC_END_ISA
}  // namespace posenc::detail
