// posenc.h, for the library's own sources. All else is hidden, even in a shared library that links the static one.
#pragma once

#include <cstdint>

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif
#include "posenc/posenc.h"
#ifdef __GNUC__
#pragma GCC visibility pop
#endif
