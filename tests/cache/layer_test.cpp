// The fused call, on seeded layers, against scalar code in long double.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "common.hpp"
#include "support/tensor.hpp"

namespace posenc::testing {
namespace {

// One part's settings, with the memory that they borrow.
struct SeededPart {
  bool normalises = false;
  bool centres = false;
  bool after_rotation = false;
  bool across_heads = false;
  bool per_head = false;
  float offset = 0;
  std::int64_t channels = 0;  // That the norm spans.
  std::vector<BFloat16> weights{};
  std::vector<float> bias{};
  float factor = 1;
  std::vector<float> token_factors{};

  static constexpr float epsilon = 0.01F;

  [[nodiscard]] Norm norm() const {
    if (!normalises) return {};
    if (centres) return LayerNorm{weights, bias, epsilon, across_heads, per_head};
    return RmsNorm{weights, epsilon, offset, after_rotation, across_heads, per_head};
  }

  void normalise(std::vector<Exact>& heads) const {
    const std::vector<Exact> before = heads;
    for (std::size_t head = 0; normalises && head < heads.size(); ++head) {
      Exact pool;
      for (std::size_t other = 0; other < heads.size(); ++other) {
        if (across_heads || other == head)
          pool.insert(pool.end(), before[other].begin(), before[other].begin() + channels);
      }
      const auto count = static_cast<long double>(pool.size());
      const long double mean = centres ? std::accumulate(pool.begin(), pool.end(), 0.L) / count : 0;
      long double squares = 0;
      for (const long double value : pool) squares += (value - mean) * (value - mean);
      for (std::size_t channel = 0; channel < static_cast<std::size_t>(channels); ++channel) {
        const std::size_t index = (across_heads || per_head ? head * heads[0].size() : 0) + channel;
        const long double weight = weights.empty() ? 1 : offset + static_cast<float>(weights[index]);
        heads[head][channel] = (before[head][channel] - mean) / std::sqrt(squares / count + epsilon) * weight +
                               (bias.empty() ? 0 : bias[index]);
      }
    }
  }
};

Exact times_hadamard(const Exact& head, std::size_t run) {
  if (run == 0) return head;
  Exact result(head.size());
  for (std::size_t row = 0; row < head.size(); ++row) {
    for (std::size_t column = 0; column < run; ++column) {
      const long double sign = std::popcount(row % run & column) % 2 == 0 ? 1 : -1;
      result[row] += sign * head[row / run * run + column];
    }
    result[row] /= std::sqrt(static_cast<long double>(run));
  }
  return result;
}

class SeededLayer {
 public:
  explicit SeededLayer(std::uint32_t seed) : random_(seed) {
    // The first take several runs of tokens, several tiles of heads, and the frame for wide heads.
    constexpr std::array<std::array<std::int64_t, 3>, 4> large{{{35, 2, 32}, {2, 67, 32}, {2, 11, 128}, {1, 2, 1056}}};
    const bool is_large = seed < 6 * large.size();
    tokens = is_large ? large[seed % 4][0] : pick({1, 3});
    heads = is_large ? large[seed % 4][1] : pick({1, 2, 5});
    dim = is_large ? large[seed % 4][2] : pick({6, 32, 64, 80, 96, 256, 576});
    rotated = std::max<std::int64_t>(2, pick({dim, dim, dim / 4 * 2, std::min<std::int64_t>(dim, 32)}));
    layout = {flip() ? Pairing::half : Pairing::interleaved, flip() ? Placement::front : Placement::back};
    hadamard = dim % 32 == 0 && pick({0, 1, 2}) == 0 ? std::gcd(dim, pick({32, 64})) : 0;
    for (std::int64_t token = 0; token < tokens; ++token) {
      positions.push_back(pick({0, 7, -300, 100'000}) + token);
      slot_list.push_back(token % 3 == 1 ? -1 : tokens - token);
    }
  }

  bool flip() { return random_() % 2 == 0; }
  std::int64_t pick(std::initializer_list<std::int64_t> choices) { return choices.begin()[random_() % choices.size()]; }

  SeededPart part(bool rotates) {
    // Half of the parts have the commonest norm, which has a kernel of its own.
    SeededPart made{.normalises = pick({0, 1, 1, 1}) == 1, .channels = dim};
    if (flip()) {
      made.centres = flip();
      made.after_rotation = !made.centres && flip();
      made.across_heads = flip();
      made.per_head = !made.across_heads && flip();
    }
    const bool is_latent = rotates && layout.placement == Placement::back && rotated < dim && !made.after_rotation &&
                           !made.across_heads && !made.per_head && flip();
    if (is_latent) made.channels = dim - rotated;
    const std::int64_t count = (made.across_heads || made.per_head ? heads : 1) * made.channels;
    if (is_latent || pick({0, 1, 1}) == 1) {
      for (const float weight : random_floats(count, 5)) made.weights.emplace_back(weight);
      made.offset = !made.centres && flip() ? 1 : 0;
    }
    if (made.centres && flip()) made.bias = random_floats(count, 6);
    made.factor = flip() ? 1 : 0.3F;
    if (flip()) made.token_factors = random_floats(tokens, 7);
    return made;
  }

  [[nodiscard]] Rope rope() const {
    return Rope::create({.dim = rotated, .scaling = Magnitude{1.25}, .layout = layout}).value();
  }

  template <class T>
  [[nodiscard]] std::vector<Exact> expected(const Tensor<T>& source, std::int64_t token, const SeededPart& part,
                                            bool rotates) const {
    const Reference reference{trained_frequencies(rotated, 10000), 1.25L, layout.pairing == Pairing::interleaved,
                              static_cast<std::size_t>(layout.placement == Placement::back ? dim - rotated : 0)};
    const auto index = static_cast<std::size_t>(token);
    std::vector<Exact> result;
    for (std::int64_t head = 0; head < heads; ++head) result.push_back(source.head(token, head));
    if (!part.after_rotation) part.normalise(result);
    for (Exact& head : result) head = rotates ? reference.rotate(head, positions[index]) : head;
    if (part.after_rotation) part.normalise(result);
    for (Exact& head : result) {
      for (long double& value : head)
        value *= part.factor * (part.token_factors.empty() ? 1 : part.token_factors[index]);
      head = times_hadamard(head, static_cast<std::size_t>(hadamard));
    }
    return result;
  }

  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t dim;
  std::int64_t rotated;
  std::int64_t hadamard;
  Layout layout;
  std::vector<std::int64_t> positions;
  std::vector<std::int64_t> slot_list;

 private:
  std::mt19937 random_;
};

template <class T>
QkvPart<T> part_of(const Heads<T>& heads, const SeededPart& part, const std::optional<Cache>& cache = {}) {
  return {
      .heads = heads, .norm = part.norm(), .factor = part.factor, .token_factors = part.token_factors, .cache = cache};
}

// The f32 results are judged first. Every other result must then be those, rounded once.
template <class T>
void check_layer(std::uint32_t seed) {
  SeededLayer layer(seed);
  const Shape shape{layer.tokens, layer.heads, layer.dim, packed, layer.dim + layer.pick({0, 3})};
  const bool v_is_k = layer.flip();
  const std::array sources{Tensor<T>(shape, 1, 1), Tensor<T>(shape, 2, 1), Tensor<T>(shape, v_is_k ? 2 : 3, 1)};
  const std::array parts{layer.part(true), layer.part(true), layer.part(false)};
  Format format = all_formats[seed % all_formats.size()];
  if (has_blocks(format) && layer.dim % 32 != 0) format = Format::f16;
  const auto order = static_cast<PageOrder>(layer.pick({0, 1, has_blocks(format) ? 0 : 2}));
  const CacheShape cache_shape{format, (layer.tokens + 4) / 4,     4,   layer.heads, layer.dim,
                               order,  is_fp8(format) ? 0.05F : 1, true};

  std::array inputs = sources;
  std::array floats{FloatHeads(layer.tokens, layer.heads, layer.dim), FloatHeads(layer.tokens, layer.heads, layer.dim),
                    FloatHeads(layer.tokens, layer.heads, layer.dim)};
  Qkv<T> qkv{part_of(inputs[0].view(), parts[0]), part_of(inputs[1].view(), parts[1]),
             part_of<const T>(inputs[v_is_k ? 1 : 2].view(), parts[2]), layer.slot_list};
  const auto into = [&](FloatHeads& result) {
    return Cache{.data = result.values.data(),
                 .page_size = layer.tokens,
                 .heads = layer.heads,
                 .dim = layer.dim,
                 .hadamard = layer.hadamard};
  };
  qkv.q.destination = floats[0].view();
  qkv.k.destination = into(floats[1]);
  qkv.v.destination = into(floats[2]);
  ASSERT_TRUE(succeeds(layer.rope().apply(layer.positions, qkv)));
  ASSERT_TRUE(inputs == sources);

  std::array rounded = sources;
  std::array expected_caches{ModelCache(cache_shape), ModelCache(cache_shape)};
  qkv.k.cache_only = layer.flip();
  for (std::size_t part = 0; part < 3; ++part) {
    for (std::int64_t token = 0; token < layer.tokens; ++token) {
      const std::vector<Exact> exact = layer.expected(sources[part], token, parts[part], part < 2);
      for (std::int64_t head = 0; head < layer.heads; ++head) {
        const std::span<float> got = floats[part].head(token, head);
        ASSERT_LT(max_error({got.begin(), got.end()}, exact[static_cast<std::size_t>(head)]), 2e-6) << part;
        const std::int64_t slot = layer.slot_list[static_cast<std::size_t>(token)];
        if (part > 0 && slot >= 0) expected_caches[part - 1].put(slot, head, got);
        for (std::int64_t channel = 0; (part == 0 || (part == 1 && !qkv.k.cache_only)) && channel < layer.dim;
             ++channel) {
          rounded[part].set(token, head, channel, T(got[static_cast<std::size_t>(channel)]));
        }
      }
    }
  }

  std::array caches{ModelCache(cache_shape), ModelCache(cache_shape)};
  qkv.q.destination = qkv.k.destination = qkv.v.destination = {};
  qkv.k.cache.emplace(caches[0].view()).hadamard = layer.hadamard;
  qkv.v.cache.emplace(caches[1].view()).hadamard = layer.hadamard;
  Angles angles;
  ASSERT_TRUE(succeeds(layer.rope().angles(layer.positions, angles)));
  ASSERT_TRUE(succeeds(rotate(angles, layer.layout, qkv)));
  EXPECT_TRUE(inputs == rounded);
  EXPECT_EQ(caches[0].difference(expected_caches[0]), "");
  EXPECT_EQ(caches[1].difference(expected_caches[1]), "");
}

template <class T>
void check_layers(std::uint32_t first) {
  for (std::uint32_t seed = first; seed < 240 && !::testing::Test::HasFailure(); seed += 3) {
    SCOPED_TRACE(seed);
    check_layer<T>(seed);
  }
}

TEST(Layers, OfF32) { check_layers<float>(0); }
TEST(Layers, OfF16) { check_layers<Float16>(1); }
TEST(Layers, OfBF16) { check_layers<BFloat16>(2); }

TEST(Layers, AHeadDoesNotDependOnItsNeighbours) {
  const Rope rope = Rope::create({.dim = 64}).value();
  const std::vector<float> weights = random_floats(64, 1);
  FloatHeads whole(3, 19, 64);
  FloatHeads alone = whole;
  ASSERT_TRUE(succeeds(rope.apply(Range{9, 3}, Qkv<float>{.q = {.heads = whole.view(), .norm = RmsNorm{weights}}})));
  for (std::int64_t row = 0; row < 57; ++row) {
    const Heads<float> head = alone.view().slice_tokens(row / 19, 1).slice_heads(row % 19, 1);
    ASSERT_TRUE(succeeds(rope.apply(Range{9 + row / 19, 1}, head, {.norm = RmsNorm{weights}})));
  }
  EXPECT_EQ(whole.values, alone.values);
}

TEST(Layers, WithoutANormTheFactorComesAfterThePlainRotation) {
  for (const std::int64_t dim : {24, 64}) {
    for (const Pairing pairing : {Pairing::half, Pairing::interleaved}) {
      const Rope rope = Rope::create({.dim = dim, .layout = {pairing}}).value();
      FloatHeads scaled(2, 3, dim);
      FloatHeads plain = scaled;
      ASSERT_TRUE(succeeds(rope.apply(Range{9, 2}, scaled.view(), {.factor = 0.3F})));
      ASSERT_TRUE(succeeds(rope.apply(Range{9, 2}, plain.view())));
      for (float& value : plain.values) value *= 0.3F;
      EXPECT_EQ(scaled.values, plain.values);
    }
  }
}

TEST(Layers, VIsKWhateverTheStrideOfAnAxisOfOne) {
  FloatHeads keys(1, 1, 8);
  FloatHeads values(1, 1, 8);
  const std::vector<float> before = keys.values;
  const Heads<const float> same(keys.values.data(), {1, 1, 8, 100, 50});
  const Qkv<float> qkv{.k = {.heads = keys.view()}, .v = {.heads = same, .destination = values.view()}};
  ASSERT_TRUE(succeeds(Rope::create({.dim = 8}).value().apply(Range{5, 1}, qkv)));
  EXPECT_EQ(values.values, before);
  EXPECT_NE(keys.values, before);
}

TEST(Layers, ALayerNormKeepsASmallVarianceBesideALargeMean) {
  FloatHeads heads(1, 2, 64);
  for (std::size_t i = 0; i < heads.values.size(); ++i) heads.values[i] = i % 2 == 0 ? 4097 : 4095;
  const Norm norm = LayerNorm{.epsilon = 1e-12F, .across_heads = true};
  ASSERT_TRUE(succeeds(Rope::none().apply(Range{0, 1}, Qkv<float>{.k = {.heads = heads.view(), .norm = norm}})));
  EXPECT_EQ(heads.values[126], 1);
  EXPECT_EQ(heads.values[127], -1);
}

// Keys that were stored at one position and moved must be those that are stored at the other.
TEST(MovedKeys, UndoWeightsAfterTheRotationAndTheHadamardTransform) {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    SeededLayer layer(seed);
    SeededPart part = layer.part(false);
    part.factor = 1;
    part.token_factors.clear();
    for (BFloat16& weight : part.weights) weight = BFloat16(1 + static_cast<float>(weight) / 2);
    const Rope rope = layer.rope();
    const Range all{0, layer.tokens};
    FloatHeads source(layer.tokens, layer.heads, layer.dim);
    std::array pools{source, source};
    std::array<Cache, 2> caches;
    for (std::size_t i = 0; i < 2; ++i) {
      caches[i] = {.data = pools[i].values.data(),
                   .page_size = layer.tokens,
                   .heads = layer.heads,
                   .dim = layer.dim,
                   .order = static_cast<PageOrder>(seed % 3),
                   .hadamard = layer.hadamard};
      Qkv<float> qkv{.k = part_of(source.view(), part, caches[i]), .cache_slots = all};
      qkv.k.cache_only = true;
      ASSERT_TRUE(succeeds(rope.apply(Range{i == 0 ? 1000 : 300, layer.tokens}, qkv)));
    }
    ASSERT_TRUE(succeeds(rope.shift(-700, caches[0], all, part.norm())));
    EXPECT_LT(
        max_error({pools[0].values.begin(), pools[0].values.end()}, {pools[1].values.begin(), pools[1].values.end()}),
        4e-6);

    FloatHeads loaded = source;
    ASSERT_TRUE(succeeds(load(caches[1], all, loaded.view())));
    ASSERT_TRUE(succeeds(rope.apply(Range{300, layer.tokens}, Qkv<float>{.k = part_of(source.view(), part)})));
    EXPECT_LT(max_error({loaded.values.begin(), loaded.values.end()}, {source.values.begin(), source.values.end()}),
              2e-6);
  }
}

}  // namespace
}  // namespace posenc::testing
