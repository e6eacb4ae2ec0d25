// The custom operator against ggml's own, and the views of ggml's tensors.
#include "posenc/adapters/ggml.hpp"

#include <ggml-cpp.h>
#include <ggml-cpu.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "ggml_error.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/yarn.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

// The OpenMP runtime under ggml never frees its threads.
// NOLINTNEXTLINE(readability-identifier-naming): LeakSanitizer chooses the name.
extern "C" const char* __lsan_default_suppressions() { return "leak:__kmp_allocate"; }

namespace posenc::testing {
namespace {

class Graph {
 public:
  [[nodiscard]] ggml_context* context() const { return context_.get(); }

  ggml_tensor* random(ggml_type type, const std::array<std::int64_t, 4>& size, std::uint32_t seed = 1) const {
    ggml_tensor* tensor = ggml_new_tensor(context(), type, 4, size.data());
    int index = 0;
    for (const float value : random_floats(ggml_nelements(tensor), seed)) ggml_set_f32_1d(tensor, index++, value);
    return tensor;
  }

  template <class T>
  [[nodiscard]] ggml_tensor* vector(ggml_type type, const std::vector<T>& values) const {
    ggml_tensor* tensor = ggml_new_tensor_1d(context(), type, std::ssize(values));
    std::copy(values.begin(), values.end(), static_cast<T*>(tensor->data));
    return tensor;
  }
  [[nodiscard]] ggml_tensor* positions(const std::vector<std::int32_t>& list) const {
    return vector(GGML_TYPE_I32, list);
  }

  Exact run(ggml_tensor* result, int threads = 1) const {
    ggml_cgraph* graph = ggml_new_graph_custom(context(), 16, false);
    ggml_build_forward_expand(graph, result);
    EXPECT_EQ(ggml_graph_compute_with_ctx(context(), graph, threads), GGML_STATUS_SUCCESS);
    return values(result);
  }

  static Exact values(const ggml_tensor* tensor) {
    Exact all;
    for (int index = 0; index < ggml_nelements(tensor); ++index) all.push_back(ggml_get_f32_1d(tensor, index));
    return all;
  }

