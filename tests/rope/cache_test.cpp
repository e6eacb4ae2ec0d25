// Keys that are already rotated.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "common.hpp"

namespace posenc::testing {
namespace {

template <class T>
struct Cache : ::testing::Test {
  const Rope rope = make({.dim = 32, .scaling = Yarn{4, 64}});
  const std::array<std::int32_t, 4> positions{0, 900, 2'000'000'000, 5};
  const Tensor<T> raw{{.tokens = 4, .heads = 2, .dim = 80}};
  Tensor<T> keys = raw;
  // Two rotations: the first's error, turned, and the second's own.
  const double tolerance = 2.5 * (1e-6 + rounding<T>);
};
TYPED_TEST_SUITE(Cache, ElementTypes, );

TYPED_TEST(Cache, ShiftLandsWhereApplyWould) {
  ASSERT_TRUE(succeeds(this->rope.apply(this->positions, this->keys.view())));
  auto together = this->keys;
  ASSERT_TRUE(succeeds(this->rope.shift(std::array{7, 0, -1'999'999'999, -9}, this->keys.view())));
  ASSERT_TRUE(succeeds(this->rope.shift(-5, together.view())));
  const Reference reference = reference_for(this->rope, 80);
  EXPECT_LE(worst_error(reference, std::array{7, 900, 1, -4}, this->raw, this->keys), this->tolerance);
  EXPECT_LE(worst_error(reference, std::array{-5, 895, 1'999'999'995, 0}, this->raw, together), this->tolerance);
}

TYPED_TEST(Cache, InvertUndoesApply) {
  ASSERT_TRUE(succeeds(this->rope.apply(this->positions, this->keys.view())));
  ASSERT_TRUE(succeeds(this->rope.invert(this->positions, this->keys.view())));
  EXPECT_LE(worst_error({}, this->positions, this->raw, this->keys), this->tolerance);
}

TYPED_TEST(Cache, TransposeTurnsBackAndKeepsTheMagnitude) {
  ASSERT_TRUE(succeeds(
      this->rope.transpose(this->positions, this->keys.view().slice_heads(0, 1), this->keys.view().slice_heads(1, 1))));
  EXPECT_LE(worst_error(reference_for(this->rope, 80), std::array{0, -900, -2'000'000'000, -5}, this->raw, this->keys),
            this->tolerance);
}

TYPED_TEST(Cache, RescaleGivesTheOtherRopesKeys) {
  const Rope other = make({.dim = 32, .base = 5e5, .scaling = Yarn{8, 128}});
  ASSERT_TRUE(succeeds(this->rope.apply(this->positions, this->keys.view())));
  ASSERT_TRUE(succeeds(rescale(this->rope, other, this->positions, this->keys.view())));
  EXPECT_LE(worst_error(reference_for(other, 80), this->positions, this->raw, this->keys), this->tolerance);
}

TEST(Cache, TenShiftsLeaveTheNormAlone) {
  const Rope rope = make({.dim = 128, .scaling = Yarn{4, 4096}});
  const Tensor<float> before({.tokens = 1, .dim = 128});
  Tensor<float> keys = before;
  for (int i = 0; i < 10; ++i) ASSERT_TRUE(succeeds(rope.shift(-3, keys.view())));
  Reference reference = reference_for(rope, 128);
  reference.magnitude = 1;
  EXPECT_LE(worst_error(reference, Range{-30, 1}, before, keys), 2e-6);
}

TEST(Cache, ShiftTakesItsExponentFromTheRotatedWidth) {
  std::array<float, 80> key{0, 1};
  key[40] = 3;
  ASSERT_TRUE(succeeds(make({.dim = 32}).shift(1, Heads<float>(key.data(), {1, 1, 80}))));
  EXPECT_NEAR(std::atan2(key[17], key[1]), 0.562341325, 2e-7);
  EXPECT_EQ(key[40], 3);
}

TEST(Cache, ManySmallShiftsDriftInHalfPrecisionAndOneDoesNot) {
  const Rope rope = make({.dim = 128});
  const Tensor<Float16> before({.tokens = 1, .heads = 8, .dim = 128});
  Tensor<Float16> stepped = before;
  Tensor<Float16> once = before;
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(succeeds(rope.shift(-1, stepped.view())));
  ASSERT_TRUE(succeeds(rope.shift(-1000, once.view())));
  EXPECT_GT(worst_error(reference_for(rope, 128), Range{-1000, 1}, before, stepped), 0.05);
  EXPECT_LT(worst_error(reference_for(rope, 128), Range{-1000, 1}, before, once), 1e-3);
}

TEST(Cache, ATokenThatStaysIsNotWritten) {
  const std::int64_t page = sysconf(_SC_PAGESIZE) / 4;
  const auto page_bytes = static_cast<std::size_t>(page) * 4;
  auto* data =
      static_cast<float*>(mmap(nullptr, 3 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(data + page, page_bytes, PROT_READ), 0);  // A write to token 1 would crash.
  const Heads<float> keys(data, {.tokens = 3, .dim = 2, .token_stride = page});
  data[0] = data[2 * page] = 1;
  EXPECT_TRUE(succeeds(make({.dim = 2}).shift(std::array{1, 0, -1}, keys)));
  EXPECT_TRUE(succeeds(make({.dim = 2}).shift(0, keys)));
  EXPECT_NEAR(data[1], 0.841470985, 2e-7);
  EXPECT_NEAR(data[2 * page + 1], -0.841470985, 2e-7);
  munmap(data, 3 * page_bytes);
}

TEST(Cache, ShiftAndRescaleFollowTheAxes) {
  const Axes axes = mrope_blocks({2, 3, 3}).value();
  const Rope from = make({.dim = 16, .axes = axes});
  const Rope to = make({.dim = 16, .scaling = Linear{3}, .axes = axes});
  using Points = std::array<std::array<std::int32_t, 3>, 1>;
  Tensor<float> moved({.tokens = 1, .dim = 16});
  Tensor<float> direct = moved;
  ASSERT_TRUE(succeeds(from.apply(Points{{{5, 60, 700}}}, moved.view())));
  ASSERT_TRUE(succeeds(from.shift(Points{{{0, 0, 30}}}, moved.view())));
  ASSERT_TRUE(succeeds(from.shift(-2, moved.view())));
  ASSERT_TRUE(succeeds(rescale(from, to, Points{{{3, 58, 728}}}, moved.view())));
  ASSERT_TRUE(succeeds(to.apply(Points{{{3, 58, 728}}}, direct.view())));
  EXPECT_LE(max_error(moved.head(0), direct.head(0)), 1e-6);
}

TEST(Cache, RescaleNeedsRopesThatAgree) {
  Tensor<float> keys({.tokens = 1, .dim = 8});
  const auto into = [&](const RopeOptions& options) {
    return rescale(make({.dim = 8}), make(options), Range{0, 1}, keys.view());
  };
  EXPECT_TRUE(refused(into({.dim = 4}), {"dim 8", "dim 4"}));
  EXPECT_TRUE(refused(into({.dim = 8, .layout = {Pairing::interleaved}}), {"layout"}));
  EXPECT_TRUE(refused(into({.dim = 8, .axes = mrope_blocks({2, 2}).value()}), {"axes"}));
  EXPECT_TRUE(refused(into({.dim = 8, .scaling = DynamicNtk{1, 9}}), {"for_length"}));
}

TEST(Length, MustBePinned) {
  const Rope rope = make({.dim = 4, .scaling = Linear{2} | DynamicNtk{2, 4096}});
  Tensor<float> keys({.tokens = 1, .dim = 4});
  Angles angles;
  EXPECT_TRUE(refused(rope.apply(Range{0, 1}, keys.view()), {"for_length"}));
  EXPECT_TRUE(refused(rope.angles(Range{0, 1}, angles), {"for_length"}));
  EXPECT_TRUE(refused(rope.shift(1, keys.view()), {"for_length"}));
  EXPECT_TRUE(refused(rope.shift(std::array{1}, keys.view()), {"for_length"}));
  EXPECT_TRUE(refused(rope.invert(Range{0, 1}, keys.view()), {"for_length"}));
}

TEST(Length, APinCoversEveryPositionWithItsMapping) {
  Tensor<float> keys({.tokens = 1, .dim = 4});
  const auto at = [&](const Rope& rope, std::int64_t length, std::int64_t position) {
    return rope.for_length(length).value().apply(Range{position, 1}, keys.view());
  };
  const Rope ntk = make({.dim = 4, .scaling = DynamicNtk{2, 4096}});
  const Rope long_rope = make({.dim = 4, .scaling = two_regimes(2, 4096)});
  EXPECT_TRUE(succeeds(at(ntk, 10, 4095)));
  EXPECT_TRUE(refused(at(ntk, 10, 4096), {"position 4096", "pinned length 10"}));
  EXPECT_TRUE(succeeds(at(ntk, 5000, 4999)));
  EXPECT_TRUE(refused(at(ntk, 5000, 5000), {"position 5000"}));
  EXPECT_TRUE(succeeds(at(ntk.for_length(5000).value(), 6000, 5000)));
  EXPECT_TRUE(refused(at(long_rope, 4096, 4096), {"changes at length 4097"}));
  EXPECT_TRUE(succeeds(at(long_rope, 4097, max_position)));
  EXPECT_TRUE(succeeds(at(make({.dim = 4, .scaling = Yarn{4, 64}}), 1, max_position)));
}

TEST(Length, SaysWhenKeysGoStale) {
  const Rope ntk = make({.dim = 4, .scaling = DynamicNtk{2, 4096}});
  const Rope long_rope = make({.dim = 4, .scaling = two_regimes(2, 4096)});
  EXPECT_EQ(ntk.next_change(1), 4097);
  EXPECT_EQ(ntk.next_change(5000), 5001);
  EXPECT_EQ(long_rope.next_change(4096), 4097);
  EXPECT_EQ(long_rope.next_change(4097), std::nullopt);
  EXPECT_EQ(make({.dim = 4, .scaling = DynamicYarn{100} | two_regimes(2, 50)}).next_change(7), 51);
  EXPECT_EQ(make({.dim = 4}).next_change(1), std::nullopt);
  EXPECT_TRUE(ntk.same_mapping(4096, 1));
  EXPECT_TRUE(ntk.same_mapping(5000, 5000));
  EXPECT_FALSE(ntk.same_mapping(4096, 4097));
  EXPECT_FALSE(long_rope.same_mapping(4097, 4096));
  EXPECT_TRUE(long_rope.same_mapping(4097, 1'000'000));
}

}  // namespace
}  // namespace posenc::testing
