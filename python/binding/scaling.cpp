#include "scaling.hpp"

#include "posenc/models/families/policies.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/dynamic_yarn.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/magnitude.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/ntk_by_parts.hpp"
#include "posenc/scaling/proportional.hpp"
#include "posenc/scaling/yarn.hpp"
#include "record.hpp"

namespace posenc::python {

POSENC_CHOICES(Ramp, "'pairs', 'turns'");

namespace {

// For each class of policy, what makes it from a stored one of its kind, and otherwise gives a null object.
std::vector<nb::object (*)(const detail::AnyPolicy&)> policy_casts;

template <class Settings>
nb::object cast_if_stored(const detail::AnyPolicy& any) {
  const auto* const stored = dynamic_cast<const detail::StoredPolicy<Settings>*>(&any);
  return stored != nullptr ? nb::cast(Policy<Settings>(stored->policy())) : nb::object();
}

template <class Settings, class... T>
void policy(nb::module_& module, const char* name, const char* doc, const Field<Settings, T>&... fields) {
  auto type = record<Policy<Settings>, Scaling>(module, name, doc, fields...);
  if constexpr (std::same_as<Settings, DynamicNtk> || std::same_as<Settings, DynamicYarn>) {
    type.def(
        "at_length",
        [](const Policy<Settings>& self, std::int64_t length) {
          check(detail::check_length("trained_length", self.trained_length));
          return Policy(self.at_length(length));
        },
        "length"_a, "The fixed policy that holds at this length.");
  }
  if constexpr (std::same_as<Settings, Yarn>) {
    type.def_prop_ro(
        "softmax_scale_factor", [](const Policy<Yarn>& self) { return self.softmax_scale_factor(); },
        "What DeepSeek puts on the softmax scale: m(mscale_all_dim)^2.");
  }
  policy_casts.push_back(cast_if_stored<Settings>);
}

void bind_policies(nb::module_& module) {
  policy(module, "Linear", "Position interpolation: w_i / factor.", POSENC_FIELD(Linear, factor));
  policy(module, "Ntk", "NTK-aware scaling: w_i * factor^(-2i/(dim-2)).", POSENC_FIELD(Ntk, factor));
  policy(module, "DynamicNtk",
         "No scaling up to the trained length L; at a length n past it, Ntk by 1 + factor * (n - L) / L.",
         POSENC_FIELD(DynamicNtk, factor), POSENC_FIELD(DynamicNtk, trained_length));
  policy(module, "NtkByParts",
         "Keeps the pairs that make more than beta_fast turns over the trained length, divides those that make fewer\n"
         "than beta_slow by the factor, and blends between.",
         POSENC_FIELD(NtkByParts, factor), POSENC_FIELD(NtkByParts, trained_length),
         POSENC_FIELD(NtkByParts, beta_fast), POSENC_FIELD(NtkByParts, beta_slow), POSENC_FIELD(NtkByParts, truncate),
         POSENC_FIELD(NtkByParts, ramp));
  policy(module, "Yarn",
         "YaRN: the frequencies of NtkByParts, and a magnitude. With m(k) = 0.1 * k * ln(factor) + 1, that is\n"
         "attention_factor if given, else m(mscale) / m(mscale_all_dim) if neither is 0, else m(1).",
         POSENC_FIELD(Yarn, factor), POSENC_FIELD(Yarn, trained_length), POSENC_FIELD(Yarn, beta_fast),
         POSENC_FIELD(Yarn, beta_slow), POSENC_FIELD(Yarn, truncate), POSENC_FIELD(Yarn, ramp),
         POSENC_FIELD(Yarn, attention_factor), POSENC_FIELD(Yarn, mscale), POSENC_FIELD(Yarn, mscale_all_dim));
  policy(module, "DynamicYarn", "At length n, Yarn with a factor of max(1, n / trained_length).",
         POSENC_FIELD(DynamicYarn, trained_length), POSENC_FIELD(DynamicYarn, beta_fast),
         POSENC_FIELD(DynamicYarn, beta_slow), POSENC_FIELD(DynamicYarn, truncate), POSENC_FIELD(DynamicYarn, ramp),
         POSENC_FIELD(DynamicYarn, attention_factor), POSENC_FIELD(DynamicYarn, mscale),
         POSENC_FIELD(DynamicYarn, mscale_all_dim));
  policy(module, "Llama3",
         "Keeps the pairs that make more than high_freq_factor turns over the trained length, divides those that make\n"
         "fewer than low_freq_factor by the factor, and blends between, linearly in turns.",
         POSENC_FIELD(Llama3, factor), POSENC_FIELD(Llama3, trained_length), POSENC_FIELD(Llama3, low_freq_factor),
         POSENC_FIELD(Llama3, high_freq_factor));
  policy(module, "LongRope",
         "LongRoPE: w_i / short_factors[i] up to the trained length L, and w_i / long_factors[i] past it. The\n"
         "magnitude is sqrt(1 + ln(factor) / ln(L)) unless it is given.",
         POSENC_FIELD(LongRope, factor), POSENC_FIELD(LongRope, trained_length), POSENC_FIELD(LongRope, short_factors),
         POSENC_FIELD(LongRope, long_factors), POSENC_FIELD(LongRope, short_magnitude),
         POSENC_FIELD(LongRope, long_magnitude));
  policy(module, "Divisors", "One divisor per pair: w_i / factors[i].", POSENC_FIELD(Divisors, factors));
  policy(module, "Proportional", "The first floor(share * dim / 2) pairs keep w_i, and the rest stand still.",
         POSENC_FIELD(Proportional, share));
  policy(module, "Magnitude", "Multiplies the magnitude, and leaves the frequencies alone.",
         POSENC_FIELD(Magnitude, factor));
}

// Only readers make these. They have classes so that their Ropes can be shown and pickled.
void bind_family_policies(nb::module_& module) {
  using detail::Backwards, detail::MixedNtk, detail::SteppedNtk;
  policy(module, "_SteppedNtk", "Qwen 1's dynamic NTK.", POSENC_FIELD(SteppedNtk, trained_length));
  policy(module, "_MixedNtk", "GTE's NTK.", POSENC_FIELD(MixedNtk, factor), POSENC_FIELD(MixedNtk, mixed_b));
  nb::class_<Policy<Backwards>, Scaling> backwards(module, "_Backwards", "Rotates the other way.");
  backwards.def("__init__", [](Policy<Backwards>* self) { new (self) Policy<Backwards>({}); });
  add_value_methods(backwards, {});
  policy_casts.push_back(cast_if_stored<Backwards>);
}

}  // namespace

nb::list policies_of(const Scaling& scaling) {
  nb::list policies;
  for (const auto& stored : detail::ScalingAccess::policies(scaling)) {
    nb::object found;
    for (const auto cast : policy_casts) found = found ? found : cast(*stored);
    if (!found) bad_type("this scaling holds a policy that has no Python class");
    policies.append(found);
  }
  return policies;
}

nb::tuple scaling_state(const Scaling& scaling) {
  nb::list state;
  for (const nb::handle one : policies_of(scaling)) {
    state.append(nb::make_tuple(class_name(one), one.attr("__reduce__")()[1]));
  }
  return nb::tuple(state);
}

Scaling scaling_from_state(nb::handle state) {
  const nb::module_ module = nb::module_::import_("posenc._core");
  Scaling product;
  for (const nb::handle entry : state) {
    const nb::object type = nb::getattr(module, entry[0]);
    if (!nb::issubclass(type, nb::type<Scaling>())) bad_value("{!r} is not a scaling", entry[0]);
    product = product | nb::cast<Scaling>(type(*nb::tuple(entry[1])));
  }
  return product;
}

OptionalScaling to_python(const Scaling& scaling) {
  const nb::list policies = policies_of(scaling);
  if (policies.size() == 0) return nb::none();
  return policies.size() == 1 ? nb::object(policies[0]) : nb::cast(scaling);
}

void bind_scaling(nb::module_& module) {
  nb::class_<Scaling>(module, "Scaling",
                      "Any policy, or product of policies; Scaling() is no scaling. w_i is the trained frequency of\n"
                      "pair i. Settings are checked when a Rope is made with them.")
      .def(nb::init<>())
      .def(
          "__or__", [](const Scaling& left, const Scaling& right) { return left | right; }, nb::is_operator(),
          "Both at once: multipliers and magnitudes multiply.")
      .def_prop_ro(
          "policies", [](const Scaling& self) -> nb::typed<nb::list, Scaling> { return policies_of(self); },
          "The policies whose product this is.")
      .def_prop_ro("depends_on_length", &Scaling::depends_on_length)
      .def("next_change", &Scaling::next_change, "length"_a,
           "The least length above this one that has other frequencies, or None.")
      .def("__repr__",
           [](const Scaling& self) {
             nb::list parts;
             for (const nb::handle one : policies_of(self)) parts.append(nb::repr(one));
             return nb::str(parts.size() == 0 ? nb::str("Scaling()") : nb::str(" | ").attr("join")(parts));
           })
      .def(
          "__eq__",
          [](const Scaling& self, const Scaling& other) { return scaling_state(self).equal(scaling_state(other)); },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Scaling& self) { return nb::hash(scaling_state(self)); })
      .def("__getstate__", scaling_state)
      .def("__setstate__", [](Scaling* self, nb::handle state) { new (self) Scaling(scaling_from_state(state)); });
  bind_policies(module);
  bind_family_policies(module);
}

}  // namespace posenc::python
