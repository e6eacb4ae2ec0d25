// Writing and shifting caches. In each case the first counter is a time, and the rest are multiples of it.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <posenc/posenc.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "ggml_graphs.hpp"
#include "support/compare.hpp"
#include "support/floor.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

constexpr std::pair<const char*, Format> formats[] = {
    {"f16", Format::f16},         {"f32", Format::f32}, {"bf16", Format::bf16}, {"f8_e4m3", Format::f8_e4m3},
    {"f8_e5m2", Format::f8_e5m2}, {"i8", Format::i8},   {"q8_0", Format::q8_0}, {"q4_0", Format::q4_0}};

const Rope& qwen3() {
  static const Rope rope = Rope::create({.dim = head_dim, .base = rope_base}).value();
  return rope;
}

// Normally distributed.
struct Activations {
  Activations(std::int64_t tokens, std::int64_t heads)
      : values(static_cast<std::size_t>(tokens * heads * head_dim)), view(values.data(), {tokens, heads, head_dim}) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    constexpr std::size_t period = 65537;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i < period ? normal(random) : values[i - period];
  }

  AlignedVector<float> values;
  Heads<float> view;
};

// Pages of 16 slots. The fp8 scale is no power of two, which would spare a division.
struct Pool {
  Pool(Format format, std::int64_t slot_count, PageOrder order = PageOrder::slot_head_channel)
      : cache{nullptr, format, (slot_count + 15) / 16, 16, key_heads, head_dim, order} {
    if (format == Format::f8_e4m3 || format == Format::f8_e5m2) cache.scale = 0.05F;
    bytes.resize(static_cast<std::size_t>(cache_bytes(cache).value()));
    cache.data = bytes.data();
  }

  Cache cache;
  AlignedVector<std::byte> bytes;
};

std::vector<std::int64_t> scattered_slots(std::int64_t tokens, std::int64_t slot_count) {
  std::vector<std::int64_t> list(static_cast<std::size_t>(slot_count));
  std::iota(list.begin(), list.end(), 0);
  std::shuffle(list.begin(), list.end(), std::mt19937(1));
  list.resize(static_cast<std::size_t>(tokens));
  return list;
}

// A race means nothing unless both do the same work. They may differ by a step of q8_0, and ggml's angles are floats.
void require_alike(const Cache& ours, const Cache& theirs, const Slots& list) {
  Activations one(list.size(), key_heads);
  Activations other(list.size(), key_heads);
  require(load(ours, list, one.view));
  require(load(theirs, list, other.view));
  const bool alike =
      std::ranges::equal(one.values, other.values, [](float a, float b) { return std::abs(a - b) < 0.1F; });
  require(alike ? Status() : Status::error("posenc and ggml stored different keys"));
}

// One layer of Qwen3: norm and rotate Q and K, and store K as q8_0. Like ggml, `posenc` makes its angles in the call.
void qwen3_step(benchmark::State& state, std::int64_t tokens) {
  Activations q(tokens, query_heads);
  Activations k(tokens, key_heads);
  std::vector<float> weights(head_dim);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = i % 3 == 0 ? -1 : 1;  // Repeating the step keeps sizes.
  std::vector<std::int32_t> positions(static_cast<std::size_t>(tokens));
  std::iota(positions.begin(), positions.end(), 1000);
  const std::int64_t slot_count = std::max<std::int64_t>(tokens, 4096);
  std::vector<std::int64_t> list = scattered_slots(tokens, slot_count);
  const Pool ours(Format::q8_0, slot_count);
  const Pool theirs(Format::q8_0, slot_count);
  const RmsNorm norm{.weights = weights, .epsilon = norm_epsilon};
  const Qkv<float> qkv{.q = {.heads = q.view, .norm = norm},
                       .k = {.heads = k.view, .norm = norm, .cache = ours.cache, .cache_only = true},
                       .cache_slots = list};

  Angles angles;
  const auto layer = [&] { require(rotate(angles, qwen3().layout(), qkv)); };
  const auto whole = [&] {
    require(qwen3().angles(positions, angles));
    layer();
  };
  const auto floor = [&] {
    for (Activations* each : {&q, &k}) floor_pass(each->values.data(), each->values.size() * sizeof(float));
  };
  std::vector<Contender> contenders{{"posenc", whole}, {"angles_reused", layer}, {"floor", floor}};
  if (const auto ggml = ggml_step({tokens, q.values.data(), k.values.data(), weights.data(), positions.data(),
                                   list.data(), theirs.cache.data, slot_count})) {
    whole();
    ggml();
    require_alike(ours.cache, theirs.cache, list);
    contenders.push_back({"ggml", ggml});
  }
  compare(state, contenders);
}

