// The calls on one array or one cache, and the transpose.
#include "cache.hpp"
#include "call.hpp"
#include "norm.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

using detail::Motion;
using Data = const ArrayArgument&;
using Pool = const PoolArgument&;
using Deltas = const DeltasArgument&;

// An array of heads; or, with slots, a cache. Without either it is absent.
struct SideArguments {
  const char* name = nullptr;
  nb::handle data{};
  nb::handle slot_list{};
  const char* slots_name = "slots";
};

struct Options {
  bool heads_first = false;
  nb::handle norm = nb::none();
  float factor = 1;
  nb::handle token_factors = nb::none();
};

class Side {
 public:
  Side(const SideArguments& given, Access access, bool heads_first, Device& device) : given_(given) {
    if (given.slot_list) {
      cache_.emplace(given.name, given.data, access, device);
    } else if (given.data) {
      view_ = heads_.emplace(given.name, given.data, access, BatchShape{order_of(heads_first)}, &device).checked_view();
    }
  }

  [[nodiscard]] const Batch* heads() const { return heads_ ? &*heads_ : nullptr; }

  // `heads` gives the slots their shape, unless it is null.
  detail::Operand operand(const Batch* heads, Device& device) {
    if (!cache_) return {.name = given_.name, .batch = heads_ ? &view_ : nullptr};
    slot_list_ = (heads == nullptr ? slot_rows_.emplace(given_.slots_name, given_.slot_list, &device)
                                   : slot_rows_.emplace(given_.slots_name, given_.slot_list, *heads, 1, &device))
                     .all_slots();
    return {.name = given_.name, .cache = &cache_->cache(), .slot_list = &slot_list_};
  }

 private:
  SideArguments given_;
  std::optional<Batch> heads_;
  std::optional<BorrowedCache> cache_;
  std::optional<PositionRows> slot_rows_;
  detail::CacheView view_{};
  detail::IndexArray slot_list_;
};

// In place if `to` is absent.
void run_one(const AngleSource& source, const SideArguments& from, const SideArguments& to, const Options& options) {
  Device device;
  Side read(from, to.data ? Access::read : Access::write, options.heads_first, device);
  Side written(to, Access::write, options.heads_first, device);
  if (read.heads() != nullptr && written.heads() != nullptr) read.heads()->require_same_batch(*written.heads());
  const Batch* const heads = read.heads() != nullptr ? read.heads() : written.heads();
  const BorrowedSteps steps({}, options.norm, options.factor, options.token_factors, heads, device);
  const detail::Operand one = read.operand(heads, device);
  const detail::Operand other = written.operand(heads, device);
  const auto add_parts = [&](detail::Plan& plan) { return detail::add_part(plan, steps.steps(), one, other); };
  run_call(source, heads, steps.norm(), device, std::ref(add_parts));
}

void transpose(const Rope& rope, Where positions, Data q, const ArrayArgument& k, bool heads_first) {
  Device device;
  Side queries({"q", q}, Access::write, heads_first, device);
  Side keys({"k", k.is_none() ? nb::handle() : nb::handle(k)}, Access::write, heads_first, device);
  if (keys.heads() != nullptr) queries.heads()->require_same_batch(*keys.heads());
  const detail::Operand one = queries.operand(nullptr, device);
  const detail::Operand other = keys.operand(nullptr, device);
  run_call({&rope, positions, Motion::transpose}, queries.heads(), {}, device, [&](detail::Plan& plan) {
    POSENC_TRY(detail::add_part(plan, {}, one));
    return other.given() ? detail::add_part(plan, {}, other) : Status();
  });
}

// `Head` is the call's leading arguments, which angles(head...) turns into an AngleSource.
template <class... Head>
struct Moves {
  template <AngleSource (*angles)(Head...)>
  static void into_array(Head... head, Data source, Data destination, bool heads_first, const NormArgument& norm,
                         float factor, Data token_factors) {
    run_one(angles(head...), {"source", source}, {"destination", destination},
            {heads_first, norm, factor, token_factors});
  }

  template <AngleSource (*angles)(Head...)>
  static void into_cache(Head... head, Data source, Pool cache, Where slot_list, bool heads_first,
                         const NormArgument& norm, float factor, Data token_factors) {
    run_one(angles(head...), {"source", source}, {"the cache", cache, slot_list},
            {heads_first, norm, factor, token_factors});
  }

  // Where it overloads into_cache, only a Cache can tell the two apart.
  template <AngleSource (*angles)(Head...), class Given = CacheArgument>
  static void from_cache(Head... head, const Given& cache, Where slot_list, Data destination, bool heads_first) {
    run_one(angles(head...), {"the cache", cache, slot_list}, {"destination", destination}, {heads_first});
  }

  template <AngleSource (*angles)(Head...)>
  static void keys_in_array(Head... head, Data keys, bool heads_first, const NormArgument& norm) {
    run_one(angles(head...), {"keys", keys}, {}, {heads_first, norm});
  }

  template <AngleSource (*angles)(Head...)>
  static void keys_in_cache(Head... head, Pool cache, Where slot_list, const NormArgument& norm) {
    run_one(angles(head...), {"the cache", cache, slot_list}, {}, {false, norm});
  }
};

AngleSource unrotated() { return {}; }
AngleSource at_positions(const Rope& rope, Where positions) { return {&rope, positions}; }
AngleSource by_deltas(const Rope& rope, Deltas deltas) { return {&rope, deltas, Motion::shift_each}; }
AngleSource by_angles(const Angles& angles, const Layout& layout) { return {.angles = &angles, .layout = layout}; }
AngleSource rescaling(const Rope& from, const Rope& to, Where positions) {
  return {&to, positions, Motion::apply, &from};
}

