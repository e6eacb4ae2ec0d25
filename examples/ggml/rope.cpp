// Replaces ggml_rope_ext with posenc in a ggml graph, and prints how far apart the two are at each position.
#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <posenc/adapters/ggml.hpp>
#include <posenc/posenc.hpp>

namespace {

float largest_difference(const ggml_tensor* one, const ggml_tensor* other, std::int64_t token) {
  const posenc::Heads<const float> a = posenc::ggml::heads<const float>(one).slice_tokens(token, 1);
  const posenc::Heads<const float> b = posenc::ggml::heads<const float>(other).slice_tokens(token, 1);
  float largest = 0;
  for (std::int64_t i = 0; i < a.token_stride(); ++i) largest = std::max(largest, std::abs(a.data()[i] - b.data()[i]));
  return largest;
}

}  // namespace

int main() {
  const ggml_context_ptr memory(ggml_init({.mem_size = 4 << 20, .mem_buffer = nullptr, .no_alloc = false}));
  ggml_context* context = memory.get();
  constexpr std::array<std::int32_t, 4> list{1, 1000, 100'000, 10'000'000};
  ggml_tensor* q = ggml_set_f32(ggml_new_tensor_3d(context, GGML_TYPE_F32, 128, 8, list.size()), 1);
  ggml_tensor* positions = ggml_new_tensor_1d(context, GGML_TYPE_I32, list.size());
  std::ranges::copy(list, static_cast<std::int32_t*>(positions->data));

  // Before.
  ggml_tensor* before =
      ggml_rope_ext(context, q, positions, nullptr, 128, GGML_ROPE_TYPE_NEOX, 32768, 1e6F, 0.25F, 1, 1, 32, 1);

  // After. The operator must outlive the graph.
  const posenc::Yarn yarn{.factor = 4, .trained_length = 32768};
  posenc::ggml::RopeOperator rotary(posenc::Rope::create({.dim = 128, .base = 1e6, .scaling = yarn}).value());
  ggml_tensor* after = rotary.apply(context, q, positions).value();

  ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, before);
  ggml_build_forward_expand(graph, after);
  if (ggml_graph_compute_with_ctx(context, graph, 2) != GGML_STATUS_SUCCESS) return 1;
  if (const posenc::Status status = rotary.take_status(); !status.ok()) {
    std::puts(status.message().c_str());
    return 1;
  }

  std::int64_t token = 0;
  for (const std::int32_t position : list) {
    std::printf("position %8d: they differ by %.1e\n", position, largest_difference(before, after, token++));
  }
  return largest_difference(before, after, 0) < 1e-5F ? 0 : 1;
}
