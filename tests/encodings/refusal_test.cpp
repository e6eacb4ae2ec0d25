// Settings and calls just inside and outside each limit. A refused call leaves its buffer as it was.
#include <array>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

using Words = std::initializer_list<const char*>;

// As plain functions, which compile in a fraction of the time of as many assertions.
[[gnu::noinline]] void check_outcome(bool ok, const std::string& message, Words words, int line) {
  const Result<int> outcome = ok ? Result<int>(0) : Result<int>(Error{message});
  EXPECT_TRUE(words.size() == 0 ? succeeds(outcome) : refused(outcome, words)) << "at line " << line;
}

template <class Outcome>
[[gnu::noinline]] void accepts(const Outcome& outcome, int line = __builtin_LINE()) {
  check_outcome(outcome.ok(), outcome.message(), {}, line);
}

template <class Outcome>
[[gnu::noinline]] void refuses(const Outcome& outcome, Words words, int line = __builtin_LINE()) {
  check_outcome(outcome.ok(), outcome.message(), words, line);
}

// Any number of rows, all the same.
Heads<const float> table_of(std::int64_t rows, std::int64_t dim) {
  static const std::vector<float> row(65537, 1);
  return {row.data(), {.tokens = rows, .dim = dim, .token_stride = 0}};
}

TEST(Settings, Sinusoidal) {
  accepts(Sinusoidal::create({.dim = 65536, .offset = max_position, .padding_row = max_position}));
  refuses(Sinusoidal::create({.dim = 65537}), {"dim is 65537", "65536"});
  refuses(Sinusoidal::create({}), {"dim is 0"});
  refuses(Sinusoidal::create({.dim = 1, .exponent = SinusoidalExponent::fairseq}), {"dim is 1"});
  for (const double base : {1.0, -2.0, not_a_number, infinity}) {
    refuses(Sinusoidal::create({.dim = 8, .base = base}), {"base"});
  }
  refuses(Sinusoidal::create({.dim = 8, .offset = max_position + 1}), {"offset is 2147483649"});
  accepts(Sinusoidal::create({.dim = 1, .offset = -max_position}));
  refuses(Sinusoidal::create({.dim = 8, .offset = -max_position - 1}), {"offset is -2147483649"});
  refuses(Sinusoidal::create({.dim = 8, .padding_row = max_position + 1}), {"padding_row is 2147483649"});
  refuses(Sinusoidal::create({.dim = 8, .padding_row = -1}), {"padding_row is -1"});
  refuses(Sinusoidal::create({.dim = 8, .scaling = Linear{.factor = 0}}), {"factor is 0"});
  refuses(Sinusoidal::create({.dim = 8}).value().for_length(-1), {"length is -1"});
}

TEST(Settings, Learned) {
  accepts(Learned::create(table_of(4, 2), {.offset = 3, .rows = 4}));
  refuses(Learned::create(table_of(4, 2), {.offset = 4}), {"offset is 4"});
  refuses(Learned::create(table_of(4, 2), {.offset = -1}), {"offset is -1"});
  refuses(Learned::create(table_of(4, 2), {.rows = 5}), {"4 rows", "rows is 5"});
  refuses(Learned::create(table_of(0, 2)), {"table", "at least one row"});
  refuses(Learned::create(Heads<const float>(nullptr, {.tokens = 4, .dim = 2})), {"table", "null"});
  refuses(Learned::create(Heads<const float>(table_of(1, 1).data(), {.tokens = 4, .heads = 2, .dim = 2})), {"1 head"});
}

TEST(Settings, Alibi) {
  refuses(Alibi::create({}), {"heads is 0"});
  accepts(Alibi::create({.heads = 65536}));
  refuses(Alibi::create({.heads = 65537}), {"heads is 65537"});
  for (const double bad : {0.0, -1.0, not_a_number, infinity}) {
    refuses(Alibi::create({.heads = 8, .max_bias = bad}), {"max_bias"});
    refuses(Alibi::create({.heads = 8, .scale = bad}), {"scale"});
    refuses(Alibi::create({.heads = 8, .factor = bad}), {"factor"});
  }
  accepts(Alibi::create({.heads = 8, .scale = 1e18, .shard = 7, .shards = 8}));
  refuses(Alibi::create({.heads = 8, .scale = 1e18, .factor = 0.99}), {"scale / factor"});
  refuses(Alibi::create({.heads = 8, .shards = 3}), {"shards is 3", "8 heads"});
  refuses(Alibi::create({.heads = 8, .shards = 0}), {"shards is 0"});
  refuses(Alibi::create({.heads = 8, .shard = 2, .shards = 2}), {"shard is 2"});
}

