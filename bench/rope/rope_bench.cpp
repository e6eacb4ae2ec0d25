// RoPE beside the floor and its peers. Every counter but floor_ns is a multiple of the floor:
//   apply    Rope::apply (or shift), which makes its angles
//   reused   posenc::rotate with Angles made beforehand
//   conversions   in float16, a pass that only converts to float and back
//   table    a plain table-lookup loop
//   O2, dispatch, no_flags   apply at -O2, through posenc::dispatch, and header-only without -m flags
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <posenc/posenc.hpp>
#include <random>
#include <span>

#include "call.hpp"
#include "cases.hpp"
#include "support/compare.hpp"
#include "support/floor.hpp"
#include "support/require.hpp"
#include "workload.hpp"

namespace posenc::bench {
namespace {

// float16's second floor: the same pass with the conversions to float and back, which no kernel can avoid.
// `bytes` is a multiple of four vectors.
[[gnu::noinline]] void conversion_pass(void* data, std::size_t bytes) {
  using detail::Floats;
  constexpr std::size_t vector_bytes = sizeof(Floats) / 2;
  auto* const first = static_cast<std::byte*>(data);
  for (std::byte* next = first; next != first + bytes; next += 4 * vector_bytes) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      detail::store<Float16>(next + i * vector_bytes, -detail::load<Floats, Float16>(next + i * vector_bytes));
    }
  }
}

std::vector<std::int32_t> positions_of(const Case& shape) {
  std::mt19937 random(1);
  const bool scattered = shape.tokens == 32 || shape.operation == Operation::mrope;
  std::vector<std::int32_t> positions(
      static_cast<std::size_t>(shape.tokens * (shape.operation == Operation::mrope ? 3 : 1)));
  std::int64_t next = shape.first_position;
  for (std::int32_t& position : positions) {
    position = scattered ? static_cast<std::int32_t>(1 + random() % 8191) : static_cast<std::int32_t>(next++);
  }
  return positions;
}

// Stops unless the contender turns the first tokens as posenc does. The allowance is for ggml's float32 angles and
// for tables of 16-bit floats; a wrong layout or position is off by about 1.
template <class T>
void check_output(const Contender& contender, const Contender& ours, std::span<T> sample) {
  const auto result_of = [sample](const Contender& way) {
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = T(static_cast<float>((37 * i + 11) % 101) / 64 - 0.8F);
    way.run();
    return std::vector<T>(sample.begin(), sample.end());
  };
  const std::vector<T> expected = result_of(ours);
  const std::vector<T> actual = result_of(contender);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (std::abs(static_cast<float>(actual[i]) - static_cast<float>(expected[i])) < 0.01F) continue;
    std::fprintf(stderr, "%s disagrees with posenc at element %zu\n", contender.name.c_str(), i);
    std::abort();
  }
}

template <class T>
void measure(benchmark::State& state, const Case& shape) {
  AlignedVector<T> memory(static_cast<std::size_t>(shape.elements() + shape.misalignment), T(0.5F));
  const std::span<T> data = std::span(memory).last(static_cast<std::size_t>(shape.elements()));
  Workload work{.shape = shape, .data = data.data(), .positions = positions_of(shape)};
  const Call<T> call(work);
  std::vector<Contender> contenders{{"floor", [data] { floor_pass(data.data(), data.size_bytes()); }},
                                    {"apply", [&call] { call.apply(); }},
                                    {"reused", [&call] { call.reuse_angles(); }}};

  if (std::is_same_v<T, Float16> && data.size() % 64 == 0) {
    contenders.push_back({"conversions", [data] { conversion_pass(data.data(), data.size_bytes()); }});
  }

  AlignedVector<T> table;
  if (!shape.name.starts_with("flat/")) {
    if (shape.operation != Operation::mrope) {
      work.rows = *std::max_element(work.positions.begin(), work.positions.end()) + 1;
      table.resize(static_cast<std::size_t>(work.rows * shape.rotary_dim));
      T* const sines = &table[table.size() / 2];
      require(export_table(call.rope(), Range{0, work.rows},
                           CosSinTable<T>::separate(table.data(), sines, work.rows, shape.rotary_dim)));
      work.cos = table.data();
      work.sin = sines;
    }
    for (const Contender& peer :
         {Contender{"table", table_loop(work)}, Contender{"onnxruntime", onnxruntime_rope(work)},
          Contender{"ggml", ggml_rope(work)}, Contender{"O2", apply_at_o2(work)},
          Contender{"dispatch", apply_dispatched(work)}, Contender{"no_flags", apply_without_flags(work)}}) {
      if (!peer.run) continue;
      check_output(peer, contenders[1],
                   data.first(std::min(data.size(), static_cast<std::size_t>(2048 * shape.head_dim))));
      contenders.push_back(peer);
    }
  }
  compare(state, contenders);
}

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) {
  using namespace posenc;
  using namespace posenc::bench;
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("posenc", instruction_set());
  benchmark::AddCustomContext("compiler", __VERSION__);
  benchmark::AddCustomContext("ggml", describe_ggml());
  benchmark::AddCustomContext("onnxruntime", describe_onnxruntime());
  for (const Case& shape : all_cases()) {
    auto* const run =
        shape.type == Type::f32 ? measure<float> : (shape.type == Type::f16 ? measure<Float16> : measure<BFloat16>);
    add_comparison(
        shape.name, [run, shape](benchmark::State& state) { run(state, shape); }, shape.tokens > 512 ? 11 : 41);
  }
  benchmark::RunSpecifiedBenchmarks();
}