 private:
  ggml_context_ptr context_{ggml_init({8 << 20, nullptr, false})};
};

// The arguments of ggml_rope_ext and ggml_rope_multi.
struct Arguments {
  int n_dims = 0;
  int mode = GGML_ROPE_TYPE_NORMAL;
  int n_ctx_orig = 4096;
  float freq_base = 10000;
  float freq_scale = 1;
  float ext_factor = 0;
  float attn_factor = 1;
  float beta_fast = 32;
  float beta_slow = 1;
  std::vector<float> freq_factors{};
  std::array<int, 4> sections{};
};

Axes axes_for(const Arguments& ggml) {
  const auto [time, height, width, extra] = ggml.sections;
  if (ggml.mode == GGML_ROPE_TYPE_MROPE) return mrope_blocks({time, height, width, extra}).value();
  if (ggml.mode == GGML_ROPE_TYPE_IMROPE) return mrope_interleaved({time, height, width}).value();
  if (ggml.mode == GGML_ROPE_TYPE_VISION) return image_axes(2L * ggml.n_dims, ImageFrequencies::shared).value();
  return {};
}

Rope rope_for(const Arguments& ggml) {
  const double factor = 1.0 / ggml.freq_scale;
  Scaling scaling = Linear{factor};
  if (ggml.ext_factor == 1) scaling = Yarn{factor, ggml.n_ctx_orig, ggml.beta_fast, ggml.beta_slow};
  if (!ggml.freq_factors.empty()) scaling = scaling | Divisors{{ggml.freq_factors.begin(), ggml.freq_factors.end()}};
  const RopeOptions options{
      .dim = ggml.mode == GGML_ROPE_TYPE_VISION ? 2 * ggml.n_dims : ggml.n_dims,
      .base = ggml.freq_base,
      .scaling = scaling | Magnitude{ggml.attn_factor},
      .layout = {ggml.mode == GGML_ROPE_TYPE_NORMAL ? Pairing::interleaved : Pairing::half},
      .axes = axes_for(ggml),
  };
  return Rope::create(options).value();
}

ggml_tensor* their_node(const Graph& graph, ggml_tensor* x, ggml_tensor* positions, Arguments a) {
  ggml_tensor* factors = a.freq_factors.empty() ? nullptr : graph.vector(GGML_TYPE_F32, a.freq_factors);
  if ((a.mode & GGML_ROPE_TYPE_MROPE) == 0) {
    return ggml_rope_ext(graph.context(), x, positions, factors, a.n_dims, a.mode, a.n_ctx_orig, a.freq_base,
                         a.freq_scale, a.ext_factor, a.attn_factor, a.beta_fast, a.beta_slow);
  }
  return ggml_rope_multi(graph.context(), x, positions, factors, a.n_dims, a.sections.data(), a.mode, a.n_ctx_orig,
                         a.freq_base, a.freq_scale, a.ext_factor, a.attn_factor, a.beta_fast, a.beta_slow);
}

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}
  int between(int least, int most) { return least + static_cast<int>(engine_() % std::uint32_t(most - least + 1)); }
  bool coin() { return between(0, 1) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

 private:
  std::mt19937 engine_;
};

Arguments random_arguments(Dice& dice, int mode, int head_dim) {
  Arguments a{.n_dims = dice.coin() ? head_dim : 2 * dice.between(3, head_dim / 2), .mode = mode};
  a.freq_base = dice.one_of({1e4F, 5e5F, 1e6F});
  a.freq_scale = dice.one_of({1.0F, 0.25F, 1 / 40.0F});
  a.attn_factor = dice.one_of({1.0F, 0.8F, 1.2F});
  const int pairs = a.n_dims / 2;
  if (mode == GGML_ROPE_TYPE_VISION) {
    a.n_dims = head_dim / 2;
    a.sections.fill(head_dim / 4);
    return a;
  }
  if (dice.coin()) {
    a.ext_factor = 1;
    a.n_ctx_orig = dice.one_of({2048, 8192, 32768});
    a.beta_fast = dice.one_of({32.0F, 16.0F});
    a.beta_slow = dice.one_of({1.0F, 2.0F});
  }
  a.freq_factors.resize(dice.coin() ? static_cast<std::size_t>(pairs) : 0);
  for (float& factor : a.freq_factors) factor = static_cast<float>(dice.between(8, 64)) / 8;
  const int side = dice.between(1, pairs / 3);
  const int extra = mode == GGML_ROPE_TYPE_MROPE ? dice.between(0, side - 1) : 0;
  a.sections = {pairs - 2 * side - extra, side, side, extra};
  return a;
}

// Contiguous, a part of a fused buffer, or head-major.
ggml_tensor* random_input(const Graph& graph, Dice& dice, int head_dim, std::uint32_t seed) {
  const ggml_type type = dice.one_of({GGML_TYPE_F32, GGML_TYPE_F32, GGML_TYPE_F16});
  const int count = dice.between(1, 5);
  const int tokens = dice.one_of({1, 2, 7, 19});
  const int batch = dice.between(1, 2);
  switch (dice.between(0, 2)) {
    case 0:
      return graph.random(type, {head_dim, count, tokens, batch}, seed);
    case 1: {
      ggml_tensor* all = graph.random(type, {head_dim, count + 2, tokens, batch}, seed);
      return ggml_view_4d(graph.context(), all, head_dim, count, tokens, batch, all->nb[1], all->nb[2], all->nb[3],
                          all->nb[1]);
    }
    default:
      return ggml_permute(graph.context(), graph.random(type, {head_dim, tokens, count, batch}, seed), 0, 2, 1, 3);
  }
}

void expect_agreement(int mode) {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Graph graph;
    const int head_dim = dice.one_of({8, 20, 64, 80, 128});
    const Arguments arguments = random_arguments(dice, mode, head_dim);
    ggml_tensor* x = random_input(graph, dice, head_dim, seed);
    const auto tokens = static_cast<std::size_t>(x->ne[2]);
    const int reach = dice.one_of({4, 500, 30000});
    std::vector<std::int32_t> list((mode & GGML_ROPE_TYPE_MROPE) == 0 ? tokens : 4 * tokens);
    for (std::int32_t& position : list) position = dice.between(-reach / 4, reach);
    // ggml gives the pairs that interleaving leaves over to the fourth list, and Transformers gives them to time.
    if (mode == GGML_ROPE_TYPE_IMROPE) std::copy_n(list.data(), tokens, list.data() + 3 * tokens);
    ggml_tensor* positions = graph.positions(list);
    const Exact theirs = graph.run(their_node(graph, x, positions, arguments));

    const Rope rope = rope_for(arguments);
    ggml::RopeOperator rotary(rope);
    const Result<ggml_tensor*> node = dice.coin() ? rotary.apply(graph.context(), x, positions)
                                                  : rotary.apply_in_place(graph.context(), x, positions);
    ASSERT_TRUE(succeeds(node));
    const Exact ours = graph.run(node.value(), dice.between(1, 3));
    ASSERT_TRUE(succeeds(rotary.take_status()));
    const double last_place = x->type == GGML_TYPE_F16 ? 0x1p-9 : 0;  // Of a value below 4.
    ASSERT_LE(max_error(ours, theirs), ggml_error(reach, rope.frequencies().magnitude) + last_place);
  }
}

