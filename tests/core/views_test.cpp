#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <memory>
#include <random>
#include <set>
#include <span>
#include <type_traits>
#include <vector>

#include "posenc/core/heads.hpp"
#include "posenc/core/padding.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

static_assert(std::is_convertible_v<Heads<float>, Heads<const float>>);
static_assert(!std::is_convertible_v<Heads<const float>, Heads<float>>);
static_assert(std::is_constructible_v<Heads<BFloat16>, std::uint16_t*, Shape>);
static_assert(std::is_constructible_v<Heads<const Float16>, const std::uint16_t*, Shape>);
static_assert(!std::is_constructible_v<Heads<Float16>, const std::uint16_t*, Shape>);
static_assert(!std::is_constructible_v<Heads<Float16>, BFloat16*, Shape>);
static_assert(!std::is_constructible_v<Heads<float>, std::uint16_t*, Shape>);
static_assert(!std::is_convertible_v<std::vector<float>, Positions>);

TEST(Heads, DefaultsToPackedStrides) {
  std::array<float, 64> data{};
  const Heads<float> dense(data.data(), {.tokens = 2, .heads = 3, .dim = 4});
  EXPECT_EQ(dense.head_stride(), 4);
  EXPECT_EQ(dense.token_stride(), 12);
  EXPECT_EQ(Heads<float>(data.data(), {.tokens = 2, .heads = 3, .dim = 4, .head_stride = 6}).token_stride(), 18);
}

TEST(Heads, SlicesOnEveryAxis) {
  std::array<float, 120> data{};
  const Heads<float> all(data.data(), {.tokens = 5, .heads = 3, .dim = 8});
  const Heads<float> part = all.slice_tokens(2, 3).slice_heads(1, 2).slice_channels(4, 2);
  EXPECT_EQ(part.data(), &data[2 * 24 + 8 + 4]);
  EXPECT_EQ((std::array{part.tokens(), part.heads(), part.dim()}), (std::array<std::int64_t, 3>{3, 2, 2}));
  EXPECT_TRUE(succeeds(all.slice_tokens(5, 0).check()));
  EXPECT_TRUE(refused(all.slice_tokens(3, 3).slice_heads(0, 1).check(), {"slice_tokens"}));
  EXPECT_TRUE(refused(all.slice_heads(-1, 1).check(), {"slice_heads"}));
  EXPECT_TRUE(refused(all.slice_channels(1, INT64_MAX).check(), {"slice_channels"}));
}

std::multiset<std::int64_t> bytes_of(const detail::View& view, const void* origin) {
  std::multiset<std::int64_t> bytes;
  for (std::int64_t token = 0; token < view.tokens; ++token) {
    for (std::int64_t head = 0; head < view.heads; ++head) {
      const std::int64_t start = view.at(token, head) - static_cast<const std::byte*>(origin);
      for (std::int64_t byte = 0; byte < view.dim_bytes(); ++byte) bytes.insert(start + byte);
    }
  }
  return bytes;
}

TEST(Heads, FindsExactlyTheOverlapsThatCountingBytesFinds) {
  std::mt19937 random(1);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % (most + 1)); };
  std::vector<float> memory(1024);
  int apart = 0;
  int sound = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    const Shape shape{1 + up_to(3), 1 + up_to(3), 1 + up_to(2), up_to(24), up_to(24)};
    Shape other{1 + up_to(3), 1 + up_to(3), 1 + up_to(3), up_to(48), up_to(48)};
    if (trial % 2 == 0) other.token_stride = 2 * shape.token_stride;  // Fused buffers share a stride.
    if (trial % 3 == 0) other.head_stride = 2 * shape.head_stride;
    const Heads<float> a(memory.data() + up_to(30), shape);
    const Heads<Float16> b(reinterpret_cast<std::uint16_t*>(memory.data()) + up_to(60), other);

    const auto a_bytes = bytes_of(detail::view_of(a), memory.data());
    bool doubled = false;
    bool shared = false;
    for (const std::int64_t byte : a_bytes) doubled = doubled || a_bytes.count(byte) > 1;
    for (const std::int64_t byte : bytes_of(detail::view_of(b), memory.data()))
      shared = shared || a_bytes.contains(byte);
    ASSERT_EQ(a.check().ok(), !doubled) << trial;
    ASSERT_EQ(detail::overlap(detail::view_of(a), detail::view_of(b)), shared) << trial;
    apart += shared ? 0 : 1;
    sound += doubled ? 0 : 1;
  }
  EXPECT_NEAR(apart, 5000, 3500);  // Both answers were well tried.
  EXPECT_NEAR(sound, 5000, 3500);
}

