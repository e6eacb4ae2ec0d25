#include <sys/mman.h>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "common.hpp"

namespace posenc::testing {
namespace {

double dot(const Exact& a, const Exact& b) {
  return static_cast<double>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0L));
}

Exact rotated(const Rope& rope, std::vector<float> head, std::int64_t position) {
  EXPECT_TRUE(succeeds(rope.apply(Range{position, 1}, Heads<float>(head.data(), {1, 1, std::ssize(head)}))));
  return {head.begin(), head.end()};
}

TEST(Rotation, PairsAsAsked) {
  EXPECT_LE(max_error(rotated(make({.dim = 4}), {1, 2, 3, 4}, 1), {-1.98411065, 1.95990067, 2.4623779, 4.01979967}),
            1e-6);
  EXPECT_LE(max_error(rotated(make({.dim = 4, .layout = {Pairing::interleaved}}), {1, 2, 3, 4}, 1),
                      {-1.14263966, 1.9220756, 2.95985067, 4.0297995}),
            1e-6);
}

TEST(Rotation, MakesQuarterTurns) {
  const Rope rope = Rope::from_frequencies({{std::numbers::pi / 2}}).value();
  for (const std::int64_t start : {0, 3}) {
    EXPECT_NEAR(dot(rotated(rope, {1, 0}, start), rotated(rope, {1, 0}, start + 1)), 0, 1e-7);
    EXPECT_NEAR(dot(rotated(rope, {1, 0}, start), rotated(rope, {1, 0}, start + 2)), -1, 1e-7);
  }
}