constexpr const char* into_doc = "Rotates and stores in one pass, with one rounding to the destination's type.";
constexpr const char* store_doc = "Rotates token t, and stores it in slots[t]. A negative slot skips its token.";
constexpr const char* load_doc = "Rotate on read: loads slots[t] into token t, rotated.";

#define POSENC_HEADS_FIRST nb::kw_only(), "heads_first"_a = false

void bind_rope_calls(nb::class_<Rope>& rope) {
  using Apply = Moves<const Rope&, Where>;
  using Shift = Moves<const Rope&, Deltas>;
  rope.def("transpose", transpose, "positions"_a, "q"_a, "k"_a = nb::none(), POSENC_HEADS_FIRST,
           "The transpose of apply, for gradients: rotates back in place, and multiplies by the magnitude.")
      .def(
          "invert",
          [](const Rope& self, Where positions, Data heads, bool heads_first) {
            run_one({&self, positions, Motion::invert}, {"heads", heads}, {}, {heads_first});
          },
          "positions"_a, "heads"_a, POSENC_HEADS_FIRST,
          "The inverse of apply: rotates back in place, and divides by the magnitude.")
      .def("apply_into", Apply::into_array<at_positions>, "positions"_a, "source"_a, "destination"_a,
           POSENC_HEADS_FIRST, POSENC_NORM_AND_FACTORS, into_doc)
      .def("apply_into", Apply::from_cache<at_positions>, "positions"_a, "cache"_a, "slots"_a, "destination"_a,
           POSENC_HEADS_FIRST, load_doc)
      .def("apply_into", Apply::into_cache<at_positions>, "positions"_a, "source"_a, "cache"_a, "slots"_a,
           POSENC_HEADS_FIRST, POSENC_NORM_AND_FACTORS, store_doc)
      .def("shift", Shift::keys_in_array<by_deltas>, "deltas"_a, "keys"_a, POSENC_HEADS_FIRST, "norm"_a = nb::none(),
           "Moves rotated keys from position p to p + delta, in place. Give one delta a token, or one number for all.\n"
           "`norm` is the layer's k_norm: if it comes after the rotation, its weights are undone and redone.")
      .def("shift", Shift::keys_in_cache<by_deltas>, "deltas"_a, "cache"_a, "slots"_a, nb::kw_only(),
           "norm"_a = nb::none(), "The same in a cache, which is quantised again. A slot may not be named twice.")
      .def(
          "shift_into",
          [](const Rope& self, Deltas deltas, Data source, Data destination, bool heads_first,
             const NormArgument& norm) {
            run_one(by_deltas(self, deltas), {"source", source}, {"destination", destination}, {heads_first, norm});
          },
          "deltas"_a, "source"_a, "destination"_a, POSENC_HEADS_FIRST, "norm"_a = nb::none(),
          "Shifts into another array, and leaves the source as it was. The magnitude is not applied again.")
      .def(
          "shift_into",
          [](const Rope& self, Deltas deltas, Pool source, Where from, Pool destination, Where to,
             const NormArgument& norm) {
            run_one(by_deltas(self, deltas), {"source", source, from, "source_slots"},
                    {"destination", destination, to, "destination_slots"}, {false, norm});
          },
          "deltas"_a, "source"_a, "source_slots"_a, "destination"_a, "destination_slots"_a, nb::kw_only(),
          "norm"_a = nb::none(), "The same from slots to other slots, of one cache or of two.");
}

}  // namespace

void bind_rotation(nb::module_& module, nb::class_<Rope>& rope) {
  using Rotate = Moves<const Angles&, const Layout&>;
  using Rescale = Moves<const Rope&, const Rope&, Where>;
  bind_rope_calls(rope);
  module.def("store", Moves<>::into_cache<unrotated>, "source"_a, "cache"_a, "slots"_a, POSENC_HEADS_FIRST,
             POSENC_NORM_AND_FACTORS,
             "Stores token t in slots[t] without rotating it, for values. A negative slot skips it.");
  module.def("load", Moves<>::from_cache<unrotated, PoolArgument>, "cache"_a, "slots"_a, "destination"_a,
             POSENC_HEADS_FIRST,
             "Reads slots[t] into token t of the destination. A negative slot leaves that token as it was.");
  module.def("rotate_into", Rotate::into_array<by_angles>, "angles"_a, "layout"_a, "source"_a, "destination"_a,
             POSENC_HEADS_FIRST, POSENC_NORM_AND_FACTORS, into_doc);
  module.def("rotate_into", Rotate::from_cache<by_angles>, "angles"_a, "layout"_a, "cache"_a, "slots"_a,
             "destination"_a, POSENC_HEADS_FIRST, load_doc);
  module.def("rotate_into", Rotate::into_cache<by_angles>, "angles"_a, "layout"_a, "source"_a, "cache"_a, "slots"_a,
             POSENC_HEADS_FIRST, POSENC_NORM_AND_FACTORS, store_doc);
  module.def("rescale", Rescale::keys_in_array<rescaling>, "from_rope"_a, "to_rope"_a, "positions"_a, "keys"_a,
             POSENC_HEADS_FIRST, "norm"_a = nb::none(),
             "Changes keys that from_rope rotated at these positions into those that to_rope would make, in place.\n"
             "`norm` is as in Rope.shift.");
  module.def("rescale", Rescale::keys_in_cache<rescaling>, "from_rope"_a, "to_rope"_a, "positions"_a, "cache"_a,
             "slots"_a, nb::kw_only(), "norm"_a = nb::none(),
             "The same in a cache, where slots[t] holds the key at positions[t].");
}

}  // namespace posenc::python
