#pragma once

#include "common.hpp"
#include "posenc/relative/alibi.hpp"
#include "posenc/relative/buckets.hpp"

namespace posenc::python {

// The options as keyword arguments of the class.
nb::dict keywords(const AlibiOptions& options);
nb::dict keywords(const RelativeBucketsOptions& options);

}  // namespace posenc::python
