#include "workload.hpp"

#ifdef POSENC_WITH_GGML
#include <ggml-cpu.h>
#include <ggml.h>

#include <array>
#include <memory>

namespace posenc::bench {
namespace {

// A one-node graph, planned once, on a thread pool of one that outlives the calls.
class GgmlRope {
 public:
  explicit GgmlRope(const Workload& work) : positions_(work.positions) {
    const Case& shape = work.shape;
    ggml_tensor* x = ggml_new_tensor_3d(context_.get(), shape.type == Type::f32 ? GGML_TYPE_F32 : GGML_TYPE_F16,
                                        shape.head_dim, shape.heads(), shape.tokens);
    x->data = work.data;
    x->nb[1] = static_cast<std::size_t>(shape.head_stride()) * x->nb[0];
    x->nb[2] = static_cast<std::size_t>(shape.token_stride()) * x->nb[0];

    const bool mrope = shape.operation == Operation::mrope;
    if (mrope) positions_.resize(4 * static_cast<std::size_t>(shape.tokens));
    ggml_tensor* positions = ggml_new_tensor_1d(context_.get(), GGML_TYPE_I32, std::ssize(positions_));
    positions->data = positions_.data();

    const auto dim = static_cast<int>(shape.rotary_dim);
    std::array sections{mrope_sections[0], mrope_sections[1], mrope_sections[2], 0};
    const int mode = shape.interleaved ? GGML_ROPE_TYPE_NORMAL : GGML_ROPE_TYPE_NEOX;
    graph_ = ggml_new_graph(context_.get());
    ggml_build_forward_expand(
        graph_, mrope
                    ? ggml_rope_multi_inplace(context_.get(), x, positions, nullptr, dim, sections.data(),
                                              GGML_ROPE_TYPE_MROPE, 0, base, 1, 0, 1, 32, 1)
                    : ggml_rope_ext_inplace(context_.get(), x, positions, nullptr, dim, mode, 0, base, 1, 0, 1, 32, 1));
    plan_ = ggml_graph_plan(graph_, 1, pool_.get());
    scratch_.resize(plan_.work_size);
    plan_.work_data = scratch_.data();
  }

  void run() { ggml_graph_compute(graph_, &plan_); }

 private:
  std::vector<std::int32_t> positions_;
  std::unique_ptr<ggml_context, decltype(&ggml_free)> context_{ggml_init({1 << 20, nullptr, true}), ggml_free};
  ggml_threadpool_params one_thread_ = ggml_threadpool_params_default(1);
  std::unique_ptr<ggml_threadpool, decltype(&ggml_threadpool_free)> pool_{ggml_threadpool_new(&one_thread_),
                                                                          ggml_threadpool_free};
  ggml_cgraph* graph_ = nullptr;
  ggml_cplan plan_{};
  std::vector<std::uint8_t> scratch_;
};

}  // namespace

std::function<void()> ggml_rope(const Workload& work) {
  if (work.shape.type == Type::bf16) return {};
  return [rope = std::make_shared<GgmlRope>(work)] { rope->run(); };
}

std::string describe_ggml() {
  const char* set = ggml_cpu_has_avx512() ? "avx512"
                    : ggml_cpu_has_avx2() ? "avx2"
                    : ggml_cpu_has_neon() ? "neon"
                                          : "handicapped: built without AVX2";
  return std::string(ggml_version()) + ", " + set;
}

}  // namespace posenc::bench
#else
std::function<void()> posenc::bench::ggml_rope(const Workload& /*work*/) { return {}; }
std::string posenc::bench::describe_ggml() { return "absent"; }
#endif
