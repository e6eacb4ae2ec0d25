// Angles that are made once and used in every layer, and cos/sin tables.
#include <array>

#include "call.hpp"
#include "gpu.hpp"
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

void export_to(const Rope& rope, Where positions, const ArrayArgument& cos, const ArrayArgument& sin) {
  Device device;
  const BorrowedTable table(cos, sin, Access::write, &device);
  const PositionRows at("positions", positions, &device);
  if (device.is_gpu()) {
    return export_table_on_gpu(
        table.view().cos, table.view().sin,
        {device.where.device_id, current_stream(device.where), &rope, nullptr, at.index_arrays().all()});
  }
  check(without_gil([&] { return table.view().fill(detail::RopeAccess::plan(rope), at.positions()); }));
}

Angles look_up_in(const ArrayArgument& cos, const ArrayArgument& sin, Where positions,
                  const std::optional<Axes>& axes) {
  const BorrowedTable table(cos, sin, Access::weights, nullptr);
  const PositionRows at("positions", positions);
  Angles angles;
  check(without_gil([&] { return table.view().look_up(at.positions(), axes.value_or(Axes()), angles); }));
  return angles;
}

// The cosines and sines, as a table whose rows are the tokens.
void restore_angles(Angles* self, const std::pair<ArrayArgument, ArrayArgument>& state) {
  const nb::object rows = nb::builtins()["range"](nb::len(state.first));
  new (self) Angles(look_up_in(state.first, state.second, nb::borrow<PositionsArgument>(rows), {}));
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
      .def("__getstate__", [](nb::handle self) { return nb::make_tuple(self.attr("cos"), self.attr("sin")); })
      .def("__setstate__", restore_angles)
      .def("__repr__", [](const Angles& self) {
        return nb::str("<Angles of {} tokens, dim {}>").format(self.tokens(), self.dim());
      });
  rope.def("angles", angles_at, "positions"_a, "The angles of [tokens] or [axes, tokens] positions, for rotate.")
      .def("ragged_angles", ragged_angles, "sequences"_a,
           "The angles of several sequences, one after another. Each is (positions, length), and gets the frequencies\n"
           "of for_length(length); this Rope need not be pinned.");
  module.def(
      "export_table", export_to, "rope"_a, "positions"_a, "cos"_a, "sin"_a,
      "Writes magnitude * cos and magnitude * sin of positions[r] to row r of two [rows, dim / 2] arrays, which\n"
      "may be the halves of one.");
  module.def("look_up", look_up_in, "cos"_a, "sin"_a, "positions"_a, "axes"_a = nb::none(),
             "The angles in these rows of your own [rows, dim / 2] tables.");
}

}  // namespace posenc::python
