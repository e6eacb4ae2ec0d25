// The fused call: Rope.apply and rotate.
#include "cache.hpp"
#include "call.hpp"
#include "norm.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

// The arguments after those that give the angles, in the order of POSENC_LAYER_KEYWORDS.
template <template <class...> class List>
using LayerTypes =
    List<const ArrayArgument&, const ArrayArgument&, const ArrayArgument&, bool, std::optional<std::int64_t>,  //
         const NormArgument&, float, const ArrayArgument&, const ArrayArgument&, const ScaleArgument&,
         const NormArgument&, float, const ArrayArgument&, const ArrayArgument&, const ScaleArgument&,
         const NormArgument&, float, const ArrayArgument&, const ArrayArgument&, const ScaleArgument&,
         const PoolArgument&, const PoolArgument&, const PositionsArgument&, bool,  //
         const NormArgument&, float, const ArrayArgument&>;

#define POSENC_PART_KEYWORDS(prefix)                                                                                 \
  nb::arg(prefix "norm") = nb::none(), nb::arg(prefix "factor") = 1.0, nb::arg(prefix "token_factors") = nb::none(), \
                 nb::arg(prefix "out") = nb::none(), nb::arg(prefix "scale") = nb::none()

#define POSENC_LAYER_KEYWORDS                                                                                          \
  "q"_a, "k"_a = nb::none(), "v"_a = nb::none(), nb::kw_only(), "heads_first"_a = false, "head_dim"_a = nb::none(),    \
         POSENC_PART_KEYWORDS("q_"), POSENC_PART_KEYWORDS("k_"), POSENC_PART_KEYWORDS("v_"), "k_cache"_a = nb::none(), \
         "v_cache"_a = nb::none(), "slots"_a = nb::none(), "cache_only"_a = false, POSENC_NORM_AND_FACTORS

struct PartKeywords {
  nb::handle norm;
  float factor;
  nb::handle token_factors;
  nb::handle out;
  nb::handle scale;
};

struct LayerKeywords {
  nb::handle q;
  nb::handle k;
  nb::handle v;
  bool heads_first;
  std::optional<std::int64_t> head_dim;
  PartKeywords for_q;
  PartKeywords for_k;
  PartKeywords for_v;
  nb::handle k_cache;
  nb::handle v_cache;
  nb::handle slot_list;
  bool cache_only;
  nb::handle norm;  // These three are for a call on one array.
  float factor;
  nb::handle token_factors;
};

struct KeywordNames {
  const char* heads;
  const char* out;
  const char* cache;
  const char* scale;
  StepNames steps;
};

#define POSENC_NAMES(part)                                                         \
  KeywordNames {                                                                   \
    part, part "_out", part "_cache", part "_scale",                               \
        {part "_", part "_norm.weights", part "_norm.bias", part "_token_factors"} \
  }

class BorrowedPart {
 public:
  // `first` is Q, if this is not.
  BorrowedPart(const KeywordNames& names, nb::handle heads, const PartKeywords& given, nb::handle pool, bool in_place,
               const BatchShape& shape, const Batch* first, Device& device) {
    if (!heads.is_none()) {
      heads_.emplace(names.heads, heads, in_place ? Access::write : Access::read, shape, &device);
      if (first != nullptr) first->require_same_batch(*heads_);
      source_ = heads_->checked_view();
    }
    steps_.emplace(names.steps, given.norm, given.factor, given.token_factors, heads_ ? &*heads_ : nullptr, device);

    // A scale is for the part's fp8 results. Without any it goes to another, which refuses it.
    bool scaled_out = pool.is_none();
    if (!given.out.is_none()) {
      BatchShape like = heads_ ? heads_->shape_like(shape) : shape;
      like.may_be_fp8 = true;
      out_.emplace(names.out, given.out, Access::write, like, &device);
      if (heads_) heads_->require_same_batch(*out_);
      Cache scales;
      scaled_out = scaled_out || detail::is_fp8(out_->format());
      if (scaled_out) out_scale_.give(names.scale, given.scale, scales, device);
      destination_ = out_->checked_view(scales);
    }
    if (!pool.is_none()) {
      cache_.emplace(names.cache, pool, Access::write, device, names.scale, given.scale);
    } else if (given.out.is_none() && !given.scale.is_none()) {
      bad_value("{} is given, but nothing is stored in fp8 for it to scale", names.scale);
    }
    part_ = {steps_->steps(),
             {.name = names.heads, .batch = heads_ ? &source_ : nullptr},
             {.name = names.out, .batch = out_ ? &destination_ : nullptr},
             {.name = names.cache, .cache = cache_ ? &cache_->cache() : nullptr}};
  }

  [[nodiscard]] const Batch* heads() const { return heads_ ? &*heads_ : nullptr; }

  [[nodiscard]] const detail::LayerPart& part(const detail::IndexArray& slot_list, bool cache_only = false) {
    part_.cache.slot_list = &slot_list;
    part_.cache_only = cache_only;
    return part_;
  }

 private:
  std::optional<Batch> heads_;
  std::optional<Batch> out_;
  std::optional<BorrowedCache> cache_;
  std::optional<BorrowedSteps> steps_;
  BorrowedScale out_scale_;
  detail::CacheView source_{};
  detail::CacheView destination_{};
  detail::LayerPart part_;
};

