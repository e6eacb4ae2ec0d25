// Every call, on seeded caches of every format and order. The expected bytes are the f32 result of the calls on Heads,
// which tests/rope judges, quantised and placed by ModelCache.
#include <algorithm>
#include <numeric>
#include <random>

#include "common.hpp"
#include "support/tensor.hpp"

namespace posenc::testing {
namespace {

class Trial {
 public:
  explicit Trial(std::uint32_t seed) : random_(seed), seed_(seed) {
    const Format format = all_formats[seed % all_formats.size()];
    // With these, a token takes several tiles: by its heads, by its channels, and in the frame for wide heads.
    constexpr std::array<std::array<std::int64_t, 2>, 4> large{{{67, 32}, {19, 128}, {3, 1056}, {2, 4096}}};
    const std::size_t turn = seed / all_formats.size();
    const bool is_large = turn < large.size();
    heads = is_large ? large[turn][0] : pick({1, 2, 3, 5, 9});
    dim = is_large             ? large[turn][1]
          : has_blocks(format) ? pick({32, 64, 96, 128, 576})
                               : pick({2, 7, 24, 33, 64, 80, 128, 200});
    shape = shape_in(format, is_large);
    tokens = std::min(shape.pages * shape.page_size, pick({1, 3, 6, 35}));
    options = {.dim = std::max<std::int64_t>(2, pick({dim, dim, dim / 2, dim / 9, dim - 2}) / 2 * 2),
               .scaling = Yarn{.factor = 4, .trained_length = 64},
               .layout = {one_of({Pairing::half, Pairing::interleaved}), one_of({Placement::front, Placement::back})}};
    for (std::int64_t token = 0; token < tokens; ++token) positions.push_back(pick({0, 1, 7, 7, -300, 100'000}));
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::int64_t pick(std::initializer_list<std::int64_t> choices) { return one_of(choices); }

  CacheShape shape_in(Format format, bool few_slots) {
    CacheShape made{format, few_slots ? 2 : pick({1, 2, 3}), few_slots ? 1 : pick({2, 5, 13}), heads, dim};
    made.order = static_cast<PageOrder>(random_() % (has_blocks(format) ? 2 : 3));
    made.scale = is_fp8(format) ? one_of({1.F, 0.25F, 0.05F, 0.001F}) : 1;
    made.scales_apart = one_of({false, true});
    made.page_gap = pick({0, 0, 3, 200});
    if (made.order == PageOrder::head_channel_slot) {
      made.group = std::gcd(dim, pick({1, 2, 8, 16, 40, dim}));
      made.scales_apart = made.scales_apart || format == Format::i8;
    } else {
      made.row_gap = pick({0, 0, 1, 64});
    }
    return made;
  }

  // No two are the same, and some are negative.
  std::vector<std::int64_t> slots_of(const ModelCache& cache) {
    std::vector<std::int64_t> list(static_cast<std::size_t>(std::max(cache.slot_count(), tokens)), -1);
    std::iota(list.begin(), list.begin() + cache.slot_count(), 0);
    std::shuffle(list.begin(), list.end(), random_);
    list.resize(static_cast<std::size_t>(tokens));
    if (tokens > 2) list[random_() % list.size()] = -5;
    return list;
  }

  [[nodiscard]] Rope rope() const { return Rope::create(options).value(); }
  [[nodiscard]] FloatHeads floats() const { return {tokens, heads, dim, seed_}; }

  // Calls visit(token, head, slot) for each head that is not skipped.
  template <class Visit>
  void each(const std::vector<std::int64_t>& list, const Visit& visit) const {
    for (std::int64_t row = 0; row < tokens * heads; ++row) {
      const std::int64_t slot = list[static_cast<std::size_t>(row / heads)];
      if (slot >= 0) visit(row / heads, row % heads, slot);
    }
  }

  [[nodiscard]] FloatHeads read(const ModelCache& cache, const std::vector<std::int64_t>& list) const {
    FloatHeads values = floats();
    each(list, [&](std::int64_t token, std::int64_t head, std::int64_t slot) {
      std::ranges::copy(cache.get(slot, head), values.head(token, head).begin());
    });
    return values;
  }

  [[nodiscard]] ModelCache written(ModelCache cache, const std::vector<std::int64_t>& list, FloatHeads values) const {
    each(list, [&](std::int64_t token, std::int64_t head, std::int64_t slot) {
      cache.put(slot, head, values.head(token, head));
    });
    return cache;
  }

  // Blocks that have no rotated channel keep their bytes, and so do tokens that `moves` passes over.
  template <class Moves>
  [[nodiscard]] ModelCache rewritten(ModelCache cache, const std::vector<std::int64_t>& list, FloatHeads values,
                                     const Moves& moves) const {
    const std::int64_t first = options.layout.placement == Placement::back ? dim - options.dim : 0;
    each(list, [&](std::int64_t token, std::int64_t head, std::int64_t slot) {
      if (moves(token)) cache.put(slot, head, values.head(token, head), first, first + options.dim);
    });
    return cache;
  }

  [[nodiscard]] auto has_delta() const {
    return [this](std::int64_t token) { return positions[static_cast<std::size_t>(token)] != 0; };
  }

  std::int64_t heads = 0;
  std::int64_t dim = 0;
  std::int64_t tokens = 0;
  CacheShape shape;
  RopeOptions options;
  std::vector<std::int64_t> positions;

 private:
  std::mt19937 random_;
  std::uint32_t seed_;
};

void for_each_trial(void (*check)(Trial&)) {
  for (std::uint32_t seed = 0; seed < 160 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(seed);
    check(trial);
  }
}

bool always(std::int64_t /*token*/) { return true; }

template <class T>
void check_stores(Trial& trial) {
  const ModelCache before(trial.shape);
  const std::vector<std::int64_t> list = trial.slots_of(before);
  const Rope rope = trial.rope();
  Tensor<T> source({trial.tokens, trial.heads, trial.dim, packed, trial.dim + trial.pick({0, 3})}, 2, 1);
  FloatHeads plain = trial.floats();
  trial.each(list, [&](std::int64_t token, std::int64_t head, std::int64_t /*slot*/) {
    std::int64_t channel = 0;
    for (float& value : plain.head(token, head)) value = source.get(token, head, channel++);
  });

  ModelCache cache = before;
  ASSERT_TRUE(succeeds(store(source.view(), cache.view(), list)));
  EXPECT_EQ(cache.difference(trial.written(before, list, plain)), "") << "store";

  const std::vector<float> weights = random_floats(trial.dim, 3);
  const std::vector<float> factors = random_floats(trial.tokens, 4);
  NormAndScale options;
  FloatHeads rotated = plain;
  if (trial.one_of({false, true})) {
    options = {.norm = RmsNorm{.weights = weights}, .factor = 0.3F, .token_factors = factors};
    ASSERT_TRUE(succeeds(rope.apply(trial.positions, rotated.view(), options)));
  } else {
    ASSERT_TRUE(succeeds(rope.apply(trial.positions, rotated.view())));
  }
  const ModelCache expected = trial.written(before, list, rotated);
  cache = before;
  ASSERT_TRUE(succeeds(rope.apply_into(trial.positions, source.view(), cache.view(), list, options)));
  EXPECT_EQ(cache.difference(expected), "") << "apply_into";

  Angles angles;
  cache = before;
  ASSERT_TRUE(succeeds(rope.angles(trial.positions, angles)));
  ASSERT_TRUE(succeeds(rotate_into(angles, rope.layout(), source.view(), cache.view(), list, options)));
  EXPECT_EQ(cache.difference(expected), "") << "rotate_into";
}

template <class T>
void check_loads(Trial& trial) {
  ModelCache cache(trial.shape);
  const std::vector<std::int64_t> list = trial.slots_of(cache);
  const Rope rope = trial.rope();
  const Tensor<T> before({trial.tokens, trial.heads, trial.dim, packed, trial.dim + trial.pick({0, 3})}, 2, 1);
  FloatHeads values = trial.read(cache, list);
  const auto expected = [&] {
    Tensor<T> tensor = before;
    trial.each(list, [&](std::int64_t token, std::int64_t head, std::int64_t /*slot*/) {
      std::int64_t channel = 0;
      for (const float value : values.head(token, head)) tensor.set(token, head, channel++, T(value));
    });
    return tensor;
  };

  Tensor<T> loaded = before;
  ASSERT_TRUE(succeeds(load(cache.view(), list, loaded.view())));
  EXPECT_TRUE(loaded == expected()) << "load";

  Angles angles;
  ASSERT_TRUE(succeeds(rope.angles(trial.positions, angles)));
  ASSERT_TRUE(succeeds(rope.apply(trial.positions, values.view())));
  ASSERT_TRUE(succeeds(rotate_into(angles, rope.layout(), cache.view(), list, loaded.view())));
  EXPECT_TRUE(loaded == expected()) << "rotate_into";
  loaded = before;
  ASSERT_TRUE(succeeds(rope.apply_into(trial.positions, cache.view(), list, loaded.view())));
  EXPECT_TRUE(loaded == expected()) << "apply_into";
}

TEST(CacheTransfers, StoreFromF32) { for_each_trial(check_stores<float>); }
TEST(CacheTransfers, StoreFromF16) { for_each_trial(check_stores<Float16>); }
TEST(CacheTransfers, StoreFromBF16) { for_each_trial(check_stores<BFloat16>); }
TEST(CacheTransfers, LoadIntoF32) { for_each_trial(check_loads<float>); }
TEST(CacheTransfers, LoadIntoF16) { for_each_trial(check_loads<Float16>); }
TEST(CacheTransfers, LoadIntoBF16) { for_each_trial(check_loads<BFloat16>); }

TEST(CacheTransfers, ShiftAndRescaleInPlace) {
  for_each_trial([](Trial& trial) {
    const ModelCache before(trial.shape);
    const std::vector<std::int64_t> list = trial.slots_of(before);
    const Rope rope = trial.rope();

    ModelCache cache = before;
    FloatHeads values = trial.read(before, list);
    ASSERT_TRUE(succeeds(rope.shift(trial.positions, values.view())));
    ASSERT_TRUE(succeeds(rope.shift(trial.positions, cache.view(), list)));
    EXPECT_EQ(cache.difference(trial.rewritten(before, list, values, trial.has_delta())), "") << "a delta for each";

    cache = before;
    values = trial.read(before, list);
    ASSERT_TRUE(succeeds(rope.shift(0, cache.view(), list)));
    EXPECT_EQ(cache.difference(before), "") << "a delta of zero";
    ASSERT_TRUE(succeeds(rope.shift(-9, values.view())));
    ASSERT_TRUE(succeeds(rope.shift(-9, cache.view(), list)));
    EXPECT_EQ(cache.difference(trial.rewritten(before, list, values, always)), "") << "one delta";

    const Rope unscaled = Rope::create({.dim = rope.dim(), .layout = rope.layout()}).value();
    cache = before;
    values = trial.read(before, list);
    ASSERT_TRUE(succeeds(rescale(unscaled, rope, trial.positions, values.view())));
    ASSERT_TRUE(succeeds(rescale(unscaled, rope, trial.positions, cache.view(), list)));
    EXPECT_EQ(cache.difference(trial.rewritten(before, list, values, always)), "") << "rescale";
  });
}

TEST(CacheTransfers, ShiftIntoAnotherCache) {
  for_each_trial([](Trial& trial) {
    ModelCache source(trial.shape);
    Format format =
        trial.one_of({false, true}) ? trial.shape.format : all_formats[trial.one_of({0U, 1U, 2U, 3U, 5U, 6U})];
    if (has_blocks(format) && trial.dim % 32 != 0) format = Format::f8_e5m2;
    CacheShape shape = trial.shape_in(format, trial.heads * trial.dim > 2048);
    const bool same_codes = format == trial.shape.format && (!is_fp8(format) || trial.one_of({false, true}));
    if (is_fp8(format)) {
      shape.scale = same_codes ? trial.shape.scale : 0.03F;
      shape.scales_apart = trial.shape.scales_apart;
    }
    ModelCache destination(shape, 2);
    const std::vector<std::int64_t> from = trial.slots_of(source);
    const std::vector<std::int64_t> to = trial.slots_of(destination);
    std::vector<std::int64_t> written = to;
    for (std::size_t token = 0; token < to.size(); ++token) written[token] = from[token] < 0 ? -1 : to[token];

    FloatHeads values = trial.read(source, from);
    ASSERT_TRUE(succeeds(trial.rope().shift(trial.positions, values.view())));
    ModelCache expected = trial.written(destination, written, values);
    if (same_codes) {
      trial.each(written, [&](std::int64_t token, std::int64_t head, std::int64_t slot) {
        expected.copy(slot, head, source, from[static_cast<std::size_t>(token)]);
      });
      expected = trial.rewritten(expected, written, values, trial.has_delta());
    }
    ASSERT_TRUE(succeeds(trial.rope().shift_into(trial.positions, source.view(), from, destination.view(), to)));
    EXPECT_EQ(destination.difference(expected), "");
    EXPECT_EQ(source.difference(ModelCache(trial.shape)), "");
  });
}

}  // namespace
}  // namespace posenc::testing
