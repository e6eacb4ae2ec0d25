#include "posenc/scaling/long_rope_json.hpp"
#include "posenc/scaling/long_rope_search.hpp"
#include "scaling.hpp"

namespace posenc::python {
namespace {

using Loss = nb::typed<nb::callable, double(Policy<LongRope>)>;

struct ProgressArgument : nb::object {
  NB_OBJECT_DEFAULT(ProgressArgument, object, "bool | collections.abc.Callable[[LongRopeFit], object]", is_anything)
};

void show(const LongRopeFit& fit, std::int64_t round, std::int64_t rounds) {
  nb::print(nb::str("LongRoPE search, round {} of {}: loss {:.6g} after {} candidates")
                .format(round, rounds, fit.loss, fit.evaluations),
            nb::handle(), PySys_GetObject("stderr"));
}

LongRopeFit search(const Loss& loss, const LongRopeSearchOptions& options, const ProgressArgument& progress) {
  if (!nb::isinstance<nb::bool_>(progress) && !nb::isinstance<nb::callable>(progress)) {
    bad_type("progress is {!r}; it must be True, False or a function", progress);
  }
  const bool shown = progress.is(Py_True);
  // Kept here too, because a round can take hours, and the library reports only at its end.
  std::optional<LongRopeFit> best;
  std::int64_t evaluations = 0;
  std::int64_t round = 0;
  const auto evaluate = [&](const LongRope& candidate) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::object result = loss(Policy<LongRope>(candidate));
    const double value = PyFloat_AsDouble(result.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    ++evaluations;
    if (std::isfinite(value) && (!best || value < best->loss)) {
      best = {candidate, value, std::max<std::int64_t>(round - 1, 0), evaluations};
      if (shown && round == 0) show(*best, round, options.rounds);
    }
    return value;
  };
  const auto report = [&](const LongRopeFit& fit) {
    best = fit;
    round = fit.rounds + 1;
    if (shown) show(fit, fit.rounds, options.rounds);
    if (nb::isinstance<nb::bool_>(progress)) return true;
    const nb::object answer = progress(LongRopeFit(fit));
    return answer.is_none() || static_cast<bool>(nb::bool_(answer));
  };
  try {
    return checked(search_long_rope(options, evaluate, report));
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) error.value().attr("fit") = best;
    throw;
  }
}

}  // namespace

void bind_search(nb::module_& module) {
  nb::class_<LongRopeFit>(module, "LongRopeFit", "The best candidate of a search, so far or at the end.")
      .def_prop_ro("policy", [](const LongRopeFit& self) { return Policy<LongRope>(self.policy); })
      .def_ro("loss", &LongRopeFit::loss)
      .def_ro("rounds", &LongRopeFit::rounds)
      .def_ro("evaluations", &LongRopeFit::evaluations)
      .def("__getstate__",
           [](const LongRopeFit& self) {
             return nb::make_tuple(Policy<LongRope>(self.policy), self.loss, self.rounds, self.evaluations);
           })
      .def("__setstate__",
           [](LongRopeFit* self, const nb::tuple& state) {
             new (self) LongRopeFit{nb::cast<const Policy<LongRope>&>(state[0]), nb::cast<double>(state[1]),
                                    nb::cast<std::int64_t>(state[2]), nb::cast<std::int64_t>(state[3])};
           })
      .def("__repr__", [](const LongRopeFit& self) {
        return nb::str("<LongRopeFit: loss {} after {} rounds and {} evaluations, of {!r}>")
            .format(self.loss, self.rounds, self.evaluations, Policy<LongRope>(self.policy));
      });

  using Count = std::int64_t;
  const LongRopeSearchOptions defaults;
  module.def(
      "search_long_rope",
      [](const Loss& loss, Count dim, Count trained_length, Count length, double base, const Policy<LongRope>* previous,
         std::optional<double> magnitude, std::uint64_t seed, Count population, Count rounds, Count survivors,
         Count mutants, Count crossovers, double mutation_probability, double headroom, Count patience,
         const ProgressArgument& progress) {
        const auto earlier =
            previous != nullptr ? std::optional(static_cast<const LongRope&>(*previous)) : std::nullopt;
        return search(loss,
                      {dim, base, trained_length, length, earlier, magnitude, seed, population, rounds, survivors,
                       mutants, crossovers, mutation_probability, headroom, patience},
                      progress);
      },
      "loss"_a, nb::kw_only(), "dim"_a, "trained_length"_a, "length"_a, "base"_a = defaults.base,
      "previous"_a = nb::none(), "magnitude"_a = nb::none(), "seed"_a = defaults.seed,
      "population"_a = defaults.population, "rounds"_a = defaults.rounds, "survivors"_a = defaults.survivors,
      "mutants"_a = defaults.mutants, "crossovers"_a = defaults.crossovers,
      "mutation_probability"_a = defaults.mutation_probability, "headroom"_a = defaults.headroom,
      "patience"_a = defaults.patience, "progress"_a = true,
      "LongRoPE's evolutionary search. loss(policy) runs the model at `length`, and returns a number to minimise; NaN\n"
      "discards the candidate. Progress goes to stderr, or to progress(fit) after each round, which may return False\n"
      "to stop. Exceptions pass through, and a KeyboardInterrupt has the best result so far as `fit`, or None.");
  module.def(
      "long_rope_json",
      [](const Policy<LongRope>& policy, double base) { return checked(long_rope_json(policy, base)); }, "policy"_a,
      "base"_a, "The policy as the JSON that goes under rope_parameters in a config.json.");
}

}  // namespace posenc::python