struct Rotated : nb::object {
  NB_OBJECT_DEFAULT(Rotated, object, "typing.Any", is_anything)
};

Rotated run_layer(const AngleSource& source, Device& device, LayerKeywords given) {
  KeywordNames q_names = POSENC_NAMES("q");
  if (!given.norm.is_none() || given.factor != 1 || !given.token_factors.is_none()) {
    const PartKeywords& own = given.for_q;
    if (!given.k.is_none() || !own.norm.is_none() || own.factor != 1 || !own.token_factors.is_none()) {
      bad_value("norm, factor and token_factors are for one array; with more, use q_norm, k_norm, q_factor and so on");
    }
    given.for_q = {given.norm, given.factor, given.token_factors, own.out, own.scale};
    q_names.steps = {};
  }
  if (given.head_dim && *given.head_dim < 1) bad_value("head_dim is {}; it must be above 0", *given.head_dim);

  BatchShape shape{order_of(given.heads_first), given.head_dim.value_or(0)};
  BorrowedPart q(q_names, given.q, given.for_q, nb::none(), given.for_q.out.is_none(), shape, nullptr, device);
  shape.has_batch_axis = q.heads()->has_batch_axis();
  BorrowedPart k(POSENC_NAMES("k"), given.k, given.for_k, given.k_cache, given.for_k.out.is_none() && !given.cache_only,
                 shape, q.heads(), device);
  if (k.heads() != nullptr) shape = k.heads()->shape_like(shape);  // V's heads may be of another width.
  BorrowedPart v(POSENC_NAMES("v"), given.v, given.for_v, given.v_cache, false, shape, q.heads(), device);

  // An engine may pass its slots in a layer that stores nothing.
  std::optional<PositionRows> slot_rows;
  if (!given.k_cache.is_none() || !given.v_cache.is_none()) {
    if (given.slot_list.is_none()) bad_value("there is a cache, but no slots; give one for each token");
    slot_rows.emplace("slots", given.slot_list, *q.heads(), 1, &device);
  }
  const detail::IndexArray slot_list = slot_rows ? slot_rows->all_slots() : detail::IndexArray();
  const auto add_parts = [&](detail::Plan& plan) {
    return detail::add_layer(plan, q.part(slot_list), k.part(slot_list, given.cache_only), v.part(slot_list));
  };
  run_call(source, q.heads(), {}, device, std::ref(add_parts));

  const auto result = [](nb::handle heads, nb::handle out) { return nb::borrow<Rotated>(out.is_none() ? heads : out); };
  if (given.k.is_none()) return result(given.q, given.for_q.out);
  return nb::borrow<Rotated>(nb::make_tuple(result(given.q, given.for_q.out), result(given.k, given.for_k.out)));
}

#if defined(__clang__)
#pragma clang diagnostic ignored "-Wmissing-braces"  // A pack fills the members of LayerKeywords, one after another.
#endif

template <class... Keywords>
struct LayerCalls {
  static Rotated by_rope(const Rope& rope, Where positions, Keywords... given) {
    Device device;
    return run_layer({.rope = &rope, .positions = positions}, device, {given...});
  }

  static Rotated by_angles(const Angles& angles, const Layout& layout, Keywords... given) {
    Device device;
    return run_layer({.angles = &angles, .layout = layout}, device, {given...});
  }

  static Rotated by_table(const std::pair<ArrayArgument, ArrayArgument>& arrays, Where positions, const Layout& layout,
                          Keywords... given, const Axes* axes) {
    Device device;
    const BorrowedTable table(arrays.first, arrays.second, Access::weights, &device);
    const detail::TableView view = table.view();
    return run_layer({.positions = positions, .layout = layout, .table = &view, .axes = axes}, device, {given...});
  }
};

}  // namespace

void bind_layer(nb::module_& module, nb::class_<Rope>& rope) {
  using Calls = LayerTypes<LayerCalls>;
  rope.def(
      "apply", Calls::by_rope, "positions"_a, POSENC_LAYER_KEYWORDS,
      "A layer's whole step: normalises, rotates, scales and stores. Returns (q, k), or q if there is no k.\n\n"
      "Arrays are [tokens, heads, dim] or [batch, tokens, heads, dim]; with heads_first, heads come before tokens,\n"
      "and with head_dim, the last two axes may be one. q and k are rotated in place, and v is only read. Each has\n"
      "a norm, a factor and float32 token_factors, and an `out` that takes its result in place of it. Token t of k\n"
      "and v is stored in slots[t] of its cache, unless that is negative; cache_only leaves k as it was. A\n"
      "scale is for a cache or an `out` in fp8. For q alone, the prefix of norm and the factors may be left out.\n"
      "If it raises, nothing was written.");
  module.def(
      "rotate", Calls::by_angles, "angles"_a, "layout"_a, POSENC_LAYER_KEYWORDS,
      "Rope.apply, with angles that all layers share. With a batch axis, they are those of one sequence, or of all.");
  module.def("rotate", Calls::by_table, "table"_a, "positions"_a, "layout"_a, POSENC_LAYER_KEYWORDS,
             "axes"_a = nb::none(), "The same by rows of your own table, a pair (cos, sin) of [rows, dim / 2] arrays.");
}

}  // namespace posenc::python
