#pragma once

#include <cstdlib>

// libFuzzer keeps the input that made a run abort.
inline void require(bool holds) {
  if (!holds) std::abort();
}