TEST(Operator, AgreesWithGgmlOnInterleavedPairs) { expect_agreement(GGML_ROPE_TYPE_NORMAL); }
TEST(Operator, AgreesWithGgmlOnHalves) { expect_agreement(GGML_ROPE_TYPE_NEOX); }
TEST(Operator, AgreesWithGgmlOnMropeInBlocks) { expect_agreement(GGML_ROPE_TYPE_MROPE); }
TEST(Operator, AgreesWithGgmlOnInterleavedMrope) { expect_agreement(GGML_ROPE_TYPE_IMROPE); }
TEST(Operator, AgreesWithGgmlOnImagePatches) { expect_agreement(GGML_ROPE_TYPE_VISION); }

TEST(Operator, StaysExactWhereGgmlDrifts) {
  const Graph graph;
  const Arguments arguments{.n_dims = 128, .mode = GGML_ROPE_TYPE_NEOX};
  ggml_tensor* x = graph.random(GGML_TYPE_F32, {128, 1, 1, 1});
  ggml_tensor* position = graph.positions({2'000'000});
  const Exact exact = Reference{trained_frequencies(128, 10000)}.rotate(Graph::values(x), 2'000'000);
  ggml::RopeOperator rotary(rope_for(arguments));
  EXPECT_LE(max_error(graph.run(rotary.apply(graph.context(), x, position).value()), exact), 1e-6);
  EXPECT_GE(max_error(graph.run(their_node(graph, x, position, arguments)), exact), 1e-2);
}

TEST(Operator, RotatesBfloat16) {
  const Graph graph;
  ggml_tensor* x = graph.random(GGML_TYPE_BF16, {64, 1, 1, 1});
  const Exact exact = Reference{trained_frequencies(64, 10000)}.rotate(Graph::values(x), 257);
  ggml::RopeOperator rotary(Rope::create({.dim = 64}).value());
  EXPECT_LE(max_error(graph.run(rotary.apply(graph.context(), x, graph.positions({257})).value()), exact), 0x1p-8);
}

TEST(Operator, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Graph graph;
  ggml::RopeOperator rotary(Rope::create({.dim = 48}).value());
  ggml_tensor* x = graph.random(GGML_TYPE_F32, {64, 3, 3, 2});
  const auto result = [&](int threads) {
    return graph.run(rotary.apply(graph.context(), x, graph.positions({5, 70000, 9})).value(), threads);
  };
  for (const int threads : {2, 3, 4, 7}) EXPECT_EQ(result(threads), result(1)) << threads;
}

TEST(Operator, TakesOnePositionForAllAxesAndCopiesUnderNope) {
  const Graph graph;
  ggml_tensor* x = graph.random(GGML_TYPE_F32, {16, 2, 2, 1});
  ggml_tensor* text = graph.positions({3, 4});
  ggml::RopeOperator multimodal(Rope::create({.dim = 16, .axes = mrope_blocks({2, 3, 3}).value()}).value());
  const Exact plain = graph.run(their_node(graph, x, text, {.n_dims = 16, .mode = GGML_ROPE_TYPE_NEOX}));
  EXPECT_LE(max_error(graph.run(multimodal.apply(graph.context(), x, text).value()), plain), ggml_error(4, 1));

  ggml::RopeOperator nope(Rope::none());
  for (ggml_tensor* positions : {text, graph.positions({1, 2, 3, 4, 5, 6, 7, 8})}) {
    EXPECT_EQ(graph.run(nope.apply(graph.context(), x, positions).value(), 2), Graph::values(x));
  }
}

