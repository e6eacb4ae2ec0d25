// Phi-3 mini 128k: LongRoPE changes its mapping past 4,096 tokens, and the cached keys follow.
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Engine, Phi3) {
  const Record while_short{{3, 0.154966}, {20, -0.845774}, {35, 0.683428}, {70, -0.295966}};
  const Record once_long{{3, -0.627928}, {20, 0.378123}, {35, 0.817435}, {70, 0.267618}};
  const posenc::LongRope scaling{
      .factor = 32,
      .trained_length = 4096,
      .short_factors = {1.1, 1.1,  1.1,  1.3,  1.35, 1.35, 1.4,  1.55, 2,    2,    2,    2,    2,    2,    2,    2,
                        2,   2,    2,    2,    2,    2,    2,    2,    2,    2.05, 2.05, 2.05, 2.05, 2.05, 2.05, 2.1,
                        2.1, 2.15, 2.25, 2.25, 2.25, 2.25, 2.25, 2.4,  2.45, 2.5,  2.7,  2.7,  2.75, 2.8,  2.9,  3.05},
      .long_factors = {1.0700001, 1.12,      1.15,      1.42,      1.5699999, 1.8,       2.1299999, 2.1299999,
                       3.01,      5.9100003, 6.9500003, 9.0700006, 9.9300003, 10.71,     11.13,     14.61,
                       15.409999, 19.809999, 37.279999, 38.279999, 38.599998, 40.120003, 46.200005, 50.940006,
                       53.660007, 54.937389, 56.897388, 57.287388, 59.987385, 60.867386, 60.887386, 61.717392,
                       62.917393, 62.957394, 63.417393, 63.817394, 63.837395, 63.897396, 63.937397, 64.067398,
                       64.114349, 64.124352, 64.15435,  64.194351, 64.244354, 64.574356, 64.690002, 64.760002},
  };
  const posenc::Rope rope = posenc::Rope::create({.dim = 96, .scaling = scaling}).value();

  Floats keys = known_heads(32, 96);
  const posenc::Heads<float> k(keys.data(), {.tokens = 1, .heads = 32, .dim = 96});
  const posenc::Range positions{.first = 1000, .count = 1};
  expect(rope.depends_on_length() && !rope.apply(positions, k).ok());

  const posenc::Rope from = rope.for_length(1001).value();
  expect_ok(from.apply(positions, k));
  expect_record(k.data(), while_short);
  expect(!from.apply(posenc::Range{.first = 4096, .count = 1}, k).ok());

  expect(rope.next_change(1001) == 4097 && !rope.next_change(4097));
  expect(rope.same_mapping(1001, 4096) && !rope.same_mapping(4096, 4097));
  const posenc::Rope to = from.for_length(4097).value();
  expect_ok(posenc::rescale(from, to, positions, k));
  expect_record(k.data(), once_long);

  // A batch of one short sequence and one long.
  posenc::Angles angles;
  expect_ok(angles.reserve(2, rope.dim()));
  for (const std::int64_t length : {1001, 131072}) expect_ok(rope.append_angles(positions, length, angles));
  Floats queries = known_heads(2, 96);
  expect_ok(posenc::rotate(angles, rope.layout(), posenc::Heads<float>(queries.data(), {.tokens = 2, .dim = 96})));
  expect_record(queries.data(), while_short);
  expect_record(&queries[96], once_long);
}

}  // namespace v0_1
