// Every per-step call on seeded random steps of several tiles, each token and head against the reference.
#include <algorithm>
#include <numeric>
#include <random>

#include "common.hpp"

namespace posenc::testing {
namespace {

class RandomStep {
 public:
  explicit RandomStep(std::uint32_t seed) : random_(seed) {
    dim = pick({6, 32, 64, 80, 128, 200, 520});
    tokens = between(70, 110) * (dim <= 32 ? 3 : 1);  // A tile is 32 tokens, or 16 KiB of angles.
    heads = between(1, 3);
    width = dim + pick({0, 5, 16});
    options = {.dim = dim,
               .scaling = Yarn{.factor = 4, .trained_length = 512},
               .layout = {static_cast<Pairing>(between(0, 1)), static_cast<Placement>(between(0, 1))},
               .axes = {.count = 3}};
    for (std::int64_t pair = 0; pair < dim / 2; ++pair) options.axes.axis_of_pair.push_back(between(0, 2));
    several_axes_ = seed % 2 == 0;
    for (std::int64_t token = 0; token < tokens; ++token) {
      const auto coordinate = [&] { return static_cast<double>(between(0, 999)) / (seed % 3 == 0 ? 7 : 1); };
      points_.push_back(token % 9 == 4 ? std::array<double, 3>{}
                                       : std::array{coordinate(), coordinate(), coordinate()});
      line_.push_back(points_.back()[0]);
    }
  }

  [[nodiscard]] Positions positions() const { return several_axes_ ? Positions(points_) : Positions(line_); }

  // Token-major or head-major, with gaps.
  Shape shape(std::int64_t count) {
    const std::int64_t gap = between(0, 3);
    if (between(0, 1) == 0) return {count, heads, width, heads * (width + gap) + gap, width + gap};
    return {count, heads, width, width + gap, count * (width + gap)};
  }

  // Distinct slots among 2 * tokens; some tokens are skipped.
  std::vector<std::int32_t> slot_list() {
    std::vector<std::int32_t> list(static_cast<std::size_t>(2 * tokens));
    std::iota(list.begin(), list.end(), 0);
    std::shuffle(list.begin(), list.end(), random_);
    list.resize(static_cast<std::size_t>(tokens));
    for (std::int32_t& slot : list) slot = between(0, 7) == 0 ? -1 : slot;
    return list;
  }

  // Token t of `source`, rotated, must be token slot_list[t] (or t) of `after`. Every other byte must be as `before`.
  template <class In, class Out>
  [[nodiscard]] ::testing::AssertionResult wrote(const Reference& reference, const Tensor<In>& source,
                                                 const Tensor<Out>& before, Tensor<Out> after,
                                                 const std::vector<std::int32_t>& slot_list = {}) const {
    for (std::int64_t token = 0; token < tokens; ++token) {
      const std::int64_t slot = slot_list.empty() ? token : slot_list[static_cast<std::size_t>(token)];
      Exact position_of_pair;
      for (const std::int64_t axis : options.axes.axis_of_pair) {
        position_of_pair.push_back(positions().at(token, several_axes_ ? axis : 0));
      }
      for (std::int64_t head = 0; head < heads && slot >= 0; ++head) {
        const double error =
            max_error(after.head(slot, head), reference.rotate(source.head(token, head), position_of_pair));
        if (error > 1e-6 + rounding<Out>) {
          return ::testing::AssertionFailure() << "token " << token << ", head " << head << " is off by " << error;
        }
        for (std::int64_t channel = 0; channel < width; ++channel) {
          after.set(slot, head, channel, Out(before.get(slot, head, channel)));
        }
      }
    }
    return after == before ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << "it wrote elsewhere";
  }

  std::int64_t dim;
  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t width;
  RopeOptions options;

 private:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  std::int64_t pick(std::initializer_list<std::int64_t> list) { return list.begin()[between(0, std::ssize(list) - 1)]; }

  std::mt19937 random_;
  bool several_axes_;
  std::vector<std::array<double, 3>> points_;
  std::vector<double> line_;
};

class Tiles : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  template <class Call>
  ::testing::AssertionResult in_place(const Reference& expected, Call call) {
    const Tensor<float> before(step.shape(step.tokens));
    Tensor<float> after = before;
    const Status status = call(after.view());
    return status.ok() ? step.wrote(expected, before, before, after) : succeeds(status);
  }

  // Q and K in different types and geometries.
  template <class Call>
  ::testing::AssertionResult q_and_k(const Reference& expected, Call call) {
    const Tensor<BFloat16> before(step.shape(step.tokens), 2);
    Tensor<BFloat16> k = before;
    const auto of_q = in_place(expected, [&](const Heads<float>& q) { return call(q, k.view()); });
    return of_q ? step.wrote(expected, before, before, k) : of_q;
  }

  template <class Call>
  ::testing::AssertionResult out_of_place(const std::vector<std::int32_t>& slot_list, Call call) {
    Tensor<float> source(step.shape(step.tokens));
    const Tensor<Float16> before(step.shape(slot_list.empty() ? step.tokens : 2 * step.tokens), 2);
    Tensor<Float16> after = before;
    const Status status = call(Heads<const float>(source.view()), after.view());
    return status.ok() ? step.wrote(forward, source, before, after, slot_list) : succeeds(status);
  }