// Longer axes than above, and few channels, so that the search for a meeting goes several steps deep.
TEST(Heads, FindsExactlyTheOverlapsOfLongInterleavedAxes) {
  std::mt19937 random(2);
  const auto up_to = [&](unsigned most) { return 1 + static_cast<std::int64_t>(random() % most); };
  std::vector<float> memory(170000);
  int apart = 0;
  int sound = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Heads<float> a(memory.data() + up_to(900), {up_to(90), up_to(90), up_to(4), up_to(900), up_to(900)});
    const Heads<float> b(memory.data() + up_to(900), {up_to(2), up_to(50), up_to(2), up_to(900), up_to(900)});
    std::vector<bool> taken(memory.size());
    const auto finds_taken = [&](const Heads<float>& view, bool take) {
      bool found = false;
      for (std::int64_t i = 0; i < view.tokens() * view.heads() * view.dim(); ++i) {
        const std::int64_t head = i / view.dim();
        const auto index =
            static_cast<std::size_t>(view.data() - memory.data() + head / view.heads() * view.token_stride() +
                                     head % view.heads() * view.head_stride() + i % view.dim());
        found = found || taken[index];
        if (take) taken[index] = true;
      }
      return found;
    };
    const bool doubled = finds_taken(a, true);
    const bool shared = finds_taken(b, false);
    ASSERT_EQ(a.check().ok(), !doubled) << trial;
    ASSERT_EQ(detail::overlap(detail::view_of(a), detail::view_of(b)), shared) << trial;
    apart += shared ? 0 : 1;
    sound += doubled ? 0 : 1;
  }
  EXPECT_NEAR(apart, 1000, 800);
  EXPECT_NEAR(sound, 1000, 800);
}

// Only the geometry is read. Going head by head, these would not end.
TEST(Heads, JudgesVastViewsAtOnce) {
  std::array<float, 2> data{};
  constexpr std::int64_t n = std::int64_t{1} << 27;  // Multiples of n and of n + 1 first meet at n * (n + 1).
  EXPECT_TRUE(succeeds(Heads<float>(data.data(), {n + 1, n + 1, 1, n, n + 1}).check()));
  EXPECT_TRUE(refused(Heads<float>(data.data(), {n + 2, n + 1, 1, n, n + 1}).check(), {"overlaps itself"}));

  const auto overlap = [&](const Shape& a, const Shape& b) {
    return detail::overlap(detail::view_of(Heads<float>(&data[0], a)), detail::view_of(Heads<float>(&data[1], b)));
  };
  EXPECT_FALSE(overlap({3, n * 1024, 1, 2, 6}, {n * 1024, 3, 1, 10, 4}));  // Even and odd elements.
  EXPECT_FALSE(overlap({2, 2, 1, 2, 6}, {INT64_MAX, INT64_MAX, 1, 0, 0}));
  EXPECT_FALSE(overlap({1, n, 1, 0, n}, {n - 1, 1, 1, n + 1, 0}));
  EXPECT_TRUE(overlap({1, n + 1, 1, 0, n}, {n, 1, 1, n + 1, 0}));  // Only the last heads meet.
}

TEST(Heads, ReachesTwoToThe56Elements) {
  float element = 0;
  constexpr std::int64_t most = std::int64_t{1} << 56;
  EXPECT_TRUE(succeeds(Heads<float>(&element, {.tokens = most + 1, .dim = 1}).check()));
  EXPECT_TRUE(refused(Heads<float>(&element, {.tokens = most + 2, .dim = 1}).check(), {"overflows"}));
}

TEST(Heads, LetsASourceRepeatItsRows) {
  const std::array<float, 4> row{};
  EXPECT_TRUE(succeeds(Heads<const float>(row.data(), {.tokens = 9, .dim = 4, .token_stride = 0}).check()));
}

TEST(Positions, ReadsEveryForm) {
  const std::vector<std::int32_t> time{1, 2, 3};
  const std::vector<std::int32_t> row{4, 5, 6};
  const std::vector<std::array<double, 3>> points{{1, 2, 3}, {4, 5.5, 6}};
  const std::vector<long long> wide{-7, 8};
  EXPECT_EQ(Positions(Range{.first = -3, .count = 9}).slice_tokens(2, 4).at(1), 0);
  EXPECT_EQ(Positions(std::span(time)).at(2), 3);
  EXPECT_EQ(Positions(wide).at(0), -7);
  EXPECT_EQ(Positions(time, row).slice_tokens(1, 2).at(1, 1), 6);
  EXPECT_EQ(Positions(points).axes(), 3);
  EXPECT_EQ(Positions(points).slice_tokens(1, 1).at(0, 1), 5.5);
  EXPECT_TRUE(refused(Positions(time).slice_tokens(2, 2).check(), {"slice_tokens"}));
  EXPECT_TRUE(refused(Positions(time, std::span(row).first(2)).check(), {"different lengths"}));
}

