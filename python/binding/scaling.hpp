#pragma once

#include "common.hpp"
#include "posenc/scaling/scaling.hpp"

namespace posenc::python {

// In Python a policy is a subclass of Scaling, so that it goes wherever one does.
template <class Settings>
struct Policy : Scaling, Settings {
  explicit Policy(const Settings& settings) : Scaling(settings), Settings(settings) {}
};

// The policies whose product `scaling` is.
nb::list policies_of(const Scaling& scaling);

// The scaling as nested tuples of numbers and strings, and back.
nb::tuple scaling_state(const Scaling& scaling);
Scaling scaling_from_state(nb::handle state);

// None for no scaling, and a single policy as its own class.
using OptionalScaling = nb::typed<nb::object, std::optional<Scaling>>;
OptionalScaling to_python(const Scaling& scaling);

inline Scaling or_none(const Scaling* scaling) { return scaling != nullptr ? *scaling : Scaling(); }

}  // namespace posenc::python
