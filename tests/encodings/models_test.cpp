// Against what Transformers' model code gave, as tools/encodings/record.py recorded it.
#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

using Json = nlohmann::json;

Json recorded(const std::string& name) {
  Json cases = Json::parse(std::ifstream(POSENC_TEST_DATA "/encodings/" + name + ".json")).at("cases");
  EXPECT_FALSE(cases.empty());
  return cases;
}

// Nine digits name a float exactly.
Exact floats(const Json& list) {
  const auto values = list.get<std::vector<float>>();
  return {values.begin(), values.end()};
}

// Stored head by head, as PyTorch's attention has it.
struct Buffer {
  Buffer(std::int64_t tokens, std::int64_t heads, std::int64_t dim)
      : data(static_cast<std::size_t>(tokens * heads * dim)),
        view(data.data(),
             {.tokens = tokens, .heads = heads, .dim = dim, .token_stride = dim, .head_stride = tokens * dim}) {}

  // The input that the script uses.
  Heads<float> pattern() {
    for (std::size_t i = 0; i < data.size(); ++i) data[i] = (static_cast<float>((37 * i + 11) % 101) - 50) / 64;
    return view;
  }

  [[nodiscard]] Exact values() const { return {data.begin(), data.end()}; }

  std::vector<float> data;
  Heads<float> view;
};

TEST(Models, Sinusoids) {
  for (const Json& test : recorded("sinusoids")) {
    const std::string model = test.at("model");
    SinusoidalOptions options{.dim = test.at("dim")};
    if (model != "distilbert") options.layout = SinusoidalLayout::sines_first;
    if (model == "musicgen") options.layout = SinusoidalLayout::cosines_first;
    const bool fairseq = model != "distilbert" && model != "marian";
    if (fairseq) options.exponent = SinusoidalExponent::fairseq;
    if (model == "m2m100") {
      options.offset = 2;
      options.padding_row = 1;
    }
    const auto positions = test.at("positions").get<std::vector<std::int64_t>>();
    Buffer table(std::ssize(positions), 1, options.dim);
    EXPECT_TRUE(succeeds(Sinusoidal::create(options).value().fill(positions, table.pattern())));
    // The fairseq family forms its angles in float32.
    EXPECT_TRUE(near(table.values(), floats(test.at("rows")), fairseq ? 299 * 0x1p-23 : 2e-7)) << model;
  }
}

TEST(Models, LearnedWithPadding) {
  for (const Json& test : recorded("learned")) {
    Buffer table(10, 1, 5);
    Buffer embeddings(7, 1, 5);
    std::vector<std::int32_t> positions(7);
    EXPECT_TRUE(
        succeeds(positions_from_mask(test.at("mask").get<std::vector<std::int64_t>>(), positions, {.padding = -1})));
    EXPECT_TRUE(succeeds(Learned::create(table.pattern(), {.offset = 2}).value().add(positions, embeddings.pattern())));
    EXPECT_TRUE(near(embeddings.values(), floats(test.at("sum")))) << test.at("model");
  }
}

TEST(Models, Resize) {
  for (const Json& test : recorded("resized")) {
    Buffer source(test.at("old"), 1, 3);
    Buffer destination(test.at("new"), 1, 3);
    const auto alignment = test.at("corners") ? ResizeAlignment::corners : ResizeAlignment::edges;
    EXPECT_TRUE(succeeds(resize_table(source.pattern(), destination.view, {.alignment = alignment})));
    // PyTorch finds a row's place, of up to 19, in float32.
    EXPECT_TRUE(near(destination.values(), floats(test.at("table")), 19 * 0x1p-23)) << test;
  }
}

TEST(Models, Alibi) {
  for (const Json& test : recorded("alibi")) {
    const std::int64_t heads = test.at("heads");
    if (test.at("model").get<std::string>() == "falcon") {
      const double scale = test.at("scale");
      Exact slopes = floats(test.at("slopes"));
      for (long double& slope : slopes) slope *= scale;
      const Alibi alibi = Alibi::create({.heads = heads, .scale = scale}).value();
      EXPECT_TRUE(near({alibi.slopes().begin(), alibi.slopes().end()}, slopes, 0, 0x1p-8));  // Falcon's are bf16.
      continue;
    }
    Buffer tile(1, heads, 5);
    const Alibi alibi = Alibi::create({.heads = heads, .max_bias = test.at("max_bias")}).value();
    EXPECT_TRUE(succeeds(alibi.add(Range{.first = 4, .count = 1}, Range{.count = 5}, tile.view)));
    // BLOOM raises a float32 to powers of up to the number of heads.
    EXPECT_TRUE(near(tile.values(), floats(test.at("bias")), 0, static_cast<double>(heads + 4) * 0x1p-24)) << heads;
  }
}

