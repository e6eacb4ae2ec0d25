// Stands in for src/dispatch/choose.cpp, so that a newer CPU runs the kernels that POSENC_TABLE names.
#include "../../src/dispatch/tables.hpp"

const posenc::detail::KernelTable& posenc::detail::dispatched_kernels() noexcept { return POSENC_TABLE; }
