// The call sites around the rotation. In each case the first counter is a time, and the rest are multiples of it.
#include <algorithm>
#include <numeric>
#include <posenc/posenc.hpp>
#include <random>
#include <string>
#include <vector>

#include "support/compare.hpp"
#include "support/floor.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

// 8 key heads of 128 in f32, into scattered slots of a 16-bit cache. Both ways reuse the step's angles, and the copy
// is posenc's own vectorised conversion.
template <class T>
void store(benchmark::State& state, std::int64_t tokens) {
  const Rope rope = Rope::create({.dim = 128}).value();
  const Rope nope = Rope::none();
  const Range positions{1000, tokens};
  AlignedVector<float> keys(static_cast<std::size_t>(tokens) * 1024, 0.5F);
  AlignedVector<T> pages(4096 * std::size_t{1024}, T(0.0F));
  const Heads<float> k(keys.data(), {.tokens = tokens, .heads = 8, .dim = 128});
  const Heads<T> cache(pages.data(), {.tokens = 4096, .heads = 8, .dim = 128});
  std::vector<std::int32_t> slots(4096);
  std::iota(slots.begin(), slots.end(), 0);
  std::shuffle(slots.begin(), slots.end(), std::mt19937(1));
  slots.resize(static_cast<std::size_t>(tokens));
  Angles angles;
  require(rope.angles(positions, angles));

  compare(state, {{"one_pass", [&] { require(rotate_into(angles, rope.layout(), k, cache, slots)); }},
                  {"rotate_then_copy", [&] {
                     require(rotate(angles, rope.layout(), k));
                     require(nope.apply_into(positions, k, cache, slots));
                   }}});
}

// What each way of living with dynamic scaling costs in one layer of one decode step, with 8,192 cached f16 keys.
void strategies(benchmark::State& state) {
  const Rope dynamic = Rope::create({.dim = 128, .scaling = DynamicNtk{.factor = 2, .trained_length = 4096}}).value();
  const Rope before = dynamic.for_length(8192).value();
  const Rope after = dynamic.for_length(8193).value();
  const Range cached{0, 8192};
  AlignedVector<Float16> keys(8192 * std::size_t{1024}, Float16(0.5F));
  AlignedVector<float> scratch(64 * std::size_t{1024});
  const Heads<Float16> cache(keys.data(), {.tokens = 8192, .heads = 8, .dim = 128});
  const Heads<float> tile(scratch.data(), {.tokens = 64, .heads = 8, .dim = 128});

  compare(state, {{"floor", [&] { floor_pass(keys.data(), keys.size() * sizeof(Float16)); }},
                  {"pinned", [&] { require(after.apply(Range{8191, 1}, cache.slice_tokens(8191, 1))); }},
                  {"rescale", [&] { require(rescale(before, after, cached, cache)); }},
                  {"rotate_on_read", [&] {
                     for (std::int64_t first = 0; first < 8192; first += 64) {
                       require(after.apply_into(Range{first, 64}, cache.slice_tokens(first, 64), tile));
                     }
                   }}});
}

// The angles of 32 sequences that each decode one token.
void ragged(benchmark::State& state) {
  const Rope fixed = Rope::create({.dim = 128}).value();
  const Rope dynamic = Rope::create({.dim = 128, .scaling = DynamicNtk{.factor = 2, .trained_length = 4096}}).value();
  Angles angles;
  const auto fill = [&angles](const Rope& rope) {
    angles.clear();
    for (std::int64_t last = 5000; last < 5032; ++last) require(rope.append_angles(Range{last, 1}, last + 1, angles));
  };
  compare(state, {{"fixed", [&] { fill(fixed); }}, {"dynamic_ntk", [&] { fill(dynamic); }}});
}

// The angles of 512 tokens, by the kind of their coordinates.
void coordinates(benchmark::State& state) {
  const Rope rope = Rope::create({.dim = 128, .axes = mrope_interleaved({24, 20, 20}).value()}).value();
  std::vector<std::int32_t> whole(512);
  std::iota(whole.begin(), whole.end(), 1000);
  std::vector<double> fractional(whole.begin(), whole.end());
  for (double& position : fractional) position /= 7;
  Angles angles;
  const auto fill = [&](const Positions& positions) {
    return [&, positions] { require(rope.angles(positions, angles)); };
  };
  compare(state, {{"one_axis", fill(whole)},
                  {"three_axes", fill({whole, whole, whole})},
                  {"fractions", fill(fractional)},
                  {"three_fractions", fill({fractional, fractional, fractional})}});
}

#ifdef _OPENMP
void two_threads(benchmark::State& state, std::int64_t tokens) {
  const Rope rope = Rope::create({.dim = 128}).value();
  AlignedVector<float> data(static_cast<std::size_t>(tokens) * 5120, 0.5F);
  const Heads<float> all(data.data(), {.tokens = tokens, .heads = 40, .dim = 128});
  const auto on = [tokens](int threads, auto work) {
    return [=] {
#pragma omp parallel for num_threads(threads)
      for (int part = 0; part < threads; ++part) work(part * tokens / threads, tokens / threads);
    };
  };
  const auto apply = [&](std::int64_t first, std::int64_t count) {
    require(rope.apply(Range{first, count}, all.slice_tokens(first, count)));
  };
  const auto floor = [&](std::int64_t first, std::int64_t count) {
    floor_pass(all.slice_tokens(first, count).data(), static_cast<std::size_t>(count) * 5120 * sizeof(float));
  };
  compare(state,
          {{"floor", on(1, floor)}, {"floor_2", on(2, floor)}, {"apply", on(1, apply)}, {"apply_2", on(2, apply)}});
}
#endif

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) {
  using namespace posenc;
  using namespace posenc::bench;
  benchmark::Initialize(&argc, argv);
  for (const std::int64_t tokens : {32, 512}) {
    add_comparison("store/f16/" + std::to_string(tokens),
                   [=](benchmark::State& state) { store<Float16>(state, tokens); });
    add_comparison("store/bf16/" + std::to_string(tokens),
                   [=](benchmark::State& state) { store<BFloat16>(state, tokens); });
  }
  add_comparison("strategies", strategies);
  add_comparison("ragged", ragged);
  add_comparison("coordinates", coordinates);
#ifdef _OPENMP
  for (const std::int64_t tokens : {512, 8192}) {
    add_comparison("threads/" + std::to_string(tokens), [=](benchmark::State& state) { two_threads(state, tokens); });
  }
#endif
  benchmark::RunSpecifiedBenchmarks();
}
