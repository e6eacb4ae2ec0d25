// The calls that read or write a Cache.
#include "angles.hpp"
#include "cache.hpp"
#include "norm_and_scale.hpp"
#include "posenc/cache/store.hpp"
#include "posenc/rope/rescale.hpp"
#include "posenc/rope/rotate.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

using Data = const ArrayArgument&;
using Pool = const CacheArgument&;
using Factors = const std::optional<ArrayArgument>&;

// Makes call(part, heads, cache, slots) for each part of the batch.
template <class Call>
void beside_cache(const Batch& batch, Pool pool, Access access, nb::handle slot_list, const Call& call) {
  const BorrowedCache borrowed(pool, access);
  const PositionRows slots("slots", slot_list, batch);
  slots.require_slots();
  if (access == Access::write && batch.sequences() > 1 && batch.tokens() > 0 && slots.shared()) {
    bad_value("all {} sequences would be stored in the same slots; give slots as [batch, tokens]", batch.sequences());
  }
  // A trial's views have no heads, so its cache has none either.
  Cache headless = borrowed.cache();
  headless.heads = 0;
  headless.head_scales = {};
  headless.token_scales = {};
  run_on(batch, [&](const Part& part, const auto& view) {
    const detail::View whole = batch.view({part.sequence});
    if (part.trial && !whole.empty() && borrowed.view().extent_bytes > 0 &&
        detail::footprint_of(whole).meets(detail::footprint_of(borrowed.view()))) {
      return Status::error("{} and the cache overlap in memory; they must share no byte", batch.name());
    }
    return call(part, view, part.trial ? headless : borrowed.cache(), slots.slots(part));
  });
}

PositionRows slots_of(const char* name, nb::handle list) {
  PositionRows slots(name, list);
  slots.require_slots();
  return slots;
}

void store_values(Data source, Pool pool, Where slots, bool heads_first, const NormArgument* norm, float factor,
                  Factors token_factors) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const BatchOptions options(norm, factor, token_factors, from);
  beside_cache(from, pool, Access::write, slots,
               [&](const Part& part, const auto&... ends) { return store(ends..., options.at(part)); });
}

void apply_and_store(const Rope& rope, Where positions, Data source, Pool pool, Where slots, bool heads_first,
                     const NormArgument* norm, float factor, Factors token_factors) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const PositionRows at("positions", positions, from, axes_of(rope));
  const BatchOptions options(norm, factor, token_factors, from);
  beside_cache(from, pool, Access::write, slots, [&](const Part& part, const auto&... ends) {
    return rope.apply_into(at.positions(part), ends..., options.at(part));
  });
}

void rotate_and_store(const Angles& angles, const Layout& layout, Data source, Pool pool, Where slots, bool heads_first,
                      const NormArgument* norm, float factor, Factors token_factors) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const BatchAngles by(angles, from);
  const BatchOptions options(norm, factor, token_factors, from);
  beside_cache(from, pool, Access::write, slots, [&](const Part& part, const auto&... ends) {
    return rotate_into(by.view(part), layout, ends..., options.at(part));
  });
}

void load_values(Pool pool, Where slots, Data destination, bool heads_first) {
  beside_cache(Batch("destination", destination, Access::write, order_of(heads_first)), pool, Access::read, slots,
               [](const Part& /*part*/, const auto& view, const auto&... from) { return load(from..., view); });
}

void load_and_apply(const Rope& rope, Where positions, Pool pool, Where slots, Data destination, bool heads_first) {
  const Batch to("destination", destination, Access::write, order_of(heads_first));
  const PositionRows at("positions", positions, to, axes_of(rope));
  beside_cache(to, pool, Access::read, slots, [&](const Part& part, const auto& view, const auto&... from) {
    return rope.apply_into(at.positions(part), from..., view);
  });
}

void load_and_rotate(const Angles& angles, const Layout& layout, Pool pool, Where slots, Data destination,
                     bool heads_first) {
  const Batch to("destination", destination, Access::write, order_of(heads_first));
  const BatchAngles by(angles, to);
  beside_cache(to, pool, Access::read, slots, [&](const Part& part, const auto& view, const auto&... from) {
    return rotate_into(by.view(part), layout, from..., view);
  });
}