TEST(Rotation, ScalesTheNormOnceAndSeesOnlyDistance) {
  std::mt19937 random(3);
  for (std::uint32_t trial = 0; trial < 100; ++trial) {
    const auto dim = static_cast<std::int64_t>(2 + 2 * (random() % 100));
    const Rope rope = make(
        {.dim = dim, .scaling = Yarn{128, 4096}, .layout = {trial % 2 == 0 ? Pairing::half : Pairing::interleaved}});
    const std::vector<float> q = random_floats(dim, trial);
    const std::vector<float> k = random_floats(dim, trial + 1000);
    const auto start = static_cast<std::int64_t>(random() % 2'000'000'000);
    const auto distance = static_cast<std::int64_t>(random() % 100'000);
    const Exact far = rotated(rope, q, start);
    EXPECT_NEAR(std::sqrt(dot(far, far) / dot({q.begin(), q.end()}, {q.begin(), q.end()})), 1.48520303, 5e-7);
    EXPECT_NEAR(dot(far, rotated(rope, k, start + distance)), dot(rotated(rope, q, 0), rotated(rope, k, distance)),
                1e-5);
  }
}

template <class T>
struct Splitting : ::testing::Test {};
TYPED_TEST_SUITE(Splitting, ElementTypes, );

TYPED_TEST(Splitting, NeverChangesABit) {
  std::mt19937 random(5);
  const auto up_to = [&](std::int64_t most) { return static_cast<std::int64_t>(random() >> 1) % (most + 1); };
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t tokens = 1 + up_to(80);
    const Rope rope =
        make({.dim = 2 + 2 * up_to(70), .layout = {trial % 2 == 0 ? Pairing::half : Pairing::interleaved}});
    const Range range{up_to(2'000'000'000), tokens};
    std::vector<double> listed(static_cast<std::size_t>(tokens));
    std::iota(listed.begin(), listed.end(), static_cast<double>(range.first));

    Tensor<TypeParam> whole({.tokens = tokens, .heads = 5, .dim = rope.dim()});
    Tensor<TypeParam> parts = whole;
    ASSERT_TRUE(succeeds(rope.apply(range, whole.view().slice_heads(0, 4), whole.view().slice_heads(4, 1))));

    Angles angles;
    ASSERT_TRUE(succeeds(rope.angles(listed, angles)));
    const std::int64_t cut = up_to(tokens);
    const Heads<TypeParam> early = parts.view().slice_tokens(0, cut);
    const Heads<TypeParam> late = parts.view().slice_tokens(cut, tokens - cut);
    ASSERT_TRUE(succeeds(rope.apply(Positions(listed).slice_tokens(0, cut), early)));
    ASSERT_TRUE(succeeds(rotate(angles.slice_tokens(cut, tokens - cut), rope.layout(), late.slice_heads(1, 4))));
    for (std::int64_t token = cut; token < tokens; ++token) {
      const std::span head(parts.view().slice_tokens(token, 1).data(), static_cast<std::size_t>(rope.dim()));
      ASSERT_TRUE(succeeds(rotate_head(angles, token, rope.layout(), head)));
    }
    ASSERT_TRUE(whole == parts) << trial;
  }
}

TEST(Rotation, TakesQAndKOfDifferentShapesAndTypes) {
  const Rope rope = make({.dim = 64, .layout = {Pairing::interleaved, Placement::back}});
  const std::array positions{9, -4, 9};
  const Tensor<float> q_before({.tokens = 3, .heads = 4, .dim = 192});
  const Tensor<BFloat16> k_before({.tokens = 3, .heads = 1, .dim = 576});
  auto q = q_before;
  auto k = k_before;
  ASSERT_TRUE(succeeds(rope.apply(positions, q.view(), k.view())));
  EXPECT_LE(worst_error(reference_for(rope, 192), positions, q_before, q), 1e-6);
  EXPECT_LE(worst_error(reference_for(rope, 576), positions, k_before, k), 1e-6 + rounding<BFloat16>);
}

TEST(Rotation, ReachesPast2To32Elements) {
  constexpr std::int64_t stride = (std::int64_t{1} << 30) + 16;
  constexpr std::size_t bytes = 6 * stride * sizeof(Float16);  // Only the pages that are touched cost memory.
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* data = static_cast<Float16*>(memory);
  for (const Shape& shape : {Shape{3, 2, 2, 2 * stride, stride}, Shape{3, 2, 2, stride, 3 * stride}}) {
    data[5 * stride] = Float16(1.0F);
    data[5 * stride + 1] = Float16(0.0F);
    ASSERT_TRUE(succeeds(make({.dim = 2}).apply(Range{-1, 3}, Heads<Float16>(data, shape))));
    EXPECT_NEAR(static_cast<float>(data[5 * stride + 1]), 0.841470985, 0x1p-12);
  }
  munmap(memory, bytes);
}

TEST(Rotation, NopeChecksAndDoesNothing) {
  const Rope nope = Rope::none().for_length(9).value();
  const Tensor<float> before({.tokens = 3, .heads = 2, .dim = 5});
  Tensor<float> after = before;
  Angles angles;
  EXPECT_TRUE(succeeds(nope.apply(Range{7, 3}, after.view())));
  EXPECT_TRUE(succeeds(nope.shift(7, after.view())));
  EXPECT_TRUE(succeeds(nope.angles(Range{7, 3}, angles)));
  EXPECT_TRUE(succeeds(rotate(angles, nope.layout(), after.view())));
  EXPECT_TRUE(refused(nope.apply(Range{7, 2}, after.view()), {"2 positions"}));
  EXPECT_TRUE(after == before);
}

TEST(Rotation, OneHeadIsChecked) {
  Angles angles;
  std::array<float, 6> head{};
  ASSERT_TRUE(succeeds(make({.dim = 8}).angles(Range{0, 2}, angles)));
  EXPECT_TRUE(refused(rotate_head(angles, 2, {}, std::span(head)), {"token 2"}));
  EXPECT_TRUE(refused(rotate_head(angles, 1, {}, std::span(head)), {"dim 6", "width 8"}));
}

TEST(Axes, BuildersLayOutThePairs) {
  EXPECT_EQ(mrope_blocks({1, 2, 2}).value().axis_of_pair, (std::vector<std::int64_t>{0, 1, 1, 2, 2}));
  std::vector<std::int64_t> qwen3;
  for (int i = 0; i < 20; ++i) qwen3.insert(qwen3.end(), {0, 1, 2});
  qwen3.resize(64, 0);
  EXPECT_EQ(mrope_interleaved({24, 20, 20}).value().axis_of_pair, qwen3);
}

TEST(Axes, EqualCoordinatesGivePlainBits) {
  const std::array positions{0.0, 77.0, -2e9, 1234.5};
  const Rope rope = make({.dim = 128, .axes = mrope_interleaved({24, 20, 20}).value()});
  Tensor<float> plain({.tokens = 4, .heads = 2, .dim = 128});
  Tensor<float> three = plain;
  Tensor<float> one = plain;
  ASSERT_TRUE(succeeds(make({.dim = 128}).apply(positions, plain.view())));
  ASSERT_TRUE(succeeds(rope.apply({positions, positions, positions}, three.view())));
  ASSERT_TRUE(succeeds(rope.apply(positions, one.view())));
  EXPECT_TRUE(three == plain);
  EXPECT_TRUE(one == plain);
}

TEST(Rotation, AnotherLayoutKeepsTheScalingTheAxesAndThePin) {
  RopeOptions options{
      .dim = 8, .scaling = two_regimes(4, 16), .axes = image_axes(8, ImageFrequencies::alternating).value()};
  const Rope half = make(options);
  options.layout = {Pairing::interleaved, Placement::back};
  const Rope wanted = make(options);
  const Tensor<float> before({.tokens = 1, .dim = 12});
  const auto rotated = [&](const Rope& rope) {
    Tensor<float> after = before;
    EXPECT_TRUE(succeeds(rope.apply({std::array{30}, std::array{7}}, after.view())));
    return after;
  };
  const Rope unpinned = half.with_layout(options.layout).value();
  EXPECT_TRUE(rotated(unpinned.for_length(31).value()) == rotated(wanted.for_length(31).value()));
  EXPECT_TRUE(rotated(half.for_length(31).value().with_layout(options.layout).value()) ==
              rotated(wanted.for_length(31).value()));
  EXPECT_FALSE(rotated(half.for_length(31).value()) == rotated(wanted.for_length(31).value()));
  Angles angles;
  EXPECT_TRUE(refused(unpinned.angles(Range{0, 1}, angles), {"for_length"}));
  EXPECT_EQ(Rope::none().with_layout(options.layout).value().dim(), 0);
}

}  // namespace
}  // namespace posenc::testing
