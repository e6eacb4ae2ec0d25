// ALiBi, T5 and Shaw against their definitions, on tiles of every kind.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t tile_heads = 3;

template <class T>
using AddBias = std::function<Status(const Positions& queries, const Positions& keys, const Heads<T>& scores)>;
using BiasOf = std::function<long double(std::int64_t query, std::int64_t head, long double distance)>;

template <class Number>
Exact exact_bias(const std::vector<Number>& queries, const std::vector<Number>& keys, const BiasOf& bias_of) {
  Exact bias;
  for (std::size_t query = 0; query < queries.size(); ++query) {
    for (std::int64_t head = 0; head < tile_heads; ++head) {
      for (const Number key : keys) {
        bias.push_back(bias_of(static_cast<std::int64_t>(query), head, static_cast<long double>(key - queries[query])));
      }
    }
  }
  return bias;
}

// Every fifth score is masked.
template <class T>
void expect_bias(const AddBias<T>& add, const BiasOf& bias_of, double absolute, double relative = 0) {
  for (const auto& [name, queries, keys] : tile_positions()) {
    SCOPED_TRACE(name);
    Framed<T> tile(std::ssize(queries), tile_heads, std::ssize(keys));
    for (std::int64_t key = 4; key < std::ssize(keys); key += 5)
      tile.view().data()[key] = T(static_cast<float>(-infinity));
    const Exact expected = plus(tile.values(), exact_bias(queries, keys, bias_of));
    EXPECT_TRUE(succeeds(add(queries, keys, tile.view())));
    EXPECT_TRUE(near(tile.values(), expected, absolute, relative + relative_rounding<T>));
    EXPECT_TRUE(tile.frame_is_intact());
  }
}

template <class T>
class Relative : public ::testing::Test {};
TYPED_TEST_SUITE(Relative, ElementTypes, );

TYPED_TEST(Relative, Alibi) {
  const double factor = std::is_same_v<TypeParam, Float16> ? 0x1p15 : 3;  // So that every bias is in range.
  const Exact slopes = alibi_slopes(12);
  for (const AlibiForm form : {AlibiForm::symmetric, AlibiForm::causal}) {
    const Alibi alibi = Alibi::create({.heads = 12, .scale = 0.5, .factor = factor, .form = form}).value();
    expect_bias<TypeParam>([&](auto& queries, auto& keys, auto& scores) { return alibi.add(queries, keys, scores, 7); },
                           [&](std::int64_t, std::int64_t head, long double distance) {
                             return alibi_bias(slopes[static_cast<std::size_t>(7 + head)] / 2 / factor, distance,
                                               form == AlibiForm::causal);
                           },
                           2e-7, 2e-7);
  }
}

TYPED_TEST(Relative, BucketBias) {
  Tensor<TypeParam> table({.tokens = 32, .dim = 8}, 5);
  for (const bool bidirectional : {true, false}) {
    const auto shard = BucketBias::create(table.view().slice_channels(4, 4), {.bidirectional = bidirectional}).value();
    expect_bias<TypeParam>([&](auto& queries, auto& keys, auto& scores) { return shard.add(queries, keys, scores, 1); },
                           [&](std::int64_t, std::int64_t head, long double distance) {
                             return table.get(t5_bucket(distance, bidirectional), 0, 5 + head);
                           },
                           1.2e-7);
  }
}

std::int64_t shaw_row(long double distance, const ShawOptions& options) {
  return std::clamp(static_cast<std::int64_t>(distance), -options.left, options.right) + options.left;
}

// The last has more rows than a block has keys.
constexpr std::array<ShawOptions, 3> shaw_options{
    {{}, {.left = 64, .right = 8, .scale = 0.25}, {.left = 900, .right = 700}}};

TYPED_TEST(Relative, ShawKeyTerm) {
  constexpr std::int64_t dim = 5;
  Tensor<TypeParam> q({.tokens = 70, .heads = tile_heads, .dim = dim}, 2);
  for (const ShawOptions& options : shaw_options) {
    Tensor<float> table({.tokens = options.left + options.right + 1, .dim = dim}, 3);
    const Shaw shaw = Shaw::create(table.view(), options).value();
    expect_bias<TypeParam>(
        [&](auto& queries, auto& keys, auto& scores) {
          return shaw.add_key_term(queries, keys, q.view().slice_tokens(0, queries.size()), scores);
        },
        [&](std::int64_t query, std::int64_t head, long double distance) {
          long double dot = 0;
          for (std::int64_t c = 0; c < dim; ++c) {
            dot += static_cast<long double>(q.get(query, head, c)) * table.get(shaw_row(distance, options), 0, c);
          }
          return options.scale * dot;
        },
        1e-6);
  }
}

