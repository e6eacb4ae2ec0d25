// Rotating by positions.
#include "norm_and_scale.hpp"
#include "posenc/rope/rescale.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

template <class Call>
void in_place(std::int64_t axes, const char* name, nb::handle positions, const Batch& heads, const Call& call) {
  const PositionRows at(name, positions, heads, axes);
  run_on(heads, [&](const Part& part, const auto& view) { return call(at.positions(part), view); });
}

// `call` takes the positions, and then Q alone or Q and K.
template <class Call>
void on_q_and_k(const Rope& rope, nb::handle positions, const Batch& q, const std::optional<ArrayArgument>& k_array,
                bool heads_first, const Call& call) {
  if (!k_array) return in_place(axes_of(rope), "positions", positions, q, call);
  const Batch k = Batch::rotated("k", *k_array, heads_first);
  const PositionRows at("positions", positions, q, axes_of(rope));
  run_on_both(q, k, [&](const Part& part, const auto&... views) { return call(at.positions(part), views...); });
}

void apply(const Rope& rope, Where positions, const ArrayArgument& q_array, const std::optional<ArrayArgument>& k,
           bool heads_first, const NormArgument* norm, float factor,
           const std::optional<ArrayArgument>& token_factors) {
  const Batch q = Batch::rotated("q", q_array, heads_first);
  const BatchOptions options(norm, factor, token_factors, q);
  options.require_one_array(k.has_value());
  if (!options.given()) {
    return on_q_and_k(rope, positions, q, k, heads_first, [&](const auto&... all) { return rope.apply(all...); });
  }
  const PositionRows at("positions", positions, q, axes_of(rope));
  run_on(q, [&](const Part& part, const auto& view) { return rope.apply(at.positions(part), view, options.at(part)); });
}

void transpose(const Rope& rope, Where positions, const ArrayArgument& q, const std::optional<ArrayArgument>& k,
               bool heads_first) {
  on_q_and_k(rope, positions, Batch::rotated("q", q, heads_first), k, heads_first,
             [&](const auto&... all) { return rope.transpose(all...); });
}

void invert(const Rope& rope, Where positions, const ArrayArgument& heads, bool heads_first) {
  in_place(axes_of(rope), "positions", positions, Batch::rotated("heads", heads, heads_first),
           [&](const Positions& at, const auto& view) { return rope.invert(at, view); });
}

void apply_into(const Rope& rope, Where positions, const ArrayArgument& source, const ArrayArgument& destination,
                bool heads_first, const NormArgument* norm, float factor,
                const std::optional<ArrayArgument>& token_factors) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const Batch to("destination", destination, Access::write, order_of(heads_first));
  const PositionRows at("positions", positions, from, axes_of(rope));
  const BatchOptions options(norm, factor, token_factors, from);
  run_on_both(from, to, [&](const Part& part, const auto&... views) {
    return options.given() ? rope.apply_into(at.positions(part), views..., options.at(part))
                           : rope.apply_into(at.positions(part), views...);
  });
}

void shift(const Rope& rope, const DeltasArgument& deltas, const ArrayArgument& keys, bool heads_first) {
  const Batch batch = Batch::rotated("keys", keys, heads_first);
  if (const std::optional<double> delta = one_delta(deltas)) {
    return run_on(batch, [&](const Part& /*part*/, const auto& view) { return rope.shift(*delta, view); });
  }
  in_place(axes_of(rope), "deltas", deltas, batch,
           [&](const Positions& by, const auto& view) { return rope.shift(by, view); });
}

void shift_into(const Rope& rope, const DeltasArgument& deltas, const ArrayArgument& source,
                const ArrayArgument& destination, bool heads_first) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const Batch to("destination", destination, Access::write, order_of(heads_first));
  if (const std::optional<double> delta = one_delta(deltas)) {
    return run_on_both(from, to,
                       [&](const Part& /*part*/, const auto&... views) { return rope.shift_into(*delta, views...); });
  }
  const PositionRows by("deltas", deltas, from, axes_of(rope));
  run_on_both(from, to,
              [&](const Part& part, const auto&... views) { return rope.shift_into(by.positions(part), views...); });
}

void rescale_keys(const Rope& from, const Rope& to, Where positions, const ArrayArgument& keys, bool heads_first) {
  in_place(axes_of(to), "positions", positions, Batch::rotated("keys", keys, heads_first),
           [&](const Positions& at, const auto& view) { return rescale(from, to, at, view); });
}

}  // namespace

void bind_rotation(nb::module_& module, nb::class_<Rope>& rope) {
  rope.def("apply", apply, "positions"_a, "q"_a, "k"_a = nb::none(), nb::kw_only(), "heads_first"_a = false,
           POSENC_NORM_AND_SCALE,
           "Rotates q, and k if it is given, in place. Each is [tokens, heads, dim] or [batch, tokens, heads, dim];\n"
           "with heads_first, heads come before tokens, as in Transformers. If it raises, nothing was written.\n\n"
           "For q alone, `norm` comes before the rotation, and `factor` and float32 `token_factors` after it.")
      .def("transpose", transpose, "positions"_a, "q"_a, "k"_a = nb::none(), nb::kw_only(), "heads_first"_a = false,
           "The transpose of apply, for gradients: rotates back in place, and multiplies by the magnitude.")
      .def("invert", invert, "positions"_a, "heads"_a, nb::kw_only(), "heads_first"_a = false,
           "The inverse of apply: rotates back in place, and divides by the magnitude.")
      .def("apply_into", apply_into, "positions"_a, "source"_a, "destination"_a, nb::kw_only(), "heads_first"_a = false,
           POSENC_NORM_AND_SCALE, "Rotates and stores in one pass, with one rounding to the destination's type.")
      .def("shift", shift, "deltas"_a, "keys"_a, nb::kw_only(), "heads_first"_a = false,
           "Moves rotated keys from position p to p + delta, in place. Give one delta a token, or one number for all.")
      .def("shift_into", shift_into, "deltas"_a, "source"_a, "destination"_a, nb::kw_only(), "heads_first"_a = false,
           "Shifts into another array, and leaves the source as it was. The magnitude is not applied again.");
  module.def("rescale", rescale_keys, "from_rope"_a, "to_rope"_a, "positions"_a, "keys"_a, nb::kw_only(),
             "heads_first"_a = false,
             "Changes keys that from_rope rotated at these positions into those that to_rope would make, in place.");
}

}  // namespace posenc::python
