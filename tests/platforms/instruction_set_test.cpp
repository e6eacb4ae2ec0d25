#include <gtest/gtest.h>

#include <cstdlib>
#include <posenc/instruction_set.hpp>

// Without this, a run could pass on another path than the one it is named for.
TEST(InstructionSet, IsTheExpectedOne) { EXPECT_STREQ(posenc::instruction_set(), std::getenv("POSENC_EXPECTED")); }