TEST(Settings, Buckets) {
  accepts(RelativeBuckets::create({.buckets = 2, .max_distance = 2, .bidirectional = false}));
  accepts(RelativeBuckets::create({.buckets = 65536, .max_distance = max_position}));
  refuses(RelativeBuckets::create({.buckets = 1, .bidirectional = false}), {"buckets is 1"});
  refuses(RelativeBuckets::create({.buckets = 3}), {"buckets is 3"});
  refuses(RelativeBuckets::create({.buckets = 65537}), {"buckets is 65537"});
  accepts(RelativeBuckets::create({.max_distance = 9}));
  refuses(RelativeBuckets::create({.max_distance = 8}), {"max_distance is 8"});
  refuses(RelativeBuckets::create({.max_distance = max_position + 1}), {"max_distance"});

  accepts(BucketBias::create(table_of(4, 64), {.buckets = 4, .max_distance = 65536}));
  refuses(BucketBias::create(table_of(4, 64), {.buckets = 4, .max_distance = 65537}), {"65537", "64 heads", "2^22"});
  accepts(BucketBias::create(table_of(4, 65536), {.buckets = 4, .max_distance = 2}));
  refuses(BucketBias::create(table_of(32, 65537), {.max_distance = 9}), {"65537"});
  refuses(BucketBias::create(table_of(8, 32), {}), {"8 rows", "buckets is 32"});
  refuses(BucketBias::create(table_of(3, 8), {.buckets = 3}), {"buckets is 3"});
}

TEST(Settings, Shaw) {
  accepts(Shaw::create(table_of(131073, 1), {.left = 65536, .right = 65536}));
  refuses(Shaw::create(table_of(65538, 1), {.left = 65537}), {"left is 65537"});
  refuses(Shaw::create(table_of(1, 1), {.left = 1, .right = -1}), {"right is -1"});
  refuses(Shaw::create(table_of(72, 4), {.left = 64, .right = 8}), {"72 rows", "73"});
  accepts(Shaw::create(table_of(1, 4096), {.scale = 1e18}));
  refuses(Shaw::create(table_of(4097, 4096), {.left = 4096}), {"4097 rows", "2^24"});
  refuses(Shaw::create(table_of(1, 4097), {}), {"dim is 4097"});
  for (const double bad : {0.0, 1.1e18, not_a_number}) refuses(Shaw::create(table_of(1, 4), {.scale = bad}), {"scale"});
}

TEST(Settings, CopiedTablesMustBeFinite) {
  for (const int bits : {0x7C00, 0xFC00, 0x7E00}) {
    Tensor<Float16> table({.tokens = 32, .dim = 2});
    table.set(31, 0, 1, Float16::from_bits(static_cast<std::uint16_t>(bits)));
    refuses(BucketBias::create(table.view(), {}), {"table[31][1]", "finite"});
    refuses(Shaw::create(table.view(), {.left = 31}), {"table[31][1]", "finite"});
  }
}