template <class T>
void expect_value_term(const TilePositions& at, const ShawOptions& options, std::int64_t dim) {
  SCOPED_TRACE(at.name);
  Tensor<float> table({.tokens = options.left + options.right + 1, .dim = dim}, 3);
  Tensor<T> weights({.tokens = std::ssize(at.queries), .heads = tile_heads, .dim = std::ssize(at.keys)}, 2);
  Framed<T> output(std::ssize(at.queries), tile_heads, dim);
  const Exact flat_weights = values_of(weights.view());
  const Exact distances = exact_bias(at.queries, at.keys, [](auto, auto, long double distance) { return distance; });
  Exact expected = output.values();
  for (std::size_t i = 0; i < distances.size(); ++i) {
    long double* const sums = &expected[i / at.keys.size() * static_cast<std::size_t>(dim)];
    for (std::int64_t c = 0; c < dim; ++c)
      sums[c] += flat_weights[i] * table.get(shaw_row(distances[i], options), 0, c);
  }
  const Shaw shaw = Shaw::create(table.view(), options).value();
  EXPECT_TRUE(succeeds(shaw.add_value_term(at.queries, at.keys, weights.view(), output.view())));
  EXPECT_TRUE(near(output.values(), expected, 2e-7 * static_cast<double>(at.keys.size() + 1), relative_rounding<T>));
  EXPECT_TRUE(output.frame_is_intact());
}

TYPED_TEST(Relative, ShawValueTerm) {
  for (const ShawOptions& options : shaw_options) {
    for (const TilePositions& at : tile_positions()) expect_value_term<TypeParam>(at, options, 3);
  }
  for (const std::int64_t dim : {16, 64, 250, 4096}) {
    expect_value_term<TypeParam>({"wide", {3, 4}, counting(0, 9)}, {.left = 2, .right = 3}, dim);
  }
}

Exact slopes_of(const AlibiOptions& options) {
  const Alibi alibi = Alibi::create(options).value();
  return {alibi.slopes().begin(), alibi.slopes().end()};
}

TEST(Alibi, Slopes) {
  Exact twelve;
  for (const double power : {1., 2., 3., 4., 5., 6., 7., 8., 0.5, 1.5, 2.5, 3.5}) twelve.push_back(std::exp2(-power));
  EXPECT_TRUE(near(slopes_of({.heads = 12}), twelve, 0, 6e-8));
  EXPECT_TRUE(near(slopes_of({.heads = 8, .shard = 1, .shards = 2}), {0x1p-5, 0x1p-6, 0x1p-7, 0x1p-8}));
  EXPECT_TRUE(near(slopes_of({.heads = 12, .shard = 1, .shards = 2}), {twelve.begin() + 6, twelve.end()}, 0, 6e-8));
  EXPECT_TRUE(near(slopes_of({.heads = 2, .max_bias = 16, .scale = 0.125, .factor = 4}), {0x1p-13, 0x1p-21}));
  for (const std::int64_t heads : {1, 2, 3, 5, 71, 112, 65535, 65536}) {
    EXPECT_TRUE(near(slopes_of({.heads = heads}), alibi_slopes(heads), 0, 6e-8));
  }
}

TEST(Alibi, FalconScalesItsBiasAndBloomDoesNot) {
  for (const auto& [scale, expected] : {std::pair{0.125, -0.625F}, std::pair{1.0, -5.0F}}) {
    float score = 0;
    const Alibi alibi = Alibi::create({.heads = 8, .scale = scale}).value();
    const Heads<float> tile(&score, {.tokens = 1, .dim = 1});
    EXPECT_TRUE(succeeds(alibi.add(std::array{1000010}, std::array{1000000}, tile, 0)));
    EXPECT_EQ(score, expected);
  }
}

