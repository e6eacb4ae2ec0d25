// Encodings that are added to the embeddings.
#include "absolute.hpp"

#include "posenc/absolute/learned.hpp"
#include "posenc/absolute/sinusoidal.hpp"
#include "positions.hpp"
#include "scaling.hpp"

namespace posenc::python {

POSENC_CHOICES(SinusoidalLayout, "'interleaved', 'sines_first', 'cosines_first'");
POSENC_CHOICES(SinusoidalExponent, "'paper', 'fairseq'");

namespace {

template <class Call>
void on_embeddings(const char* name, nb::handle positions, nb::handle embeddings, const Call& call) {
  const Batch batch(name, embeddings, Access::write, Order::tokens_dim);
  const PositionRows at("positions", positions, batch);
  run_on(batch, [&](const Part& part, const auto& view) { return call(at.positions(part), view); });
}

// A tensor can be given new memory, so the table is borrowed afresh in each call.
struct LearnedTable {
  ArrayArgument table;
  LearnedOptions options;

  template <class Call>
  auto use(const Call& call) const {
    const Array array("table", table, Access::weights);
    const detail::View rows = array.matrix();
    return call(checked(with_heads(rows, [&](const auto& view) { return Learned::create(view, options); })), rows);
  }

  [[nodiscard]] std::int64_t dim() const {
    return use([](const Learned& learned, const detail::View& /*rows*/) { return learned.dim(); });
  }
  [[nodiscard]] std::int64_t length() const {
    return use([](const Learned& learned, const detail::View& /*rows*/) { return learned.length(); });
  }
};

// So that the collector sees the table, which may hold this object in turn.
int visit_learned(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<LearnedTable>(self)->table.ptr());
  return 0;
}

void add_learned(const LearnedTable& self, Where positions, const ArrayArgument& embeddings) {
  const Batch batch("embeddings", embeddings, Access::write, Order::tokens_dim);
  const PositionRows at("positions", positions, batch);
  self.use([&](const Learned& learned, const detail::View& rows) {
    run_on(batch, [&](const Part& part, const auto& view) {
      if (part.only_checks) POSENC_TRY(detail::check_apart("table", rows, "embeddings", batch.view({part.sequence})));
      return learned.add(at.positions(part), view);
    });
  });
}

// The C++ class does not give its settings back.
struct BoundSinusoidal : Sinusoidal {
  SinusoidalOptions options;
  std::optional<std::int64_t> length{};
};

void construct_sinusoidal(BoundSinusoidal* self, const SinusoidalOptions& options, std::optional<std::int64_t> length) {
  const Sinusoidal made = checked(Sinusoidal::create(options));
  new (self) BoundSinusoidal{length ? checked(made.for_length(*length)) : made, options, length};
}

void bind_sinusoidal(nb::module_& module) {
  const SinusoidalOptions defaults;
  nb::class_<BoundSinusoidal>(
      module, "Sinusoidal",
      "A token at position p gets the sine and cosine of (p + offset) * frequency[i] for each pair i.")
      .def(
          "__init__",
          [](BoundSinusoidal* self, std::int64_t dim, double base, const Scaling* scaling, SinusoidalLayout layout,
             SinusoidalExponent exponent, std::int64_t offset, std::optional<std::int64_t> padding_row) {
            construct_sinusoidal(self, {dim, base, or_none(scaling), layout, exponent, offset, padding_row}, {});
          },
          "dim"_a, "base"_a = defaults.base, "scaling"_a = nb::none(), "layout"_a = defaults.layout,
          "exponent"_a = defaults.exponent, "offset"_a = defaults.offset, "padding_row"_a = nb::none())
      .def("__getstate__",
           [](const BoundSinusoidal& self) { return nb::make_tuple(keywords(self.options), self.length); })
      .def("__setstate__",
           [](BoundSinusoidal* self, const std::pair<nb::dict, std::optional<std::int64_t>>& state) {
             const nb::object unpinned = nb::type<BoundSinusoidal>()(**state.first);
             construct_sinusoidal(self, nb::cast<const BoundSinusoidal&>(unpinned).options, state.second);
           })
      .def_prop_ro("dim", &Sinusoidal::dim)
      .def_prop_ro("frequencies", [](const BoundSinusoidal& self) { return self.frequencies(); })
      .def_prop_ro("depends_on_length", &Sinusoidal::depends_on_length)
      .def(
          "for_length",
          [](const BoundSinusoidal& self, std::int64_t length) {
            return BoundSinusoidal{checked(self.for_length(length)), self.options, length};
          },
          "length"_a, "This encoding, pinned to a sequence of `length` tokens.")
      .def(
          "add",
          [](const BoundSinusoidal& self, Where positions, const ArrayArgument& embeddings) {
            on_embeddings("embeddings", positions, embeddings, [&](const auto&... all) { return self.add(all...); });
          },
          "positions"_a, "embeddings"_a, "Adds each token's row in place, to [tokens, dim] or [batch, tokens, dim].")
      .def(
          "fill",
          [](const BoundSinusoidal& self, Where positions, const ArrayArgument& table) {
            on_embeddings("table", positions, table, [&](const auto&... all) { return self.fill(all...); });
          },
          "positions"_a, "table"_a, "Overwrites each row of a [tokens, dim] table with that of its position.")
      .def("__repr__", [](const BoundSinusoidal& self) {
        return nb::str("<Sinusoidal of dim {}, with {!r}>").format(self.dim(), self.frequencies());
      });
}

}  // namespace

