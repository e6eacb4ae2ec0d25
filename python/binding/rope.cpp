// Making, showing and pickling a Rope.
#include "posenc/rope/rope.hpp"

#include "posenc/rope/axes.hpp"
#include "readers.hpp"
#include "record.hpp"
#include "scaling.hpp"

namespace posenc::python {

POSENC_CHOICES(ImageFrequencies, "'shared', 'alternating'");

namespace {

struct ScalingOrBlock : nb::object {
  NB_OBJECT_DEFAULT(ScalingOrBlock, object, "Scaling | dict[str, typing.Any] | str", is_anything)
};

const detail::RopePlan& plan_of(const Rope& rope) { return detail::RopeAccess::plan(rope); }

// Nothing if the Rope was made from a list of frequencies.
std::optional<double> base_of(const Rope& rope) {
  const Result<Rope> plain = Rope::create({.dim = rope.dim(), .base = plan_of(rope).base});
  if (!plain.ok() || plan_of(plain.value()).trained != plan_of(rope).trained) return {};
  return plan_of(rope).base;
}

std::optional<std::int64_t> pinned_length(const Rope& rope) {
  if (!rope.depends_on_length() || plan_of(rope).needs_length) return {};
  return plan_of(rope).length;
}

// Only tuples, numbers and strings, so that posenc.torch can put it in a graph as JSON.
nb::tuple rope_settings(const Rope& rope) {
  const std::optional<double> base = base_of(rope);
  const std::vector<double>& trained = plan_of(rope).trained;
  return nb::make_tuple(rope.dim(), base, nb::tuple(nb::cast(base ? std::vector<double>() : trained)),
                        scaling_state(plan_of(rope).scaling), rope.layout().pairing, rope.layout().placement,
                        nb::cast(rope.axes()).attr("__reduce__")()[1], pinned_length(rope));
}

// A model's Rope adds what it knows of the model's heads, which equality leaves out.
nb::tuple rope_state(const Rope& rope) {
  const detail::ModelHeads& model = plan_of(rope).model;
  if (model.dim == 0 && model.key_norm == detail::KeyNorm::none) return rope_settings(rope);
  return nb::tuple(rope_settings(rope) + nb::make_tuple(model.dim, model.latent_row, static_cast<int>(model.key_norm)));
}

Rope rope_from_settings(nb::handle state) {
  const auto dim = nb::cast<std::int64_t>(state[0]);
  const auto base = nb::cast<std::optional<double>>(state[1]);
  const Scaling scaling = scaling_from_state(state[3]);
  const Layout layout{nb::cast<Pairing>(state[4]), nb::cast<Placement>(state[5])};
  const auto axes = nb::cast<Axes>(nb::type<Axes>()(*nb::tuple(state[6])));
  if (dim == 0) return checked(Rope::none().with_layout(layout));
  if (!base) {  // Such a Rope's scaling is its magnitude alone.
    const double magnitude = checked(Rope::create({.dim = dim, .scaling = scaling})).frequencies().magnitude;
    return checked(Rope::from_frequencies({nb::cast<std::vector<double>>(state[2]), magnitude}, layout, axes));
  }
  const Rope rope = checked(Rope::create({dim, *base, scaling, layout, axes}));
  return state[7].is_none() ? rope : checked(rope.for_length(nb::cast<std::int64_t>(state[7])));
}

Rope rope_from_state(nb::handle state) {
  if (nb::len(state) <= 8) return rope_from_settings(state);
  return detail::RopeAccess::for_model(rope_from_settings(state),
                                       {nb::cast<std::int64_t>(state[8]), nb::cast<std::int64_t>(state[9]),
                                        static_cast<detail::KeyNorm>(nb::cast<int>(state[10]))});
}

nb::str describe(const Rope& rope) {
  if (rope.dim() == 0) return nb::str("Rope.none()");
  const std::optional<double> base = base_of(rope);
  nb::list parts;
  if (base) {
    parts.append(nb::str("Rope(dim={}, base={}").format(rope.dim(), *base));
    if (const nb::object scaling = to_python(plan_of(rope).scaling); !scaling.is_none()) {
      parts.append(nb::str("scaling={!r}").format(scaling));
    }
  } else {
    const Frequencies given{plan_of(rope).trained, rope.frequencies().magnitude};
    parts.append(nb::str("Rope.from_frequencies({!r}").format(given));
  }
  parts.append(nb::str("pairing={!r}").format(rope.layout().pairing));
  if (rope.layout().placement != Placement::front)
    parts.append(nb::str("placement={!r}").format(rope.layout().placement));
  if (rope.axes() != Axes()) parts.append(nb::str("axes={!r}").format(rope.axes()));
  const std::optional<std::int64_t> length = pinned_length(rope);
  return nb::str(length ? "{}).for_length({})" : "{})").format(nb::str(", ").attr("join")(parts), length);
}

void bind_rope_settings(nb::module_& module) {
  record<Layout>(
      module, "Layout",
      "Which channels form a pair ('half' is x0 x1 y0 y1, 'interleaved' x0 y0 x1 y1), and where the rotated\n"
      "ones lie in a wider head.",
      POSENC_FIELD(Layout, pairing), POSENC_FIELD(Layout, placement));
  record<Frequencies>(module, "Frequencies",
                      "A token at position p rotates pair i by p * values[i] radians, times the magnitude.",
                      POSENC_FIELD(Frequencies, values), POSENC_FIELD(Frequencies, magnitude));
  record<Axes>(module, "Axes",
               "Gives a token `count` coordinates: pair i rotates by coordinate axis_of_pair[i], at the frequency of\n"
               "pair frequency_of_pair[i], or at its own if that list is empty.",
               POSENC_FIELD(Axes, count), POSENC_FIELD(Axes, axis_of_pair), POSENC_FIELD(Axes, frequency_of_pair));
  using Sections = const std::vector<std::int64_t>&;
  module.def(
      "mrope_blocks", [](Sections sections) { return checked(mrope_blocks(sections)); }, "sections"_a,
      "M-RoPE in blocks (Qwen2-VL): [2, 3, 3] gives TTHHHWWW. The sections must add up to dim / 2.");
  module.def(
      "mrope_interleaved", [](Sections sections) { return checked(mrope_interleaved(sections)); }, "sections"_a,
      "Interleaved M-RoPE (Qwen3-VL): [4, 2, 2] gives THWTHWTT. The sections must add up to dim / 2.");
  module.def(
      "image_axes",
      [](std::int64_t dim, ImageFrequencies frequencies) { return checked(image_axes(dim, frequencies)); }, "dim"_a,
      "frequencies"_a, "2-D RoPE: the first half of the pairs follow a patch's row, and the rest its column.");
}

}  // namespace

void bind_rope(nb::module_& module) {
  bind_rope_settings(module);
  const RopeOptions defaults;
  nb::class_<Rope> rope(module, "Rope",
                        "Rotary position embedding. A token at position p has pair i of every head rotated by\n"
                        "p * frequencies.values[i] radians, and multiplied by the magnitude. It is immutable.");
  rope.def(
          "__init__",
          [](Rope* self, std::int64_t dim, double base, const ScalingOrBlock& scaling, Pairing pairing,
             Placement placement, const std::optional<Axes>& axes) {
            RopeOptions options{
                .dim = dim, .base = base, .layout = {pairing, placement}, .axes = axes.value_or(Axes())};
            const bool is_block = !scaling.is_none() && !nb::try_cast(scaling, options.scaling);
            new (self) Rope(is_block ? rope_from_block(options, scaling) : checked(Rope::create(options)));
          },
          "dim"_a, "base"_a = defaults.base, "scaling"_a.none() = nb::none(), "pairing"_a = defaults.layout.pairing,
          "placement"_a = defaults.layout.placement, "axes"_a = nb::none(),
          "`dim` channels of a head rotate; the head may be wider. Pair i was trained at base^(-2i/dim) radians a "
          "token.\n`scaling` may be a config's block, as a dict or JSON text, with its rope_theta and mrope_section.")
      .def_static(
          "from_frequencies",
          [](const Frequencies& frequencies, Pairing pairing, Placement placement, const std::optional<Axes>& axes) {
            return checked(Rope::from_frequencies(frequencies, {pairing, placement}, axes.value_or(Axes())));
          },
          "frequencies"_a, "pairing"_a = defaults.layout.pairing, "placement"_a = defaults.layout.placement,
          "axes"_a = nb::none(), "From your own frequencies, one per pair.")
      .def_static("none", &Rope::none, "NoPE: a Rope of dim 0, which rotates nothing.")
      .def_prop_ro("dim", &Rope::dim, "The rotated channels of a head.")
      .def_prop_ro("base", base_of, "The base before scaling; None if it was made from a list of frequencies.")
      .def_prop_ro("scaling", [](const Rope& self) { return to_python(plan_of(self).scaling); })
      .def_prop_ro("layout", &Rope::layout)
      .def_prop_ro("axes", [](const Rope& self) { return self.axes(); })
      .def_prop_ro(
          "frequencies", [](const Rope& self) { return self.frequencies(); },
          "At the pinned length; if none has been given, at the shortest.")
      .def_prop_ro(
          "trained_frequencies", [](const Rope& self) { return Rope(self).trained_frequencies(); }, "Before scaling.")
      .def(
          "with_layout", [](const Rope& self, const Layout& layout) { return checked(self.with_layout(layout)); },
          "layout"_a, "This Rope with another layout.")
      .def_prop_ro("depends_on_length", &Rope::depends_on_length)
      .def(
          "for_length", [](const Rope& self, std::int64_t length) { return checked(self.for_length(length)); },
          "length"_a,
          "This Rope, pinned to a sequence of `length` tokens. One that depends on the length must be pinned before "
          "use.")
      .def("next_change", &Rope::next_change, "length"_a,
           "The least length above this one that has other frequencies, or None.")
      .def("same_mapping", &Rope::same_mapping, "length"_a, "other_length"_a,
           "Whether keys that were rotated at one length are still right at the other.")
      .def("__repr__", describe)
      .def(
          "__eq__", [](const Rope& self, const Rope& other) { return rope_settings(self).equal(rope_settings(other)); },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Rope& self) { return nb::hash(rope_settings(self)); })
      .def("__getstate__", rope_state)
      .def("__setstate__", [](Rope* self, nb::handle state) { new (self) Rope(rope_from_state(state)); });
  bind_angles(module, rope);
  bind_layer(module, rope);
  bind_rotation(module, rope);
}

}  // namespace posenc::python