// Each test works on one buffer of 2 tokens, 2 heads and 4 channels, which must come out as it went in.
class Unchanged : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(buffer == Tensor<float>(shape)); }

  void expect_embedding_refusals(const std::function<Status(const Positions&, const Heads<float>&)>& call) {
    refuses(call(four, view), {"2 tokens", "4 positions"});
    refuses(call(two, view.slice_channels(0, 3)), {"dim 3", "dim 4"});
    refuses(call(std::array{0.0, not_a_number}, view), {"token 1", "finite"});
    refuses(call(std::array<std::int64_t, 2>{0, max_position + 1}, view), {"2147483649"});
    refuses(call(Positions(std::array{0, 1}, std::array{0, 1}), view), {"2 coordinates"});
    refuses(call(two, crowded), {"overlaps itself"});
    refuses(call(two, Heads<float>(nullptr, shape)), {"null"});
    accepts(call(Range{}, Heads<float>()));
  }

  void expect_tile_refusals(
      const std::function<Status(const Positions&, const Positions&, const Heads<float>&)>& call) {
    refuses(call(four, four, view), {"2 tokens", "4 query positions"});
    refuses(call(two, two, view), {"dim 4", "2 key positions"});
    refuses(call(std::array{0.0, infinity}, four, view), {"finite"});
    refuses(call(two, std::array{0.0, 1.0, 2.0, not_a_number}, view), {"finite"});
    refuses(call(two, Range{.first = max_position - 2, .count = 4}, view), {"2^31"});
    refuses(call(Positions(std::array{0, 1}, std::array{0, 1}), four, view), {"query", "2 coordinates"});
    refuses(call(two, four, Heads<float>(nullptr, shape)), {"null"});
    accepts(call(two, Range{}, view.slice_channels(0, 0)));
  }

  const Shape shape{.tokens = 2, .heads = 2, .dim = 4};
  Tensor<float> buffer{shape};
  Tensor<float> other{shape};
  const Heads<float> view = buffer.view();
  const Heads<float> crowded{view.data(), {.tokens = 2, .heads = 2, .dim = 4, .head_stride = 3}};
  const Range two{.count = 2};
  const Range four{.count = 4};
  const std::array<double, 4> fractional{0, 1, 2, 2.5};
};

TEST_F(Unchanged, Sinusoidal) {
  const Sinusoidal sinusoid = Sinusoidal::create({.dim = 4, .offset = 2}).value();
  expect_embedding_refusals([&](auto& positions, auto& target) { return sinusoid.add(positions, target); });
  expect_embedding_refusals([&](auto& positions, auto& target) { return sinusoid.fill(positions, target); });
  accepts(sinusoid.add(Range{.first = max_position - 3, .count = 2}, other.view()));
  refuses(sinusoid.add(Range{.first = max_position - 2, .count = 2}, view), {"token 1", "offset 2"});

  const Sinusoidal dynamic = Sinusoidal::create({.dim = 4, .scaling = DynamicNtk{.trained_length = 8}}).value();
  refuses(dynamic.add(two, view), {"for_length"});
  accepts(dynamic.for_length(16).value().add(std::array{0, 15}, other.view()));
  refuses(dynamic.for_length(16).value().add(std::array{0, 16}, view), {"pinned length 16"});
}

TEST_F(Unchanged, Learned) {
  const Learned learned = Learned::create(table_of(2048, 4)).value();
  expect_embedding_refusals([&](auto& positions, auto& target) { return learned.add(positions, target); });
  accepts(learned.add(Range{.first = 2046, .count = 2}, other.view()));
  refuses(learned.add(Range{.first = 2047, .count = 2}, view), {"position 2048", "2048 rows"});
  refuses(learned.add(std::array{2047, 2048}, view), {"position 2048 of token 1", "2048 rows"});
  refuses(learned.add(std::array{0, -1}, view), {"position -1", "2048 rows"});
  refuses(learned.add(std::array{0.0, 0.5}, view), {"0.5", "whole"});

  const Learned opt = Learned::create(table_of(2050, 4), {.offset = 2}).value();
  accepts(opt.add(std::array{-2, 2047}, other.view()));
  refuses(opt.add(std::array{0, 2048}, view), {"2050 rows", "-2 to 2047"});
  refuses(opt.add(std::array{0, -3}, view), {"position -3"});
  refuses(Learned::create(view.slice_heads(1, 1)).value().add(two, view), {"overlap"});
}

TEST_F(Unchanged, Resize) {
  const Heads<float> table = view.slice_heads(0, 1);
  refuses(resize_table(table_of(5, 3), table), {"dim 3", "dim 4"});
  refuses(resize_table(table_of(5, 4), view), {"destination", "1 head"});
  refuses(resize_table(table_of(0, 4), table), {"source"});
  refuses(resize_table(table_of(5, 4), table, {.offset = 2}), {"offset is 2"});
  refuses(resize_table(table.slice_tokens(0, 1), table), {"overlap"});
  accepts(resize_table(table_of(max_position, 4), other.view().slice_heads(0, 1)));
  refuses(resize_table(table_of(max_position + 1, 4), table), {"2147483649"});
}