TEST(Alibi, TakesFractionalPositions) {
  const std::vector<double> queries{1e9 + 2.25, 1e9 + 3.25, 1e9 + 2};
  const Exact slopes = alibi_slopes(tile_heads);
  const Alibi alibi = Alibi::create({.heads = tile_heads, .form = AlibiForm::causal}).value();
  for (const double step : {1.0, 0.125}) {
    std::vector<double> keys(70, 1e9);
    for (std::size_t key = 1; key < keys.size(); ++key) keys[key] = keys[key - 1] + step;
    Framed<float> tile(3, tile_heads, 70);
    const Exact expected = plus(tile.values(), exact_bias(queries, keys, [&](auto, std::int64_t head, auto distance) {
                                  return alibi_bias(slopes[static_cast<std::size_t>(head)], distance, true);
                                }));
    EXPECT_TRUE(succeeds(alibi.add(queries, keys, tile.view())));
    EXPECT_TRUE(near(tile.values(), expected, 2e-7));
  }
}

TEST(RelativeBuckets, AreClampedAtAnyDistance) {
  const auto t5 = RelativeBuckets::create({.buckets = 32, .max_distance = 128, .bidirectional = true}).value();
  std::vector<std::int64_t> found;
  for (const std::int64_t distance : std::array<std::int64_t, 7>{INT64_MIN, -1000, -16, -15, 16, 1000, INT64_MAX}) {
    found.push_back(t5.bucket(distance));
  }
  EXPECT_EQ(found, (std::vector<std::int64_t>{15, 15, 10, 9, 26, 31, 31}));
}

// The lists of one type, whole and then one key, one query and one head at a time, with the heads stored apart.
template <class Number>
void expect_same_bits(
    const TilePositions& at,
    const std::function<Status(const Positions&, const Positions&, const Heads<float>&, std::int64_t)>& add) {
  const std::vector<Number> queries(at.queries.begin(), at.queries.end());
  const std::vector<Number> keys(at.keys.begin(), at.keys.end());
  const std::int64_t rows = std::ssize(queries);
  const std::int64_t columns = std::ssize(keys);
  Tensor<float> whole(
      {.tokens = rows, .heads = 2, .dim = columns, .token_stride = columns, .head_stride = rows * columns});
  Tensor<float> cut = whole;
  bool ok = add(queries, keys, whole.view(), 0).ok();
  for (std::int64_t i = 0; i < rows * 2 * columns; ++i) {
    const std::int64_t query = i / 2 / columns;
    const std::int64_t key = i / 2 % columns;
    const Heads<float> one = cut.view().slice_tokens(query, 1).slice_heads(i % 2, 1).slice_channels(key, 1);
    ok &= add(Positions(at.queries).slice_tokens(query, 1), Positions(at.keys).slice_tokens(key, 1), one, i % 2).ok();
  }
  EXPECT_TRUE(ok && whole == cut) << at.name;
}

TEST(Tiles, DoNotDependOnTheCutOrTheTypeOfThePositions) {
  const Alibi alibi = Alibi::create({.heads = 16}).value();
  const BucketBias t5 = BucketBias::create(Tensor<float>({.tokens = 32, .dim = 2}).view(), {}).value();
  const auto add = [&](const Positions& queries, const Positions& keys, const Heads<float>& scores, std::int64_t head) {
    const Status status = alibi.add(queries, keys, scores, head);
    return status.ok() ? t5.add(queries, keys, scores, head) : status;
  };
  for (const TilePositions& at : tile_positions()) {
    expect_same_bits<std::int32_t>(at, add);
    expect_same_bits<double>(at, add);
  }
}

TEST(Shaw, DoesNotDependOnHowTheKeysAreCut) {
  const Shaw shaw = Shaw::create(Tensor<float>({.tokens = 73, .dim = 20}).view(), {.left = 64, .right = 8}).value();
  const Range queries{.first = 90, .count = 2};
  Tensor<float> q({.tokens = 2, .dim = 20});
  std::array scores{Tensor<float>({.tokens = 2, .dim = 140}), Tensor<float>({.tokens = 2, .dim = 140})};
  std::array outputs{q, q};
  for (const std::size_t way : {0U, 1U}) {
    const std::int64_t step = way == 0 ? 140 : 7;
    for (Range keys{.count = step}; keys.first < 140; keys.first += step) {
      const Heads<float> tile = scores[way].view().slice_channels(keys.first, step);
      EXPECT_TRUE(succeeds(shaw.add_key_term(queries, keys, q.view(), tile)));
      EXPECT_TRUE(succeeds(shaw.add_value_term(queries, keys, tile, outputs[way].view())));
    }
  }
  EXPECT_TRUE(scores[0] == scores[1] && outputs[0] == outputs[1]);
}

}  // namespace
}  // namespace posenc::testing