TEST(Padding, TakesUpNoPositions) {
  std::vector<std::int32_t> positions(5, -9);
  ASSERT_TRUE(succeeds(positions_from_mask(std::array{0, 0, 1, 1, 1}, positions)));
  EXPECT_EQ(positions, (std::vector{0, 0, 0, 1, 2}));
  ASSERT_TRUE(succeeds(positions_from_mask(std::vector{true, false, true, true, false}, std::span(positions),
                                           {.first = 2, .padding = 1})));
  EXPECT_EQ(positions, (std::vector{2, 1, 3, 4, 1}));
}

TEST(Padding, RefusesBeforeWriting) {
  std::vector<std::int64_t> positions{7, 7};
  EXPECT_TRUE(refused(positions_from_mask(std::array{1, -10000}, positions), {"mask[1]", "-10000"}));
  EXPECT_TRUE(refused(positions_from_mask(std::array{1, 1, 1}, positions), {"3 entries", "2 positions"}));
  EXPECT_TRUE(refused(positions_from_mask(std::array{1, 1}, positions, {.first = INT32_MAX}), {"2^31"}));
  EXPECT_TRUE(refused(positions_from_mask(std::array{1, 1}, positions, {.first = -max_position - 1}), {"first is"}));
  EXPECT_TRUE(refused(positions_from_mask(std::array{0, 1}, positions, {.padding = max_position}), {"padding is"}));
  EXPECT_EQ(positions, (std::vector<std::int64_t>{7, 7}));
}

TEST(Padding, ReachesBothEndsOfInt32) {
  std::vector<std::int32_t> positions(2);
  ASSERT_TRUE(succeeds(positions_from_mask(std::array{0, 1}, positions, {.first = INT32_MAX, .padding = INT32_MIN})));
  EXPECT_EQ(positions, (std::vector{INT32_MIN, INT32_MAX}));
}

TEST(Status, QuotesItsValues) {
  EXPECT_EQ(Status().message(), "");
  EXPECT_EQ(Status::error("{} is {}, not {} or {}", "base", 0.25, -3, 1.5F).message(), "base is 0.25, not -3 or 1.5");
}

TEST(Status, OwnsItsTextAndHasACode) {
  std::string text(40, 'a');
  std::string format = "{} and {}";
  const Status status = Status::error(format.c_str(), text.c_str(), text);
  text.assign(40, 'b');
  format.assign(9, 'c');
  EXPECT_EQ(Status(status).message(), std::string(40, 'a') + " and " + std::string(40, 'a'));
  EXPECT_EQ(status.code(), StatusCode::invalid_argument);
  EXPECT_EQ(Status().code(), StatusCode::ok);
  EXPECT_EQ(Status::error(StatusCode::out_of_memory, "none").code(), StatusCode::out_of_memory);
  EXPECT_FALSE(Status::error(StatusCode::ok, "").ok());

  // A long text is cut between two characters.
  EXPECT_EQ(Status::error("{}{}!", std::string(298, 'a'), "€").message(), std::string(298, 'a'));
  EXPECT_EQ(Status::error("{}{}!", std::string(297, 'a'), "€").message(), std::string(297, 'a') + "€");
}

TEST(Result, CopiesMovesAndFreesItsValue) {
  const auto shared = std::make_shared<int>(7);
  {
    Result<std::shared_ptr<int>> one = shared;
    Result<std::shared_ptr<int>> copy = one;
    EXPECT_EQ(shared.use_count(), 3);
    one = Error{"lost"};
    EXPECT_EQ(shared.use_count(), 2);
    EXPECT_TRUE(refused(Result(one), {"lost"}));
    one = std::move(copy);
    EXPECT_EQ(*one.value(), 7);
    EXPECT_EQ(one.message(), "");
  }
  EXPECT_EQ(shared.use_count(), 1);
  static_assert(!std::is_copy_constructible_v<Result<std::unique_ptr<int>>>);
}

TEST(Result, SaysSoWhenMadeFromSuccess) { EXPECT_TRUE(refused(Result<int>(Status()), {"Status that is ok"})); }

TEST(Result, AbortsWithTheMessageWhenAFailureIsRead) {
  const Result<int> failure = Error{"no such thing"};
  EXPECT_DEATH(static_cast<void>(failure.value()), "posenc: no such thing");
}

}  // namespace
}  // namespace posenc::testing