nb::dict keywords(const LearnedOptions& options) {
  return make_dict("offset"_a = options.offset, "rows"_a = options.rows);
}

nb::dict keywords(const SinusoidalOptions& options) {
  return make_dict("dim"_a = options.dim, "base"_a = options.base, "scaling"_a = to_python(options.scaling),
                   "layout"_a = options.layout, "exponent"_a = options.exponent, "offset"_a = options.offset,
                   "padding_row"_a = options.padding_row);
}

void bind_absolute(nb::module_& module) {
  bind_sinusoidal(module);
  static PyType_Slot collected[] = {{Py_tp_traverse, reinterpret_cast<void*>(visit_learned)}, {0, nullptr}};
  nb::class_<LearnedTable>(module, "Learned", "A token at position p gets row p + offset of a checkpoint's table.",
                           nb::type_slots(collected))
      .def(
          "__init__",
          [](LearnedTable* self, const ArrayArgument& table, std::int64_t offset, std::int64_t rows) {
            const LearnedTable made{table, {offset, rows}};
            static_cast<void>(made.dim());  // Raises now if the table will not do.
            new (self) LearnedTable(made);
          },
          "table"_a, "offset"_a = LearnedOptions().offset, "rows"_a = LearnedOptions().rows,
          "Keeps the [rows, width] table, without a copy. If `rows` is not 0, the table must have that many.")
      .def_prop_ro("dim", &LearnedTable::dim)
      .def_prop_ro("length", &LearnedTable::length, "The longest sequence that the table serves.")
      .def("add", add_learned, "positions"_a, "embeddings"_a,
           "Adds each token's row in place, to [tokens, dim] or [batch, tokens, dim].")
      .def("__reduce__",
           [](nb::handle self) {
             const auto& made = nb::cast<const LearnedTable&>(self);
             return remake(self, nb::make_tuple(made.table), keywords(made.options));
           })
      .def("__repr__", [](const LearnedTable& self) {
        return nb::str("<Learned of dim {}, for {} tokens, offset {}>")
            .format(self.dim(), self.length(), self.options.offset);
      });
  module.def(
      "resize_table",
      [](const ArrayArgument& source, const ArrayArgument& destination, ResizeAlignment alignment,
         std::int64_t offset) {
        between_tables(source, destination,
                       [&](const auto& from, const auto& to) { return resize_table(from, to, {alignment, offset}); });
      },
      "source"_a, "destination"_a, "alignment"_a = ResizeOptions().alignment, "offset"_a = ResizeOptions().offset,
      "Stretches or shrinks a learned [rows, width] table linearly. Rows before `offset` are copied as they are.");
}

}  // namespace posenc::python
