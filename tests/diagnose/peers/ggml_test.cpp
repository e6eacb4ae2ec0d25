// ggml's own kernels, set up right and wrong.
#include <ggml-cpp.h>
#include <ggml-cpu.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "../reports.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc::testing {
namespace {

// The arguments of ggml_rope_ext and ggml_rope_multi.
struct GgmlKernel {
  int n_dims = 128;
  int mode = GGML_ROPE_TYPE_NEOX;
  float freq_base = 1e6F;
  float freq_scale = 1;
  float ext_factor = 0;
  float attn_factor = 1;
  int n_ctx_orig = 32768;
  std::vector<float> freq_factors{};
  std::array<int, 4> sections{};
  ggml_type type = GGML_TYPE_F32;
  bool fourth_list_is_time = true;  // Otherwise zeros.

  void operator()(PositionSpan positions, const Heads<float>& x) const {
    const std::int64_t count = x.tokens() * x.token_stride();
    const ggml_context_ptr memory(ggml_init({static_cast<std::size_t>(8 * count) + (1 << 20), nullptr, false}));
    ggml_context* context = memory.get();
    ggml_tensor* input = ggml_new_tensor_3d(context, type, x.dim(), x.heads(), x.tokens());
    ggml_get_type_traits_cpu(type)->from_float(x.data(), input->data, count);
    const bool multi = (mode & GGML_ROPE_TYPE_MROPE) != 0;
    ggml_tensor* lists = ggml_set_zero(ggml_new_tensor_1d(context, GGML_TYPE_I32, x.tokens() * (multi ? 4 : 1)));
    auto* const list = static_cast<std::int32_t*>(lists->data);
    std::transform(positions.begin(), positions.end(), list,
                   [](std::int64_t position) { return static_cast<std::int32_t>(position); });
    if (multi && fourth_list_is_time) std::copy_n(list, x.tokens(), list + 3 * x.tokens());
    ggml_tensor* factors = nullptr;
    if (!freq_factors.empty()) {
      factors = ggml_new_tensor_1d(context, GGML_TYPE_F32, std::ssize(freq_factors));
      std::copy(freq_factors.begin(), freq_factors.end(), static_cast<float*>(factors->data));
    }
    std::array own_sections = sections;
    ggml_tensor* output = multi ? ggml_rope_multi(context, input, lists, factors, n_dims, own_sections.data(), mode,
                                                  n_ctx_orig, freq_base, freq_scale, ext_factor, attn_factor, 32, 1)
                                : ggml_rope_ext(context, input, lists, factors, n_dims, mode, n_ctx_orig, freq_base,
                                                freq_scale, ext_factor, attn_factor, 32, 1);
    ggml_cgraph* graph = ggml_new_graph_custom(context, 16, false);
    ggml_build_forward_expand(graph, output);
    ASSERT_EQ(ggml_graph_compute_with_ctx(context, graph, 1), GGML_STATUS_SUCCESS);
    if (type == GGML_TYPE_F32) std::copy_n(static_cast<const float*>(output->data), count, x.data());
    if (type == GGML_TYPE_F16) ggml_fp16_to_fp32_row(static_cast<const ggml_fp16_t*>(output->data), x.data(), count);
  }
};

const Rope qwen = Rope::create({.dim = 128, .base = 1e6, .scaling = Yarn{4, 32768}}).value();
const GgmlKernel qwen_kernel{.freq_scale = 0.25F, .ext_factor = 1};

Diagnosis qwen_with(void (*change)(GgmlKernel&)) {
  GgmlKernel kernel = qwen_kernel;
  change(kernel);
  return diagnose(kernel, qwen, {128, 131072});
}

TEST(Ggml, PassesAtEveryWidthBaseAndScaling) {
  for (const int dim : {2, 20, 64, 80, 128, 512}) {
    for (const float base : {100.0F, 1e4F, 5e5F, 1e7F}) {
      std::vector<float> divisors(static_cast<std::size_t>(dim / 2), 1);
      for (std::size_t pair = 1; pair < divisors.size(); ++pair) divisors[pair] = divisors[pair - 1] + 0.375F;
      const auto passes = [&](GgmlKernel kernel, const Scaling& scaling, ElementType dtype) {
        kernel.n_dims = dim;
        kernel.freq_base = base;
        const Pairing pairing = kernel.mode == GGML_ROPE_TYPE_NEOX ? Pairing::half : Pairing::interleaved;
        const Rope rope = Rope::create({.dim = dim, .base = base, .scaling = scaling, .layout = {pairing}}).value();
        EXPECT_TRUE(diagnose(kernel, rope, {dim + 8, 1 << 20, dtype, false, 2})) << dim << ", " << base;
      };
      passes({}, {}, ElementType::f32);
      passes({.mode = GGML_ROPE_TYPE_NORMAL, .freq_scale = 1 / 3.0F, .type = GGML_TYPE_F16}, Linear{3},
             ElementType::f16);
      passes({.freq_scale = 1 / 40.0F, .ext_factor = 1, .n_ctx_orig = 4096}, Yarn{40, 4096}, ElementType::f32);
      passes({.freq_factors = divisors}, Divisors{{divisors.begin(), divisors.end()}}, ElementType::f32);
    }
  }
}

TEST(Ggml, WrongArgumentsAreNamed) {
  using enum FaultKind;
  EXPECT_TRUE(diagnose(qwen_kernel, qwen, {128, 131072}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.attn_factor = 0.1F * std::log(4.0F) + 1; }), {magnitude},
                      {"1.2965, which is 1.1386 applied twice"}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.mode = GGML_ROPE_TYPE_NORMAL, k.freq_base = 1e4F; }),
                      {layout, frequencies}, {"interleaved, not half-split", "base 10,000, not 1,000,000"}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.n_dims = 64; }), {layout}, {"the 64 from 0 to 63"}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.n_ctx_orig = 131072; }), {frequencies}, {"trained length"}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.ext_factor = 0; }), {magnitude, frequencies}, {"linear"}));
  EXPECT_TRUE(reports(qwen_with([](GgmlKernel& k) { k.type = GGML_TYPE_F16; }), {precision}, {"f16"}));
  EXPECT_TRUE(reports(diagnose(qwen_kernel, qwen, {128, 131072, ElementType::f32, true}), {precision}, {"float32"}));
}