  [[nodiscard]] Reference changed(long double direction, long double magnitude) const {
    Reference reference = forward;
    for (long double& frequency : reference.frequencies) frequency *= direction;
    reference.magnitude = magnitude;
    return reference;
  }

  RandomStep step{GetParam()};
  const Rope rope = make(step.options);
  const Layout layout = rope.layout();
  const Positions at = step.positions();
  const Reference forward = reference_for(rope, step.width);
};
INSTANTIATE_TEST_SUITE_P(Seeds, Tiles, ::testing::Range(0U, 12U));

TEST_P(Tiles, ByPositions) {
  const std::vector<std::int32_t> slot_list = step.slot_list();
  EXPECT_TRUE(in_place(forward, [&](auto heads) { return rope.apply(at, heads); }));
  EXPECT_TRUE(q_and_k(forward, [&](auto q, auto k) { return rope.apply(at, q, k); }));
  EXPECT_TRUE(out_of_place({}, [&](auto from, auto to) { return rope.apply_into(at, from, to); }));
  EXPECT_TRUE(out_of_place(slot_list, [&](auto from, auto to) { return rope.apply_into(at, from, to, slot_list); }));
}

TEST_P(Tiles, ByAngles) {
  const std::vector<std::int32_t> slot_list = step.slot_list();
  Angles angles;
  ASSERT_TRUE(succeeds(rope.angles(at.slice_tokens(0, 37), angles)));
  ASSERT_TRUE(succeeds(rope.append_angles(at.slice_tokens(37, step.tokens - 37), 1000, angles)));
  EXPECT_TRUE(q_and_k(forward, [&](auto q, auto k) { return rotate(angles, layout, q, k); }));
  EXPECT_TRUE(out_of_place({}, [&](auto from, auto to) { return rotate_into(angles, layout, from, to); }));
  EXPECT_TRUE(
      out_of_place(slot_list, [&](auto from, auto to) { return rotate_into(angles, layout, from, to, slot_list); }));
  EXPECT_TRUE(in_place(forward, [&](const Heads<float>& heads) -> Status {
    for (std::int64_t row = 0; row < step.tokens * step.heads; ++row) {
      float* const head = heads.slice_tokens(row / step.heads, 1).slice_heads(row % step.heads, 1).data();
      POSENC_TRY(rotate_head(angles, row / step.heads, layout, std::span(head, static_cast<std::size_t>(step.width))));
    }
    return {};
  }));
}

TEST_P(Tiles, OnRotatedKeys) {
  EXPECT_TRUE(in_place(changed(1, 1), [&](auto keys) { return rope.shift(at, keys); }));
  EXPECT_TRUE(in_place(changed(-1, 1 / forward.magnitude), [&](auto keys) { return rope.invert(at, keys); }));
  EXPECT_TRUE(q_and_k(changed(-1, forward.magnitude), [&](auto q, auto k) { return rope.transpose(at, q, k); }));

  RopeOptions slower = step.options;
  slower.scaling = slower.scaling | Linear{.factor = 4} | Magnitude{0.5};
  EXPECT_TRUE(in_place(changed(0.25L - 1, 0.5), [&](auto keys) { return rescale(rope, make(slower), at, keys); }));
}

TEST_P(Tiles, ShiftByOneDelta) {
  const Tensor<float> before(step.shape(step.tokens));
  Tensor<float> after = before;
  ASSERT_TRUE(succeeds(rope.shift(-777, after.view())));
  const std::vector<std::int32_t> deltas(static_cast<std::size_t>(step.tokens), -777);
  EXPECT_LE(worst_error(changed(1, 1), deltas, before, after), 1e-6);
}

TEST_P(Tiles, ByTable) {
  std::vector<float> memory(static_cast<std::size_t>(1000 * step.dim));
  const auto table = CosSinTable<float>::concatenated(memory.data(), 1000, step.dim);
  ASSERT_TRUE(succeeds(export_table(rope, Range{0, 1000}, table)));
  Angles angles;
  if (GetParam() % 3 == 0) {
    EXPECT_TRUE(refused(look_up(table, at, angles, rope.axes()), {"not a row"}));  // Fractions.
    return;
  }
  ASSERT_TRUE(succeeds(look_up(table, at, angles, rope.axes())));
  EXPECT_TRUE(in_place(forward, [&](auto heads) { return rotate(angles, layout, heads); }));
  EXPECT_TRUE(q_and_k(forward, [&](auto q, auto k) { return rotate(table, at, layout, q, k, rope.axes()); }));
}

TEST_P(Tiles, ABadLastTokenOnAnyAxisStopsTheCall) {
  step.options.scaling = two_regimes(static_cast<std::size_t>(step.dim / 2), 64);
  const Rope pinned = make(step.options).for_length(64).value();
  const Tensor<float> before(step.shape(step.tokens));
  Tensor<float> after = before;
  std::vector<std::array<std::int64_t, 3>> points(static_cast<std::size_t>(step.tokens), {63, 63, 63});
  points.back()[GetParam() % 3] = 64;
  Angles angles;
  EXPECT_TRUE(refused(pinned.apply(points, after.view()), {"position 64", "pinned length 64"}));
  EXPECT_TRUE(refused(pinned.append_angles(points, 64, angles), {"position 64"}));
  points.back()[GetParam() % 3] = -max_position - 1;
  EXPECT_TRUE(refused(pinned.apply(points, after.view()), {"2^31"}));
  EXPECT_TRUE(after == before);
}

}  // namespace
}  // namespace posenc::testing
