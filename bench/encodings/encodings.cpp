// Each in-place add beside its floor. A counter is that contender's time as a multiple of the first one's.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <posenc/posenc.hpp>
#include <string>
#include <vector>

#include "support/compare.hpp"
#include "support/floor.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

template <class T>
struct Buffer {
  explicit Buffer(const Shape& shape, float value = 0.25F)
      : values(static_cast<std::size_t>(shape.tokens * shape.heads * shape.dim), T(value)),
        view(values.data(), shape) {}

  Contender floor(const std::string& name = "floor") {
    return {name, [this] { floor_pass(values.data(), values.size() * sizeof(T)); }};
  }

  AlignedVector<T> values;
  Heads<T> view;
};

// The floor of a learned add, which reads as many bytes of the table as it changes. `bytes` is a multiple of 256.
[[gnu::noinline]] void two_stream_pass(void* data, const void* other, std::size_t bytes) {
  using Vector = xsimd::batch<float>;
  auto* const out = static_cast<float*>(data);
  const auto* const in = static_cast<const float*>(other);
  for (std::size_t at = 0; at < bytes / sizeof(float); at += 4 * Vector::size) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4 * Vector::size; i += Vector::size) {
      (Vector::load_unaligned(out + at + i) ^ Vector::load_unaligned(in + at + i)).store_unaligned(out + at + i);
    }
  }
}

// The tile holds the diagonal and both sides of it, where the bias varies most; when decoding, the query is the last
// key.
template <class T>
void biases(benchmark::State& state, std::int64_t rows, std::int64_t heads) {
  const Range keys{.first = 1000000, .count = 1024};
  const Range queries{.first = keys.first + (rows == 1 ? 1023 : 500), .count = rows};
  std::vector<std::int32_t> listed(1024);
  std::iota(listed.begin(), listed.end(), 1000000);
  std::vector<std::int32_t> shuffled(listed.size());
  for (std::size_t key = 0; key < listed.size(); ++key) shuffled[key] = listed[key * 389 % listed.size()];

  Buffer<T> scores({.tokens = rows, .heads = heads, .dim = keys.count});
  const Alibi symmetric = Alibi::create({.heads = heads}).value();
  const Alibi causal = Alibi::create({.heads = heads, .form = AlibiForm::causal}).value();
  const BucketBias t5 = BucketBias::create(Buffer<float>({.tokens = 32, .dim = heads}).view, {}).value();
  compare(state, {scores.floor(),
                  {"alibi", [&] { require(symmetric.add(queries, keys, scores.view)); }},
                  {"alibi_causal", [&] { require(causal.add(queries, keys, scores.view)); }},
                  {"alibi_listed", [&] { require(symmetric.add(queries, listed, scores.view)); }},
                  {"alibi_shuffled", [&] { require(symmetric.add(queries, shuffled, scores.view)); }},
                  {"t5", [&] { require(t5.add(queries, keys, scores.view)); }},
                  {"t5_listed", [&] { require(t5.add(queries, listed, scores.view)); }},
                  {"t5_shuffled", [&] { require(t5.add(queries, shuffled, scores.view)); }}});
}

// Wav2Vec2-BERT's clips and head width.
void shaw(benchmark::State& state) {
  const Range keys{.first = 0, .count = 1024};
  const Range queries{.first = 512, .count = 64};
  Buffer<float> scores({.tokens = 64, .dim = 1024});
  const Buffer<float> weights({.tokens = 64, .dim = 1024});
  const Buffer<float> vectors({.tokens = 64, .dim = 64});
  const Buffer<float> output({.tokens = 64, .dim = 64});
  const Shaw shaw = Shaw::create(Buffer<float>({.tokens = 73, .dim = 64}).view, {.left = 64, .right = 8}).value();
  compare(state, {scores.floor(),
                  {"key_term", [&] { require(shaw.add_key_term(queries, keys, vectors.view, scores.view)); }},
                  {"value_term", [&] { require(shaw.add_value_term(queries, keys, weights.view, output.view)); }}});
}

template <class T>
void learned(benchmark::State& state, std::int64_t tokens) {
  const Buffer<T> table({.tokens = 1024, .dim = 768});
  Buffer<T> embeddings({.tokens = tokens, .dim = 768});
  const Learned rows = Learned::create(table.view).value();
  const std::size_t bytes = embeddings.values.size() * sizeof(T);
  compare(state, {{"floor", [&] { two_stream_pass(embeddings.values.data(), table.values.data(), bytes); }},
                  {"learned", [&] { require(rows.add(Range{.first = 0, .count = tokens}, embeddings.view)); }},
                  embeddings.floor("embeddings_alone")});
}

// Frequencies are worked out beforehand. In float this is the faster loop, though it is wrong at long positions.
template <class Real>
[[gnu::noinline]] void plain_sinusoid(const std::vector<Real>& frequencies, std::int64_t tokens, float* embeddings) {
  for (std::int64_t token = 0; token < tokens; ++token) {
    for (const Real frequency : frequencies) {
      const Real angle = static_cast<Real>(token) * frequency;
      *embeddings++ += static_cast<float>(std::sin(angle));
      *embeddings++ += static_cast<float>(std::cos(angle));
    }
  }
}

void sinusoidal(benchmark::State& state, SinusoidalLayout layout) {
  constexpr std::int64_t tokens = 256;
  Buffer<float> embeddings({.tokens = tokens, .dim = 768});
  const Sinusoidal sinusoid = Sinusoidal::create({.dim = 768, .layout = layout}).value();
  const std::vector<double>& wide = sinusoid.frequencies().values;
  const std::vector<float> narrow(wide.begin(), wide.end());
  compare(state, {{"sinusoidal", [&] { require(sinusoid.add(Range{.first = 0, .count = tokens}, embeddings.view)); }},
                  embeddings.floor(),
                  {"std_float", [&] { plain_sinusoid(narrow, tokens, embeddings.values.data()); }},
                  {"std_double", [&] { plain_sinusoid(wide, tokens, embeddings.values.data()); }}});
}

template <class T>
void add_for_type(const std::string& type) {
  add_comparison("bias/" + type + "/64x1024", [](benchmark::State& state) { biases<T>(state, 64, 1); });
  add_comparison("bias/" + type + "/decode_32_heads", [](benchmark::State& state) { biases<T>(state, 1, 32); });
  for (const std::int64_t tokens : {64, 1024}) {
    add_comparison("learned/" + type + "/" + std::to_string(tokens) + "x768",
                   [tokens](benchmark::State& state) { learned<T>(state, tokens); });
  }
}

void add_all() {
  add_for_type<float>("f32");
  add_for_type<Float16>("f16");
  add_for_type<BFloat16>("bf16");
  add_comparison("shaw/f32/64x1024", shaw);
  add_comparison("sinusoidal/f32/interleaved",
                 [](benchmark::State& state) { sinusoidal(state, SinusoidalLayout::interleaved); });
  add_comparison("sinusoidal/f32/sines_first",
                 [](benchmark::State& state) { sinusoidal(state, SinusoidalLayout::sines_first); });
}

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  posenc::bench::add_all();
  benchmark::RunSpecifiedBenchmarks();
}