TEST_F(Unchanged, Biases) {
  const auto expect_refusals = [&](const auto& bias) {
    expect_tile_refusals([&](auto& queries, auto& keys, auto& scores) { return bias.add(queries, keys, scores, 0); });
    refuses(bias.add(two, four, view), {"2 heads", "first_head"});
    accepts(bias.add(two, four, other.view(), 1));
    refuses(bias.add(two, four, view, 2), {"first_head 2", "has 3"});
    refuses(bias.add(two, four, view, -1), {"first_head -1"});
    refuses(bias.add(two, four, crowded, 0), {"overlaps itself"});
  };
  expect_refusals(Alibi::create({.heads = 6, .shards = 2}).value());
  const BucketBias t5 = BucketBias::create(table_of(32, 3), {}).value();
  expect_refusals(t5);
  refuses(t5.add(two, fractional, view, 0), {"2.5 of key 3", "whole"});
  refuses(t5.add(std::array{0.0, 0.5}, four, view, 0), {"0.5 of query 1", "whole"});
}

TEST_F(Unchanged, Shaw) {
  const Shaw shaw = Shaw::create(table_of(3, 4), {.left = 1, .right = 1}).value();
  const Heads<float> vectors = other.view();
  expect_tile_refusals(
      [&](auto& queries, auto& keys, auto& tile) { return shaw.add_key_term(queries, keys, vectors, tile); });
  expect_tile_refusals(
      [&](auto& queries, auto& keys, auto& tile) { return shaw.add_value_term(queries, keys, tile, vectors); });
  refuses(shaw.add_key_term(two, fractional, vectors, view), {"whole"});
  refuses(shaw.add_key_term(two, four, vectors.slice_heads(0, 1), view), {"q has", "1 heads"});
  refuses(shaw.add_key_term(two, four, vectors.slice_channels(0, 3), view), {"q has dim 3"});
  refuses(shaw.add_key_term(two, four, view, view), {"overlap"});
  refuses(shaw.add_value_term(two, fractional, vectors, view), {"whole"});
  refuses(shaw.add_value_term(two, four, vectors, view.slice_channels(0, 3)), {"output has dim 3"});
  refuses(shaw.add_value_term(two, four, vectors, crowded), {"overlaps itself"});
  EXPECT_TRUE(other == Tensor<float>(shape));
}

TEST_F(Unchanged, ByAnEncodingOfNone) {
  accepts(Rope::none().apply(two, view));
  accepts(Sinusoidal::none().add(two, view));
  accepts(Sinusoidal::none().for_length(2).value().fill(two, view));
  accepts(Learned::none().add(two, view));
  accepts(Alibi::none().add(two, four, view));
  accepts(BucketBias::none().add(two, four, view, 5));
  accepts(Shaw::none().add_key_term(two, four, other.view(), view));
  accepts(Shaw::none().add_value_term(two, four, other.view(), view));
  refuses(Learned::none().add(four, view), {"4 positions"});
  refuses(Alibi::none().add(two, two, view), {"2 key positions"});
}

// calloc leaves the pages between the two rows untouched, so they take no memory.
TEST(Views, ReachPastTwoToThe31Elements) {
  constexpr std::int64_t stride = (std::int64_t{1} << 31) + 64;
  const std::unique_ptr<void, decltype(&std::free)> memory(std::calloc(stride + 1, sizeof(Float16)), std::free);
  if (!memory) GTEST_SKIP() << "no room for 4 GiB of addresses";
  const Heads<Float16> view(static_cast<Float16*>(memory.get()), {.tokens = 2, .dim = 1, .token_stride = stride});
  const Range rows{.first = 256, .count = 2};
  accepts(Alibi::create({.heads = 1}).value().add(rows, Range{.count = 1}, view));
  accepts(BucketBias::create(table_of(32, 1), {}).value().add(rows, Range{.count = 1}, view));
  accepts(Learned::create(table_of(258, 1)).value().add(rows, view));
  EXPECT_TRUE(near(values_of(view), {1, 1 - 0x1p-8}));
}

}  // namespace
}  // namespace posenc::testing
