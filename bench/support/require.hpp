#pragma once

#include <cstdio>
#include <cstdlib>
#include <posenc/core/status.hpp>

namespace posenc::bench {

// A refused call is fast, and must not be timed as if it had worked.
inline void require(const Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::abort();
}

}  // namespace posenc::bench