TEST(Ggml, AlwaysRoundsTheRamp) {
  const Yarn gpt_oss{.factor = 32, .trained_length = 4096, .truncate = false};
  const GgmlKernel kernel{
      .n_dims = 64, .freq_base = 150000, .freq_scale = 1 / 32.0F, .ext_factor = 1, .n_ctx_orig = 4096};
  EXPECT_TRUE(
      reports(diagnose(kernel, Rope::create({.dim = 64, .base = 150000, .scaling = gpt_oss}).value(), {64, 131072}),
              {FaultKind::frequencies}, {"though truncate is false"}));
}

TEST(Ggml, SeveralAxes) {
  const Rope qwen3_vl =
      Rope::create({.dim = 128, .base = 1e6, .axes = mrope_interleaved({24, 20, 20}).value()}).value();
  EXPECT_TRUE(diagnose(GgmlKernel{.mode = GGML_ROPE_TYPE_IMROPE, .sections = {24, 20, 20}}, qwen3_vl, {128, 262144}));
  EXPECT_TRUE(
      reports(diagnose(GgmlKernel{.mode = GGML_ROPE_TYPE_MROPE, .sections = {24, 20, 20}}, qwen3_vl, {128, 262144}),
              {FaultKind::layout}, {"axis"}));

  // ggml gives the pairs that interleaving leaves over to the fourth list, and Transformers gives them to time.
  const GgmlKernel zeros{.mode = GGML_ROPE_TYPE_IMROPE, .sections = {24, 20, 20}, .fourth_list_is_time = false};
  EXPECT_TRUE(reports(diagnose(zeros, qwen3_vl, {128, 262144}), {FaultKind::frequencies}, {"pairs 61 to 62 differ"}));

  const GgmlKernel vision{.n_dims = 40, .mode = GGML_ROPE_TYPE_VISION, .freq_base = 1e4F, .sections = {20, 20, 20, 20}};
  const auto tower = [](ImageFrequencies order) {
    return Rope::create({.dim = 80, .axes = image_axes(80, order).value()});
  };
  EXPECT_TRUE(diagnose(vision, tower(ImageFrequencies::shared).value(), {80, 256}));
  EXPECT_TRUE(reports(diagnose(vision, tower(ImageFrequencies::alternating).value(), {80, 256}),
                      {FaultKind::frequencies}, {"pairs 20 to 39 differ"}));
}

}  // namespace
}  // namespace posenc::testing