// The whole layer in one buffer, into f16 caches, with shared angles. `single_calls` does the same in three calls.
template <Element T>
void qwen3_layer(benchmark::State& state, std::int64_t tokens) {
  const Activations floats(tokens, query_heads + 2 * key_heads);
  AlignedVector<T> values(floats.values.size());
  std::ranges::transform(floats.values, values.begin(), [](float value) { return T(value); });
  const Heads<T> all(values.data(), {tokens, floats.view.heads(), head_dim});
  const std::vector<T> weights(head_dim, T(1.F));
  const std::int64_t slot_count = std::max<std::int64_t>(tokens, 4096);
  const std::vector<std::int64_t> list = scattered_slots(tokens, slot_count);
  const Pool keys(Format::f16, slot_count);
  const Pool stored_values(Format::f16, slot_count);
  const NormAndScale options{.norm = RmsNorm{.weights = weights}};
  const Qkv<T> qkv{.q = {.heads = all.slice_heads(0, query_heads), .norm = options.norm},
                   .k = {.heads = all.slice_heads(query_heads, key_heads),
                         .norm = options.norm,
                         .cache = keys.cache,
                         .cache_only = true},
                   .v = {.heads = all.slice_heads(query_heads + key_heads, key_heads), .cache = stored_values.cache},
                   .cache_slots = list};
  Qkv<T> in_place = qkv;
  in_place.k.cache_only = false;
  const Layout layout = qwen3().layout();
  Angles angles;
  require(qwen3().angles(Range{1000, tokens}, angles));
  const auto single_calls = [&] {
    require(rotate(angles, layout, qkv.q.heads, options));
    require(rotate_into(angles, layout, qkv.k.heads, keys.cache, list, options));
    require(store(qkv.v.heads, stored_values.cache, list));
  };
  compare(state, {{"fused", [&] { require(rotate(angles, layout, qkv)); }},
                  {"k_in_place_too", [&] { require(rotate(angles, layout, in_place)); }},
                  {"single_calls", single_calls},
                  {"floor", [&] { floor_pass(values.data(), values.size() * sizeof(T)); }}});
}

// Every slot has another delta, so posenc too makes angles for each.
void shift_q8_0(benchmark::State& state, std::int64_t tokens) {
  const Activations k(tokens, key_heads);
  const Pool ours(Format::q8_0, tokens);
  const Pool theirs(Format::q8_0, tokens);
  const Range all{0, tokens};
  require(store(k.view, ours.cache, all));
  require(store(k.view, theirs.cache, all));
  std::vector<std::int32_t> deltas(static_cast<std::size_t>(tokens));
  std::iota(deltas.begin(), deltas.end(), -static_cast<std::int32_t>(tokens));

  const auto each = [&] { require(qwen3().shift(deltas, ours.cache, all)); };
  std::vector<Contender> contenders{{"posenc", each},
                                    {"one_delta", [&] { require(qwen3().shift(-256, ours.cache, all)); }}};
  if (const auto ggml = ggml_shift(theirs.cache.data, deltas.data(), tokens)) {
    each();
    ggml();
    require_alike(ours.cache, theirs.cache, all);
    contenders.push_back({"ggml", ggml});
  }
  compare(state, contenders);
}

enum class Transfer : std::uint8_t { rotate_into, store, load };

// 8 heads of f32, and scattered slots of 4,096.
void by_format(benchmark::State& state, Transfer call, std::int64_t tokens) {
  const Activations k(tokens, key_heads);
  const std::vector<std::int64_t> list = scattered_slots(tokens, 4096);
  Angles angles;
  require(qwen3().angles(Range{1000, tokens}, angles));
  std::vector<Pool> pools;
  std::vector<Contender> contenders;
  const auto add = [&](const char* name, const Cache& cache) {
    require(store(k.view, cache, list));
    contenders.push_back({name, [&, cache] {
                            require(call == Transfer::store ? store(k.view, cache, list)
                                    : call == Transfer::load
                                        ? load(cache, list, k.view)
                                        : rotate_into(angles, qwen3().layout(), k.view, cache, list));
                          }});
  };
  for (const auto& [name, format] : formats) add(name, pools.emplace_back(format, 4096).cache);
  pools.emplace_back(Format::f8_e4m3, 4096).cache.scale = 1;
  add("f8_e4m3_unscaled", pools.back().cache);
  add("f16_hnd", pools.emplace_back(Format::f16, 4096, PageOrder::head_slot_channel).cache);
  add("f16_transposed", pools.emplace_back(Format::f16, 4096, PageOrder::head_channel_slot).cache);
  compare(state, contenders);
}

