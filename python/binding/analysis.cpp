// Bands, query temperatures and padding masks.
#include "posenc/rope/analysis.hpp"

#include "posenc/core/padding.hpp"
#include "posenc/rope/query_temperature.hpp"
#include "positions.hpp"
#include "record.hpp"

namespace posenc::python {

POSENC_CHOICES(Band, "'kept', 'blended', 'interpolated', 'still'");

namespace {

NumpyArray<float> temperature_factors(const QueryTemperature& temperature, Where positions) {
  const PositionRows at("positions", positions);
  check(at.positions().check());
  std::vector<float> factors(detail::to_size(at.tokens()));
  check(without_gil([&] { return temperature.factors(at.positions(), factors); }));
  return to_numpy(std::move(factors), {at.tokens()});
}

NumpyArray<std::int64_t> number_tokens(Where given, std::int64_t first, std::int64_t padding) {
  const nb::object flags = numpy().attr("asarray")(given).attr("astype")("i8", "order"_a = "C", "casting"_a = "safe");
  const Array mask("mask", flags, Access::read);
  if (mask.ndim() != 1 && mask.ndim() != 2) {
    bad_value("mask has shape {}; it must be [tokens] or [batch, tokens]", mask.shape_tuple());
  }
  std::vector<std::int64_t> positions(detail::to_size(mask.size()));
  const std::span all(reinterpret_cast<const std::int64_t*>(mask.data()), positions.size());
  const std::size_t tokens = detail::to_size(mask.shape(mask.ndim() - 1));
  for (std::size_t start = 0; start < all.size(); start += tokens) {
    check(
        positions_from_mask(all.subspan(start, tokens), std::span(positions).subspan(start, tokens), {first, padding}));
  }
  return mask.ndim() == 1 ? to_numpy(std::move(positions), {mask.shape(0)})
                          : to_numpy(std::move(positions), {mask.shape(0), mask.shape(1)});
}

}  // namespace

void bind_analysis(nb::module_& module) {
  record<PairBand>(module, "PairBand", "What a scaling does to one pair. Wavelengths are in tokens.",
                   POSENC_FIELD(PairBand, band), POSENC_FIELD(PairBand, trained_wavelength),
                   POSENC_FIELD(PairBand, wavelength), POSENC_FIELD(PairBand, stretch),
                   POSENC_FIELD(PairBand, reaches_unseen_angles));
  module.def(
      "analyze_bands",
      [](const Rope& rope, std::int64_t trained_length, std::int64_t length, double factor, double base_ratio) {
        return checked(analyze_bands(rope, {trained_length, length, factor, base_ratio}));
      },
      "rope"_a, "trained_length"_a, "length"_a, "factor"_a = BandOptions().factor,
      "base_ratio"_a = BandOptions().base_ratio,
      "One PairBand per pair, at this length. `factor` is the stretch of a fully interpolated pair; 0 for the "
      "largest.\n"
      "`base_ratio` is the Rope's base over the one that the model was trained with.");

  nb::class_<QueryTemperature> temperature(
      module, "QueryTemperature",
      "The factor on a whole query at position p: 1 + beta * ln(1 + floor((p + offset) / trained_length)).\n"
      "If `logarithmic`: 1 up to trained_length, then 1 + beta * (ln(p + offset) / ln(trained_length) - 1).");
  temperature
      .def(
          "__init__",
          [](QueryTemperature* self, double beta, std::int64_t trained_length, std::int64_t offset, bool logarithmic) {
            new (self) QueryTemperature(checked(QueryTemperature::create({beta, trained_length, offset, logarithmic})));
          },
          "beta"_a, "trained_length"_a, "offset"_a = QueryTemperatureOptions().offset, "logarithmic"_a = false)
      .def_static("none", &QueryTemperature::none, "Every factor is 1.")
      .def_prop_ro("beta", [](const QueryTemperature& self) { return self.options().beta; })
      .def_prop_ro("trained_length", [](const QueryTemperature& self) { return self.options().trained_length; })
      .def_prop_ro("offset", [](const QueryTemperature& self) { return self.options().offset; })
      .def_prop_ro("logarithmic", [](const QueryTemperature& self) { return self.options().logarithmic; })
      .def("factors", temperature_factors, "positions"_a, "One factor per position.");
  add_value_methods(temperature, {"beta", "trained_length", "offset", "logarithmic"});

  module.def("positions_from_mask", number_tokens, "mask"_a, "first"_a = MaskOptions().first,
             "padding"_a = MaskOptions().padding,
             "Numbers the real tokens of a [tokens] or [batch, tokens] mask of integers or bools, from `first` on.");
}

}  // namespace posenc::python
