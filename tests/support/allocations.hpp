#pragma once

#include <cstdint>

namespace posenc::testing {

// Calls of operator new so far. Link posenc_allocation_counter.
std::int64_t allocations();

// Once allocations() has reached this, every further one fails.
void limit_allocations(std::int64_t most);

}  // namespace posenc::testing