TEST(Models, Buckets) {
  for (const Json& test : recorded("buckets")) {
    const RelativeBucketsOptions options{test.at("buckets"), test.at("max_distance"), test.at("bidirectional")};
    const RelativeBuckets buckets = RelativeBuckets::create(options).value();
    const Range keys{.first = -2 * options.max_distance, .count = 4 * options.max_distance + 1};
    Exact expected(static_cast<std::size_t>(keys.count));
    for (const Json& step : test.at("steps")) {
      std::fill(expected.begin() + (step[0].get<std::int64_t>() - keys.first), expected.end(), step[1].get<float>());
    }
    Exact found;
    for (const std::int64_t distance : counting(keys.first, keys.count)) found.push_back(buckets.bucket(distance));
    EXPECT_TRUE(near(found, expected)) << test;

    Buffer table(options.buckets, 1, 1);
    for (std::size_t row = 0; row < table.data.size(); ++row) table.data[row] = static_cast<float>(row);
    Buffer tile(1, 1, keys.count);
    EXPECT_TRUE(succeeds(BucketBias::create(table.view, options).value().add(Range{.count = 1}, keys, tile.view)));
    EXPECT_TRUE(near(tile.values(), expected)) << test;
  }
}

TEST(Models, BucketBias) {
  for (const Json& test : recorded("bucket_bias")) {
    const auto bias = BucketBias::create(Buffer(32, 1, 2).pattern(), {.bidirectional = test.at("bidirectional")});
    Buffer tile(2, 2, 210);
    EXPECT_TRUE(succeeds(bias.value().add(Range{.first = 100, .count = 2}, Range{.count = 210}, tile.view)));
    EXPECT_TRUE(near(tile.values(), floats(test.at("bias"))));
  }
}

TEST(Models, ShawKeyTerm) {
  for (const Json& test : recorded("shaw")) {
    const ShawOptions options{test.at("left"), test.at("right"), test.at("scale")};
    const Shaw shaw = Shaw::create(Buffer(options.left + options.right + 1, 1, 6).pattern(), options).value();
    Buffer tile(11, 2, 11);
    EXPECT_TRUE(
        succeeds(shaw.add_key_term(Range{.count = 11}, Range{.count = 11}, Buffer(11, 2, 6).pattern(), tile.view)));
    EXPECT_TRUE(near(tile.values(), floats(test.at("term")), 2e-7));
  }
}

TEST(PerStepCalls, AllocateNothing) {
  Buffer table(32, 1, 2);
  Buffer vectors(2, 2, 2);
  Buffer tile(2, 2, 1500);
  Buffer longer(64, 1, 2);
  const Sinusoidal sinusoid = Sinusoidal::create({.dim = 1500}).value();
  const Learned learned = Learned::create(table.view).value();
  const Alibi alibi = Alibi::create({.heads = 2}).value();
  const BucketBias t5 = BucketBias::create(table.view, {}).value();
  const Shaw shaw = Shaw::create(table.view, {.left = 31}).value();
  const Range queries{.count = 2};
  std::vector<std::int64_t> keys = counting(0, 1500);
  keys[5] = 1 << 30;

  const std::int64_t before = allocations();
  const Status outcomes[] = {sinusoid.add(queries, tile.view),
                             sinusoid.fill(queries, tile.view),
                             learned.add(queries, vectors.view),
                             resize_table(table.view, longer.view),
                             alibi.add(queries, keys, tile.view),
                             t5.add(queries, keys, tile.view),
                             shaw.add_key_term(queries, keys, vectors.view, tile.view),
                             shaw.add_value_term(queries, keys, tile.view, vectors.view)};
  const Status refusal = learned.add(Range{.first = 31, .count = 2}, vectors.view);
  EXPECT_EQ(allocations(), before);
  for (const Status& outcome : outcomes) EXPECT_TRUE(succeeds(outcome));
  EXPECT_FALSE(refusal.ok());
}

}  // namespace
}  // namespace posenc::testing
