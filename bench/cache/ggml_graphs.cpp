#include "ggml_graphs.hpp"

#ifdef POSENC_WITH_GGML
#include <ggml-cpu.h>
#include <ggml.h>

#include <memory>
#include <vector>

#include "support/floor.hpp"

namespace posenc::bench {
namespace {

// Planned once, and run on one thread. A node takes the memory of its input, as ggml's allocator arranges; the
// operations named _inplace would keep ggml from fusing rms_norm with mul.
class Graph {
 public:
  [[nodiscard]] ggml_context* context() const { return context_.get(); }

  static ggml_tensor* at(void* data, ggml_tensor* tensor) {
    tensor->data = data;
    return tensor;
  }

  ggml_tensor* heads(void* data, ggml_type type, std::int64_t count, std::int64_t tokens) const {
    return at(data, ggml_new_tensor_3d(context(), type, head_dim, count, tokens));
  }

  ggml_tensor* list(void* data, ggml_type type, std::int64_t count) const {
    return at(data, ggml_new_tensor_1d(context(), type, count));
  }

  ggml_tensor* rope(ggml_tensor* input, ggml_tensor* positions) const {
    return at(input->data, ggml_rope_ext(context(), input, positions, nullptr, head_dim, GGML_ROPE_TYPE_NEOX, 0,
                                         rope_base, 1, 0, 1, 32, 1));
  }

  float* floats(std::int64_t count) {
    floats_.resize(static_cast<std::size_t>(count));
    return floats_.data();
  }

  void add(ggml_tensor* result) {
    ggml_build_forward_expand(graph_, result);
    plan_ = ggml_graph_plan(graph_, 1, pool_.get());
    work_.resize(plan_.work_size);
    plan_.work_data = work_.data();
  }

  void run() { ggml_graph_compute(graph_, &plan_); }

 private:
  ggml_threadpool_params settings_ = ggml_threadpool_params_default(1);
  std::shared_ptr<ggml_threadpool> pool_{ggml_threadpool_new(&settings_), ggml_threadpool_free};
  std::shared_ptr<ggml_context> context_{ggml_init({1 << 20, nullptr, true}), ggml_free};
  ggml_cgraph* graph_ = ggml_new_graph(context_.get());
  ggml_cplan plan_{};
  AlignedVector<std::uint8_t> work_;
  AlignedVector<float> floats_;
};

}  // namespace

std::function<void()> ggml_step(const StepMemory& memory) {
  const auto graph = std::make_shared<Graph>();
  ggml_context* const context = graph->context();
  ggml_tensor* const weights = graph->list(memory.weights, GGML_TYPE_F32, head_dim);
  ggml_tensor* const positions = graph->list(memory.positions, GGML_TYPE_I32, memory.tokens);
  const auto prepared = [&](float* data, std::int64_t heads) {
    ggml_tensor* const input = graph->heads(data, GGML_TYPE_F32, heads, memory.tokens);
    ggml_tensor* const normalised = Graph::at(data, ggml_rms_norm(context, input, norm_epsilon));
    return graph->rope(Graph::at(data, ggml_mul(context, normalised, weights)), positions);
  };
  graph->add(prepared(memory.queries, query_heads));
  ggml_tensor* const rows =
      ggml_reshape_2d(context, prepared(memory.keys, key_heads), key_heads * head_dim, memory.tokens);
  ggml_tensor* const cache =
      Graph::at(memory.cache, ggml_new_tensor_2d(context, GGML_TYPE_Q8_0, key_heads * head_dim, memory.slot_count));
  graph->add(ggml_set_rows(context, cache, rows, graph->list(memory.slot_list, GGML_TYPE_I64, memory.tokens)));
  return [graph] { graph->run(); };
}

std::function<void()> ggml_shift(void* cache, std::int32_t* deltas, std::int64_t tokens) {
  const auto graph = std::make_shared<Graph>();
  ggml_tensor* const keys = graph->heads(cache, GGML_TYPE_Q8_0, key_heads, tokens);
  ggml_tensor* const wide =
      Graph::at(graph->floats(tokens * key_heads * head_dim), ggml_cast(graph->context(), keys, GGML_TYPE_F32));
  graph->add(ggml_cpy(graph->context(), graph->rope(wide, graph->list(deltas, GGML_TYPE_I32, tokens)), keys));
  return [graph] { graph->run(); };
}

std::string ggml_description() { return ggml_version(); }

}  // namespace posenc::bench
#else
namespace posenc::bench {

std::function<void()> ggml_step(const StepMemory& /*memory*/) { return {}; }
std::function<void()> ggml_shift(void* /*cache*/, std::int32_t* /*deltas*/, std::int64_t /*tokens*/) { return {}; }
std::string ggml_description() { return "absent"; }

}  // namespace posenc::bench
#endif
