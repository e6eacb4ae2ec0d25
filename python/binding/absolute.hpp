#pragma once

#include "array.hpp"
#include "posenc/absolute/learned.hpp"
#include "posenc/absolute/resize.hpp"
#include "posenc/absolute/sinusoidal.hpp"

namespace posenc::python {

POSENC_CHOICES(ResizeAlignment, "'edges', 'corners'");

// The options as keyword arguments of the class.
nb::dict keywords(const LearnedOptions& options);
nb::dict keywords(const SinusoidalOptions& options);

template <class Call>
void between_tables(nb::handle source, nb::handle destination, const Call& call) {
  const Array from("source", source, Access::weights);
  const Array to("destination", destination, Access::write);
  const detail::View from_rows = from.matrix();
  const detail::View to_rows = to.matrix();
  check(without_gil([&] { return with_heads(from_rows, to_rows, call); }));
}

}  // namespace posenc::python
