#pragma once

#include <cstdio>
#include <cstdlib>
#include <posenc/core/status.hpp>

namespace posenc::bench {

// Of a Status or a Result. A refused call is fast, and must not be timed as if it had worked.
template <class Outcome>
void require(const Outcome& outcome) {
  if (outcome.ok()) return;
  std::fprintf(stderr, "%s\n", outcome.message().c_str());
  std::abort();
}

}  // namespace posenc::bench
