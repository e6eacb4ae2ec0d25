// The calls that check_checkpoints.py makes. Each takes packed float arrays, and returns whether it succeeded.
#include <cstdint>
#include <cstdio>
#include <posenc/posenc.hpp>

namespace {

bool report(const posenc::Status& status) {
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok();
}

}  // namespace

extern "C" bool fill_whisper_table(float* table, std::int64_t rows, std::int64_t dim) {
  const auto sinusoid = posenc::Sinusoidal::create(
      {.dim = dim, .layout = posenc::SinusoidalLayout::sines_first, .exponent = posenc::SinusoidalExponent::fairseq});
  const posenc::Heads<float> view(table, {.tokens = rows, .dim = dim});
  return report(sinusoid.value().fill(posenc::Range{.count = rows}, view));
}

extern "C" bool add_learned(const float* table, float* embeddings, std::int64_t rows, std::int64_t dim) {
  const posenc::Shape shape{.tokens = rows, .dim = dim};
  const auto learned = posenc::Learned::create(posenc::Heads<const float>(table, shape));
  return report(learned.value().add(posenc::Range{.count = rows}, posenc::Heads<float>(embeddings, shape)));
}

// `scores` is [length, heads, length].
extern "C" bool add_bucket_bias(const float* table, float* scores, std::int64_t length, std::int64_t heads,
                                std::int64_t buckets, std::int64_t max_distance, std::int64_t bidirectional) {
  const auto bias = posenc::BucketBias::create(
      posenc::Heads<const float>(table, {.tokens = buckets, .dim = heads}),
      {.buckets = buckets, .max_distance = max_distance, .bidirectional = bidirectional != 0});
  const posenc::Range tokens{.count = length};
  const posenc::Heads<float> tile(scores, {.tokens = length, .heads = heads, .dim = length});
  return report(bias.value().add(tokens, tokens, tile));
}
