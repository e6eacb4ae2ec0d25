// The fused call.
#include "calls.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "layer_arguments.hpp"
#include "posenc/rope/table.hpp"

using namespace posenc;
using namespace posenc::c;

namespace {

// What a detail::LayerPart points to.
class PartArgument {
 public:
  Status take(const posenc_part& part, std::int64_t tokens, const Slots& list,
              const detail::PartNames& names) noexcept {
    const bool given = part.data != nullptr || part.heads != 0 || part.dim != 0;
    const posenc_heads heads{part.data, part.type, tokens, part.heads, part.dim, part.token_stride, part.head_stride};
    if (given && (part.heads == 0 || part.dim == 0)) {
      return Status::error("{} has heads {} and dim {}; no size has a default", names.heads, part.heads, part.dim);
    }
    POSENC_TRY(check(names.heads, &heads));
    POSENC_TRY(check_norm(names.prefix, part.norm));
    if (part.cache != nullptr) POSENC_TRY(check(names.cache, part.cache));
    if (part.destination != nullptr) POSENC_TRY(check(names.destination, part.destination));

    view_ = to_view(&heads);
    norm_ = to_norm(part.norm);
    if (part.cache != nullptr) cache_ = to_cache(part.cache);
    if (part.destination != nullptr) destination_ = to_cache(part.destination);
    part_ = {{.prefix = names.prefix,
              .norm = &detail::NormAccess::of(norm_),
              .factor = or_default(part.factor, 1),
              .token_factors = span_of(part.token_factors, tokens)},
             {names.heads, given ? &view_ : nullptr},
             {names.destination, nullptr, destination_ ? &*destination_ : nullptr},
             {names.cache, nullptr, cache_ ? &*cache_ : nullptr, &detail::SlotsAccess::of(list)},
             part.cache_only != 0};
    return {};
  }

  [[nodiscard]] const detail::LayerPart& part() const noexcept { return part_; }

 private:
  detail::View view_;
  Norm norm_;
  std::optional<Cache> cache_;
  std::optional<Cache> destination_;
  detail::LayerPart part_;
};

Status run_layer(const detail::Rotation& rotation, const posenc_qkv* qkv) noexcept {
  POSENC_CHECK(qkv);
  POSENC_TRY(check("cache_slots", &qkv->cache_slots));
  const Slots list = to_slots(&qkv->cache_slots);
  PartArgument q;
  PartArgument k;
  PartArgument v;
  POSENC_TRY(q.take(qkv->q, qkv->tokens, list, detail::q_names));
  POSENC_TRY(k.take(qkv->k, qkv->tokens, list, detail::k_names));
  POSENC_TRY(v.take(qkv->v, qkv->tokens, list, detail::v_names));
  detail::Plan plan(rotation);
  POSENC_TRY(detail::add_layer(plan, q.part(), k.part(), v.part()));
  return detail::run_plan<detail::Anything, Cache>(plan);
}

}  // namespace

posenc_status posenc_rope_apply_qkv(const posenc_rope* rope, const posenc_positions* positions, const posenc_qkv* qkv,
                                    posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    return detail::with_motion(plan_of(rope), detail::Motion::apply, to_positions(positions),
                               [&](const detail::Rotation& by) { return run_layer(by, qkv); });
  });
}

posenc_status posenc_rotate_qkv(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                                const posenc_qkv* qkv, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    POSENC_CHECK(layout);
    return detail::with_angles(part_of(angles, tokens), to_layout(layout),
                               [&](const detail::Rotation& by) { return run_layer(by, qkv); });
  });
}

posenc_status posenc_rotate_qkv_by_table(const posenc_heads* cosines, const posenc_heads* sines,
                                         const posenc_positions* positions, const posenc_axes* axes,
                                         const posenc_layout* layout, const posenc_qkv* qkv, posenc_error* error) {
  return run(error, [&] {
    POSENC_TRY(check_table(cosines, sines));
    POSENC_CHECK(positions);
    POSENC_CHECK(layout);
    const detail::AxisList list =
        axes == nullptr ? detail::AxisList()
                        : detail::AxisList{or_default(axes->count, 1), span_of(axes->axis_of_pair, cosines->dim)};
    return with_heads(cosines,
                      [&]<class T>(const Heads<T>& view) {
                        return detail::to_read(CosSinTable<T>{view, to_heads<T>(*sines)});
                      })
        .with_rows(to_positions(positions), to_layout(layout), list,
                   [&](const detail::Rotation& by) { return run_layer(by, qkv); });
  });
}
