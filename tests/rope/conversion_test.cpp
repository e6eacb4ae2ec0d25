// The vector conversions against the scalar ones, which float16_test checks by definition.
#include <array>
#include <bit>
#include <cmath>

#include "common.hpp"

namespace posenc::testing {
namespace {

template <class T>
struct Conversion : ::testing::Test {};
using HalfTypes = ::testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(Conversion, HalfTypes, );

constexpr Range one_token{.first = 0, .count = 1};

// 31 pairs are a vector of each width and a scalar tail; 32 have a kernel of their own.
constexpr std::array<std::pair<std::size_t, Pairing>, 4> widths{
    {{31, Pairing::half}, {31, Pairing::interleaved}, {32, Pairing::half}, {32, Pairing::interleaved}}};

bool same(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
}

TYPED_TEST(Conversion, WidensEveryValue) {
  std::vector<std::uint16_t> all(65536);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<std::uint16_t>(i);
  std::vector<float> wide(all.size());
  const Shape shape{.tokens = 1, .dim = 65536};
  ASSERT_TRUE(succeeds(
      Rope::none().apply_into(one_token, Heads<const TypeParam>(all.data(), shape), Heads<float>(wide.data(), shape))));
  for (const std::uint16_t bits : all)
    ASSERT_TRUE(same(wide[bits], static_cast<float>(TypeParam::from_bits(bits)))) << bits;
}

TYPED_TEST(Conversion, NarrowsOnBothSidesOfEveryTie) {
  std::vector<float> wide;
  for (std::uint32_t upper = 0; upper <= 0xFFFF; ++upper) {
    for (const std::uint32_t lower : {0x0000U, 0x0001U, 0x0FFFU, 0x1000U, 0x1001U, 0x2000U, 0x3000U, 0x4000U, 0x7FFFU,
                                      0x8000U, 0x8001U, 0xEFFFU, 0xF000U, 0xFFFFU}) {
      wide.push_back(std::bit_cast<float>(upper << 16 | lower));
    }
  }
  std::vector<TypeParam> narrow(wide.size());
  const Shape shape{.tokens = 1, .dim = std::ssize(wide)};
  ASSERT_TRUE(succeeds(
      Rope::none().apply_into(one_token, Heads<float>(wide.data(), shape), Heads<TypeParam>(narrow.data(), shape))));
  for (std::size_t i = 0; i < wide.size(); ++i) {
    ASSERT_TRUE(same(static_cast<float>(narrow[i]), static_cast<float>(TypeParam(wide[i])))) << wide[i];
  }
}

// A turn by nothing that scales by 1.5 makes ties, subnormals and overflows of every value.
TYPED_TEST(Conversion, HoldsInsideTheRotationForEveryValue) {
  for (const auto& [pairs, pairing] : widths) {
    const std::size_t heads = 65536 / pairs + 1;
    const Rope rope = Rope::from_frequencies({std::vector<double>(pairs), 1.5}, {.pairing = pairing}).value();
    std::vector<std::uint16_t> data(heads * 2 * pairs);
    const auto x_of = [half = pairing == Pairing::half, count = pairs](std::size_t i) {
      return half ? i / count * count + i : 2 * i;
    };
    for (std::size_t i = 0; i <= 0xFFFF; ++i) data[x_of(i)] = static_cast<std::uint16_t>(i);
    ASSERT_TRUE(succeeds(
        rope.apply(one_token, Heads<TypeParam>(data.data(), {1, static_cast<std::int64_t>(heads), rope.dim()}))));
    for (std::size_t i = 0; i <= 0xFFFF; ++i) {
      const TypeParam expected(1.5F * static_cast<float>(TypeParam::from_bits(static_cast<std::uint16_t>(i))));
      ASSERT_TRUE(same(static_cast<float>(TypeParam::from_bits(data[x_of(i)])), static_cast<float>(expected))) << i;
    }
  }
}

TYPED_TEST(Conversion, KeepsANanFromTheCallersTable) {
  for (const std::uint32_t nan : {0x7FFF'FFFFU, 0xFFFF'FFFFU, 0x7F80'0001U}) {
    for (const auto& [pairs, pairing] : widths) {
      const std::vector<float> table(2 * pairs, std::bit_cast<float>(nan));
      Tensor<TypeParam> head({.tokens = 1, .dim = std::ssize(table)});
      ASSERT_TRUE(succeeds(rotate(CosSinTable<const float>::concatenated(table.data(), 1, std::ssize(table)), one_token,
                                  {.pairing = pairing}, head.view())));
      for (const long double value : head.head(0)) EXPECT_TRUE(std::isnan(value));
    }
  }
}

#ifdef __FLT16_MAX__
#ifdef __aarch64__
using Native16 = __fp16;
#else
__extension__ using Native16 = _Float16;
#endif
static_assert(!std::is_constructible_v<Heads<BFloat16>, Native16*, Shape>);

TEST(Conversion, ViewsTheCompilersOwnHalf) {
  std::array<Native16, 2> head{1, 0};
  ASSERT_TRUE(succeeds(make({.dim = 2}).apply(Range{1, 1}, Heads<Float16>(head.data(), {.tokens = 1, .dim = 2}))));
  EXPECT_NEAR(static_cast<double>(head[0]), 0.540302306, 0x1p-12);
  EXPECT_NEAR(static_cast<double>(head[1]), 0.841470985, 0x1p-12);
}
#endif

}  // namespace
}  // namespace posenc::testing