TEST(Operator, RefusesABadNode) {
  const Graph graph;
  ggml_context* context = graph.context();
  ggml::RopeOperator rotary(Rope::create({.dim = 32}).value());
  ggml_tensor* x = graph.random(GGML_TYPE_F32, {32, 32, 2, 1});
  ggml_tensor* two = graph.positions({0, 1});
  EXPECT_TRUE(refused(rotary.apply(context, nullptr, two), {"null"}));
  EXPECT_TRUE(refused(rotary.apply(context, ggml_new_tensor_3d(context, GGML_TYPE_Q8_0, 32, 1, 2), two), {"q8_0"}));
  EXPECT_TRUE(refused(rotary.apply(context, ggml_transpose(context, x), two), {"not contiguous"}));
  EXPECT_TRUE(refused(rotary.apply(context, graph.random(GGML_TYPE_F32, {16, 1, 2, 1}), two), {"dim 16", "32"}));
  EXPECT_TRUE(refused(rotary.apply(context, x, graph.random(GGML_TYPE_F32, {2, 1, 1, 1})), {"i32"}));
  EXPECT_TRUE(refused(rotary.apply_in_place(context, x, graph.positions({0, 1, 2})), {"2 tokens", "3 positions"}));
  EXPECT_TRUE(refused(rotary.apply(context, x, graph.positions({0, 1, 2, 3, 4, 5, 6, 7})), {"takes one a token"}));

  ggml::RopeOperator unpinned(Rope::create({.dim = 32, .scaling = DynamicNtk{2, 64}}).value());
  EXPECT_TRUE(refused(unpinned.apply(context, x, two), {"for_length"}));
}

TEST(Operator, ReportsABadPositionAndNoThreadWrites) {
  const Graph graph;
  ggml::RopeOperator rotary(Rope::create({.dim = 32, .scaling = DynamicNtk{2, 64}}).value().for_length(64).value());
  ggml_tensor* x = graph.random(GGML_TYPE_F32, {32, 2, 3, 1});
  const Exact before = Graph::values(x);
  EXPECT_EQ(graph.run(rotary.apply_in_place(graph.context(), x, graph.positions({1, 2, 64})).value(), 3), before);
  EXPECT_NE(graph.run(rotary.apply_in_place(graph.context(), x, graph.positions({1, 2, 63})).value(), 3), before);
  EXPECT_TRUE(refused(rotary.take_status(), {"position 64 of token 2"}));
  EXPECT_TRUE(succeeds(rotary.take_status()));
}

TEST(View, FollowsAPermutedBatch) {
  const Graph graph;
  ggml_tensor* x = ggml_permute(graph.context(), graph.random(GGML_TYPE_F32, {8, 5, 3, 2}), 0, 2, 1, 3);
  const Heads<const float> view = ggml::heads<const float>(x, 1);
  ASSERT_TRUE(succeeds(view.check()));
  EXPECT_EQ((std::array{view.tokens(), view.heads(), view.dim()}), (std::array<std::int64_t, 3>{5, 3, 8}));
  EXPECT_EQ(view.data()[4 * view.token_stride() + 2 * view.head_stride() + 7], ggml_get_f32_nd(x, 7, 2, 4, 1));
}

TEST(View, NamesWhatIsWrongWithTheTensor) {
  const Graph graph;
  ggml_tensor* x = graph.random(GGML_TYPE_F16, {8, 2, 3, 1});
  EXPECT_TRUE(succeeds(ggml::heads<Float16>(x).check()));
  EXPECT_TRUE(refused(ggml::heads<BFloat16>(x).check(), {"type"}));
  EXPECT_TRUE(refused(ggml::heads<float>(nullptr).check(), {"null"}));
  EXPECT_TRUE(refused(ggml::heads<Float16>(x, 1).check(), {"no such entry"}));
  EXPECT_TRUE(refused(ggml::heads<float>(graph.random(GGML_TYPE_F32, {8, 2, 3, 2})).check(), {"is a batch"}));
  EXPECT_TRUE(refused(ggml::heads<Float16>(ggml_transpose(graph.context(), x)).check(), {"not contiguous"}));
  EXPECT_TRUE(refused(ggml::heads<Float16>(ggml_view_2d(graph.context(), x, 8, 2, 17, 0)).check(), {"whole elements"}));
  ggml_set_no_alloc(graph.context(), true);
  EXPECT_TRUE(
      refused(ggml::heads<float>(ggml_new_tensor_1d(graph.context(), GGML_TYPE_F32, 8)).check(), {"allocated"}));
}

}  // namespace
}  // namespace posenc::testing
