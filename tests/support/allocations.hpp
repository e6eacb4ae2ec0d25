#pragma once

#include <cstdint>

namespace posenc::testing {

// Calls of operator new so far. Link posenc_allocation_counter.
std::int64_t allocations();

}  // namespace posenc::testing