// What the checks and the slot cost while decoding: 8 heads of one token, into f16.
void decoding_overhead(benchmark::State& state) {
  const Activations k(1, key_heads);
  const Pool nhd(Format::f16, 4096);
  const Pool hnd(Format::f16, 4096, PageOrder::head_slot_channel);
  const Pool wide(Format::f32, 4096);
  const Heads<Float16> rows(static_cast<Float16*>(nhd.cache.data), {4096, key_heads, head_dim});
  const std::vector<std::int64_t> list{1234};
  const Layout layout = qwen3().layout();
  Angles angles;
  require(qwen3().angles(Range{1000, 1}, angles));
  compare(state, {{"in_place", [&] { require(rotate(angles, layout, k.view)); }},
                  {"cache", [&] { require(rotate_into(angles, layout, k.view, nhd.cache, list)); }},
                  {"cache_hnd", [&] { require(rotate_into(angles, layout, k.view, hnd.cache, list)); }},
                  {"cache_f32", [&] { require(rotate_into(angles, layout, k.view, wide.cache, list)); }},
                  {"heads_and_slots", [&] { require(rotate_into(angles, layout, k.view, rows, list)); }}});
}

// Not a time: the RMS error of cached keys, whose RMS size is 1, after so many shifts by `delta`.
void drift(benchmark::State& state, Format format, std::int64_t delta) {
  const Range all{0, 64};
  const Activations plain(all.count, key_heads);
  Activations exact(all.count, key_heads);
  Activations loaded(all.count, key_heads);
  const Pool pool(format, all.count);
  while (state.KeepRunning()) {
    require(qwen3().apply_into(all, plain.view, pool.cache, all));
    for (std::int64_t shifts = 0, next = 0; shifts <= 1000; ++shifts) {
      if (shifts == next) {
        require(qwen3().apply_into(Range{shifts * delta, all.count}, plain.view, exact.view));
        require(load(pool.cache, all, loaded.view));
        const double squares = std::inner_product(exact.values.begin(), exact.values.end(), loaded.values.begin(), 0.0,
                                                  std::plus(), [](double a, double b) { return (a - b) * (a - b); });
        state.counters["after_" + std::to_string(shifts)] =
            std::sqrt(squares / static_cast<double>(exact.values.size()));
        next = std::max<std::int64_t>(1, 10 * next);
      }
      require(qwen3().shift(delta, pool.cache, all));
    }
  }
}

void add_cases() {
  using benchmark::State;
  for (const std::int64_t tokens : {1, 32, 512, 8192}) {
    add_comparison(
        "qwen3_step/" + std::to_string(tokens), [=](State& state) { qwen3_step(state, tokens); },
        tokens > 512 ? 7 : 31);
    add_comparison(
        "qwen3_layer/f32/" + std::to_string(tokens), [=](State& state) { qwen3_layer<float>(state, tokens); },
        tokens > 512 ? 7 : 31);
    add_comparison(
        "qwen3_layer/bf16/" + std::to_string(tokens), [=](State& state) { qwen3_layer<BFloat16>(state, tokens); },
        tokens > 512 ? 7 : 31);
  }
  for (const std::int64_t tokens : {512, 8192}) {
    add_comparison("shift_q8_0/" + std::to_string(tokens), [=](State& state) { shift_q8_0(state, tokens); }, 11);
  }
  for (const auto& call :
       {std::pair("rotate_into/", Transfer::rotate_into), {"store/", Transfer::store}, {"load/", Transfer::load}}) {
    for (const std::int64_t tokens : {1, 32, 512}) {
      add_comparison(call.first + std::to_string(tokens), [=](State& state) { by_format(state, call.second, tokens); });
    }
  }
  add_comparison("one_token", decoding_overhead, 101);
  for (const std::int64_t delta : {-1, -256}) {
    for (const auto& format : formats) {
      add_comparison(
          "drift/by_" + std::to_string(-delta) + "/" + format.first,
          [=](State& state) { drift(state, format.second, delta); }, 1);
    }
  }
}

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("ggml", posenc::bench::ggml_description());
  posenc::bench::add_cases();
  benchmark::RunSpecifiedBenchmarks();
}
