// Angles that are made once and used in every layer, and cos/sin tables.
#include "angles.hpp"

#include <array>

#include "norm_and_scale.hpp"
#include "posenc/rope/rotate.hpp"
#include "posenc/rope/table.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

// A view of the Angles' own memory, which Python never fills again.
NumpyArray<const float> rows_of(const Angles& angles, std::span<const float> first_row) {
  const std::array shape{detail::to_size(angles.tokens()), detail::to_size(angles.dim() / 2)};
  const std::array<std::int64_t, 2> strides{detail::angle_row_size(angles.dim() / 2), 1};
  return {first_row.data(), shape.size(), shape.data(), nb::find(angles), strides.data()};
}

Angles angles_at(const Rope& rope, Where positions) {
  const PositionRows at("positions", positions);
  Angles angles;
  check(without_gil([&] { return rope.angles(at.positions(), angles); }));
  return angles;
}

Angles ragged_angles(const Rope& rope, const std::vector<std::pair<PositionsArgument, std::int64_t>>& sequences) {
  Angles angles;
  for (const auto& sequence : sequences) {
    const PositionRows at("positions", sequence.first);
    check(without_gil([&] { return rope.append_angles(at.positions(), sequence.second, angles); }));
  }
  return angles;
}

void rotate_by(const Angles& angles, const Layout& layout, const ArrayArgument& q_array,
               const std::optional<ArrayArgument>& k, bool heads_first, const NormArgument* norm, float factor,
               const std::optional<ArrayArgument>& token_factors) {
  const Batch q = Batch::rotated("q", q_array, heads_first);
  const BatchAngles by(angles, q);
  const BatchOptions options(norm, factor, token_factors, q);
  options.require_one_array(k.has_value());
  const auto plain = [&](const Part& part, const auto&... views) { return rotate(by.view(part), layout, views...); };
  if (k) return run_on_both(q, Batch::rotated("k", *k, heads_first), plain);
  if (!options.given()) return run_on(q, plain);
  run_on(q, [&](const Part& part, const auto& view) { return plain(part, view, options.at(part)); });
}

void rotate_by_into(const Angles& angles, const Layout& layout, const ArrayArgument& source,
                    const ArrayArgument& destination, bool heads_first, const NormArgument* norm, float factor,
                    const std::optional<ArrayArgument>& token_factors) {
  const Batch from("source", source, Access::read, order_of(heads_first));
  const BatchAngles by(angles, from);
  const BatchOptions options(norm, factor, token_factors, from);
  run_on_both(from, Batch("destination", destination, Access::write, order_of(heads_first)),
              [&](const Part& part, const auto&... views) {
                return options.given() ? rotate_into(by.view(part), layout, views..., options.at(part))
                                       : rotate_into(by.view(part), layout, views...);
              });
}

template <class Call>
void with_table(nb::handle cos_array, nb::handle sin_array, Access access, const Call& call) {
  const Array cosines("cos", cos_array, access);
  const Array sines("sin", sin_array, access);
  const detail::View cos = cosines.matrix();
  const detail::View sin = sines.matrix();
  if (cos.type != sin.type)
    bad_type("cos has dtype {} and sin {}; they must agree", cosines.dtype_name(), sines.dtype_name());
  check(without_gil([&] {
    return with_heads(cos, [&]<class T>(const Heads<T>& view) {
      return call(CosSinTable<T>{view, detail::ViewAccess::heads<T>(sin)});
    });
  }));
}

void export_to(const Rope& rope, Where positions, const ArrayArgument& cos, const ArrayArgument& sin) {
  const PositionRows at("positions", positions);
  with_table(cos, sin, Access::write, [&](const auto& table) { return export_table(rope, at.positions(), table); });
}

Angles look_up_in(const ArrayArgument& cos, const ArrayArgument& sin, Where positions,
                  const std::optional<Axes>& axes) {
  const PositionRows at("positions", positions);
  Angles angles;
  with_table(cos, sin, Access::weights,
             [&](const auto& table) { return look_up(table, at.positions(), angles, axes.value_or(Axes())); });
  return angles;
}

}  // namespace

void bind_angles(nb::module_& module, nb::class_<Rope>& rope) {
  nb::class_<Angles>(module, "Angles", "The cosines and sines of a step's tokens, with the magnitude in them.")
      .def_prop_ro("tokens", &Angles::tokens)
      .def_prop_ro("dim", &Angles::dim)
      .def_prop_ro(
          "cos", [](const Angles& self) { return rows_of(self, self.cos(0)); }, nb::rv_policy::reference,
          "[tokens, dim / 2], read-only.")
      .def_prop_ro(
          "sin", [](const Angles& self) { return rows_of(self, self.sin(0)); }, nb::rv_policy::reference,
          "[tokens, dim / 2], read-only.")
      .def("__repr__", [](const Angles& self) {
        return nb::str("<Angles of {} tokens, dim {}>").format(self.tokens(), self.dim());
      });
  rope.def("angles", angles_at, "positions"_a, "The angles of [tokens] or [axes, tokens] positions, for rotate.")
      .def("ragged_angles", ragged_angles, "sequences"_a,
           "The angles of several sequences, one after another. Each is (positions, length), and gets the frequencies\n"
           "of for_length(length); this Rope need not be pinned.");
  module.def(
      "rotate", rotate_by, "angles"_a, "layout"_a, "q"_a, "k"_a = nb::none(), nb::kw_only(), "heads_first"_a = false,
      POSENC_NORM_AND_SCALE,
      "Rotates in place as Rope.apply does. With a batch axis, the angles are those of one sequence, or of all.");
  module.def("rotate_into", rotate_by_into, "angles"_a, "layout"_a, "source"_a, "destination"_a, nb::kw_only(),
             "heads_first"_a = false, POSENC_NORM_AND_SCALE,
             "Rotates and stores in one pass, with one rounding to the destination's type.");
  module.def(
      "export_table", export_to, "rope"_a, "positions"_a, "cos"_a, "sin"_a,
      "Writes magnitude * cos and magnitude * sin of positions[r] to row r of two [rows, dim / 2] arrays, which\n"
      "may be the halves of one.");
  module.def("look_up", look_up_in, "cos"_a, "sin"_a, "positions"_a, "axes"_a = nb::none(),
             "The angles in these rows of your own [rows, dim / 2] tables.");
}

}  // namespace posenc::python
