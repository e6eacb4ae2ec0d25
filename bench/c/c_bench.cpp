// One token through the C API, as a multiple of the same call through posenc::dispatch.
#include <posenc/posenc.h>

#include <cstdint>
#include <posenc/posenc.hpp>
#include <string>
#include <vector>

#include "support/compare.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

template <class T>
void one_token(benchmark::State& state, posenc_format type, Shape q_shape, std::int64_t kv_heads) {
  const std::int64_t dim = q_shape.dim;
  std::vector<T> memory(static_cast<std::size_t>((q_shape.heads + kv_heads) * dim), T(1.0F));
  const Heads<T> q(memory.data(), q_shape);
  const Heads<T> k(memory.data() + q_shape.heads * dim, {1, kv_heads, dim});
  const posenc_heads c_q{q.data(), type, 1, q_shape.heads, dim, 0, 0};
  const posenc_heads c_k{k.data(), type, 1, kv_heads, dim, 0, 0};

  const Rope rope = Rope::create({.dim = dim, .base = 5e5}).value();
  posenc_error error;
  posenc_rope* const c_rope = posenc_rope_create(dim, 5e5, POSENC_PAIRING_HALF, nullptr, &error);
  std::int64_t position = 100'000;
  const auto in_cpp = [&] { require(rope.apply(Range{position ^= 1, 1}, q, k)); };
  const auto in_c = [&] {
    const posenc_positions at{position ^= 1, 1, nullptr, POSENC_RANGE, 0, 0};
    if (posenc_rope_apply(c_rope, &at, &c_q, &c_k, &error) != POSENC_OK) state.SkipWithError(error.message);
  };
  compare(state, {{"dispatch", in_cpp}, {"c", in_c}});
  posenc_rope_free(c_rope);
}

void add_model(const std::string& name, std::int64_t q_heads, std::int64_t kv_heads, std::int64_t dim) {
  const auto add = [&](const char* suffix, auto body, posenc_format type) {
    const auto run = [=](benchmark::State& state) { body(state, type, {1, q_heads, dim}, kv_heads); };
    add_comparison("c_apply/" + name + suffix, run, 301);
  };
  add("/f32", one_token<float>, POSENC_F32);
  add("/bf16", one_token<BFloat16>, POSENC_BF16);
}

}  // namespace
}  // namespace posenc::bench

int main(int argc, char** argv) {
  posenc::bench::add_model("llama_3_8b", 32, 8, 128);
  posenc::bench::add_model("smollm2_135m", 9, 3, 64);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
