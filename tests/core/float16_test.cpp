#include "posenc/core/float16.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "support/reference.hpp"

namespace posenc::testing {
namespace {

template <class T>
struct Format : ::testing::Test {
  static double value_of(std::uint32_t bits) {
    return decode16(static_cast<std::uint16_t>(bits), std::is_same_v<T, Float16> ? 10 : 7);
  }
};
using Formats = ::testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(Format, Formats, );

TYPED_TEST(Format, WidensEveryValueExactly) {
  for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const auto wide = static_cast<float>(TypeParam::from_bits(static_cast<std::uint16_t>(bits)));
    if (std::isnan(this->value_of(bits))) {
      ASSERT_TRUE(std::isnan(wide)) << bits;
    } else {
      ASSERT_EQ(wide, this->value_of(bits)) << bits;
      ASSERT_EQ(TypeParam(wide).bits(), bits);
    }
  }
}

TYPED_TEST(Format, RoundsToNearestEvenAtEveryMidpoint) {
  for (std::uint32_t below = 0; std::isfinite(this->value_of(below)); ++below) {
    const double step = std::isfinite(this->value_of(below + 1)) ? this->value_of(below + 1) - this->value_of(below)
                                                                 : this->value_of(below) - this->value_of(below - 1);
    const auto middle = static_cast<float>(this->value_of(below) + step / 2);
    ASSERT_EQ(TypeParam(std::nextafter(middle, 0.0F)).bits(), below);
    ASSERT_EQ(TypeParam(std::nextafter(middle, INFINITY)).bits(), below + 1);
    ASSERT_EQ(TypeParam(middle).bits(), below + below % 2);
    ASSERT_EQ(TypeParam(-middle).bits(), 0x8000 + below + below % 2);
  }
}

TYPED_TEST(Format, KeepsANanWhateverItsPayload) {
  for (const std::uint32_t bits : {0x7F80'0001U, 0x7FFF'FFFFU, 0xFFFF'FFFFU, 0x7FC0'0000U}) {
    EXPECT_TRUE(std::isnan(this->value_of(TypeParam(std::bit_cast<float>(bits)).bits()))) << bits;
  }
}

}  // namespace
}  // namespace posenc::testing