// `call` takes one number for all tokens, or Positions.
template <class Call>
void with_deltas(nb::handle deltas, const Call& call) {
  if (const std::optional<double> delta = one_delta(deltas)) return check(without_gil([&] { return call(*delta); }));
  const PositionRows by("deltas", deltas);
  check(without_gil([&] { return call(by.positions()); }));
}

void shift_cache(const Rope& rope, const DeltasArgument& deltas, Pool pool, Where slot_list) {
  const BorrowedCache keys(pool, Access::write);
  const PositionRows slots = slots_of("slots", slot_list);
  with_deltas(deltas, [&](const auto& by) { return rope.shift(by, keys.cache(), slots.slots()); });
}

void shift_between_caches(const Rope& rope, const DeltasArgument& deltas, Pool source, Where source_slots,
                          Pool destination, Where destination_slots) {
  const BorrowedCache from(source, Access::read);
  const BorrowedCache to(destination, Access::write);
  const PositionRows read = slots_of("source_slots", source_slots);
  const PositionRows written = slots_of("destination_slots", destination_slots);
  with_deltas(deltas, [&](const auto& by) {
    return rope.shift_into(by, from.cache(), read.slots(), to.cache(), written.slots());
  });
}

void rescale_cache(const Rope& from, const Rope& to, Where positions, Pool pool, Where slot_list) {
  const BorrowedCache keys(pool, Access::write);
  const PositionRows at("positions", positions);
  const PositionRows slots = slots_of("slots", slot_list);
  check(without_gil([&] { return rescale(from, to, at.positions(), keys.cache(), slots.slots()); }));
}

}  // namespace

void bind_cache_calls(nb::module_& module, nb::class_<Rope>& rope) {
  constexpr const char* store_doc = "Rotates token t, and stores it in slots[t]. A negative slot skips its token.";
  constexpr const char* load_doc = "Rotate on read: loads slots[t] into token t, rotated.";
  module.def("store", store_values, "source"_a, "cache"_a, "slots"_a, nb::kw_only(), "heads_first"_a = false,
             POSENC_NORM_AND_SCALE,
             "Stores token t in slots[t] without rotating it, for values. A negative slot skips it.");
  module.def("load", load_values, "cache"_a, "slots"_a, "destination"_a, nb::kw_only(), "heads_first"_a = false,
             "Reads slots[t] into token t of the destination. A negative slot leaves that token as it was.");
  module.def("rotate_into", rotate_and_store, "angles"_a, "layout"_a, "source"_a, "cache"_a, "slots"_a, nb::kw_only(),
             "heads_first"_a = false, POSENC_NORM_AND_SCALE, store_doc);
  module.def("rotate_into", load_and_rotate, "angles"_a, "layout"_a, "cache"_a, "slots"_a, "destination"_a,
             nb::kw_only(), "heads_first"_a = false, load_doc);
  module.def("rescale", rescale_cache, "from_rope"_a, "to_rope"_a, "positions"_a, "cache"_a, "slots"_a,
             "The same in a cache, where slots[t] holds the key at positions[t].");
  rope.def("apply_into", apply_and_store, "positions"_a, "source"_a, "cache"_a, "slots"_a, nb::kw_only(),
           "heads_first"_a = false, POSENC_NORM_AND_SCALE, store_doc)
      .def("apply_into", load_and_apply, "positions"_a, "cache"_a, "slots"_a, "destination"_a, nb::kw_only(),
           "heads_first"_a = false, load_doc)
      .def("shift", shift_cache, "deltas"_a, "cache"_a, "slots"_a,
           "The same in a cache, which is quantised again. A slot may not be named twice.")
      .def("shift_into", shift_between_caches, "deltas"_a, "source"_a, "source_slots"_a, "destination"_a,
           "destination_slots"_a, "The same from slots to other slots, of one cache or of two.");
}

}  // namespace posenc::python
