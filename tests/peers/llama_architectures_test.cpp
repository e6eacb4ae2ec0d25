// Which layers rotate and how, in the architectures that llama_test.cpp leaves out, against libllama.
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "llama_cases.hpp"

namespace posenc::testing {
namespace {

// Keys that some architecture needs in order to run. Each ignores those that it does not know.
// clang-format off
const GgufKeys any_model{
    {"block_count", 8}, {"rope.freq_base", 5e4}, {"logit_scale", 1.0}, {"use_parallel_residual", true},
    {"attention.clamp_kqv", 8.0}, {"residual_scale", 1.0}, {"embedding_scale", 1.0}, {"attention.scale", 0.25},
    {"attention.key_length", 32}, {"attention.value_length", 32}, {"attention.group_norm_epsilon", 1e-5},
    {"/xielu.alpha_n", 1.0}, {"/xielu.alpha_p", 1.0}, {"/xielu.beta", 0.5}, {"/xielu.eps", 1e-6},
    {"/tokenizer.ggml.token_type_count", 1}};
const GgufKeys any_experts = experts + GgufKeys{
    {"expert_shared_count", 1}, {"expert_shared_feed_forward_length", 16}, {"leading_dense_block_count", 1},
    {"expert_gating_func", 1}, {"expert_weights_scale", 1.0}, {"interleave_moe_layer_step", 1},
    {"expert_group_scale", 1.0}, {"experts_per_group", 1}, {"expert_chunk_feed_forward_length", 16}};
const GgufKeys window{{"attention.sliding_window", 128}};
const GgufKeys listed = window + GgufKeys{
    {"attention.sliding_window_pattern", std::vector{1, 1, 0, 1, 0, 1, 1, 0}},
    {"attention.key_length_swa", 32}, {"attention.value_length_swa", 32}};
const GgufKeys hybrid{{"attention.head_count_kv", std::vector{0, 4, 0, 0, 4, 0, 4, 4}}};
const GgufKeys recurrent{
    {"ssm.conv_kernel", 4}, {"ssm.inner_size", 256}, {"ssm.state_size", 32}, {"ssm.time_step_rank", 8},
    {"ssm.group_count", 2}, {"shortconv.l_cache", 3}};
const GgufKeys block_axes{{"rope.dimension_sections", std::vector{4, 6, 6, 0}}};
const GgufKeys indexer{
    {"attention.indexer.key_length", 32}, {"attention.indexer.head_count", 2}, {"attention.indexer.top_k", 8}};
// clang-format on

// llama.cpp takes no scaling in some layers of these, and in two no other base.
const GgufKeys unscaled{{"rope.scaling.factor", 1.0}};
const GgufKeys usual_base{{"rope.freq_base", 1e4}};

struct Group {
  GgufKeys keys;
  std::string architectures;
  std::vector<GgufTensor> tensors{};
};

// Each is scaled, to show which layers take that.
std::vector<Case> other_architectures() {
  GgufTensor still_pairs{"rope_freqs.weight", std::vector<float>(16, 1e30F)};
  std::fill_n(still_pairs.values.begin(), 4, 1);
  const GgufTensor learned{"position_embd.weight", std::vector<float>(std::size_t{128} * 128), {128, 128}};
  const std::vector<Group> groups{
      {{},
       "apertus arcee bitnet chatglm codeshell deci dream ernie4_5 eurobert exaone exaone4 falcon glm4 granite "
       "hunyuan-dense internlm2 jais jais2 jina-bert-v2 jina-bert-v3 llada llama-embed maincoder minicpm nemotron "
       "neo-bert nomic-bert olmo olmo2 openelm orion pangu-embedded plamo qwen refact seed_oss stablelm starcoder2 "
       "xverse"},
      {any_experts,
       "arctic bailingmoe bailingmoe2 dbrx deepseek dots1 ernie4_5-moe glm4moe granitemoe grok grovemoe hunyuan-moe "
       "llada-moe llama4 minimax-m2 olmoe phimoe rnd1 smallthinker"},
      {window, "gemma-embedding gemma3n olmo2 plamo3"},
      {window + unscaled, "modern-bert"},
      {unscaled + usual_base, "cogvlm"},
      {any_experts + unscaled + usual_base, "deepseek2-ocr"},
      {any_experts + window, "afmoe exaone-moe smallthinker"},
      {any_experts + listed, "mimo2 step35"},
      {listed + GgufKeys{{"embedding_length_per_layer_input", 0}}, "gemma4", {still_pairs}},
      {block_axes, "glm4 paddleocr"},
      {any_experts + block_axes, "glm4moe"},
      {recurrent, "falcon-h1"},
      {recurrent + hybrid, "granitehybrid jamba lfm2"},
      {recurrent + hybrid + GgufKeys{{"ssm.group_count", 0}}, "plamo2"},
      {recurrent + hybrid + any_experts, "lfm2moe"},
      {recurrent + interleaved_axes, "qwen35"},
      {recurrent + any_experts + interleaved_axes, "qwen35moe"},
      {recurrent + any_experts, "qwen3next"},
      {any_experts + latent, "mistral4"},
      {any_experts + absorbed + indexer, "glm-dsa"},
      {latent + GgufKeys{{"expert_count", Absent{}}, {"expert_used_count", Absent{}}}, "minicpm3 plm"},
      {{{"block_count", 32}}, "baichuan"},
      {{{"block_count", 40}}, "baichuan"},
      {{{"vocab_size", 8200}}, "chameleon"},
      {{{"context_length", 128}}, "bert gpt2 starcoder", {learned}},
  };
  std::vector<Case> cases;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const Group& group = groups[index];
    std::istringstream names(group.architectures);
    for (std::string name; names >> name;) {
      cases.push_back({name + "_" + std::to_string(index), {name, any_model + linear + group.keys, group.tensors}});
      std::ranges::replace(cases.back().name, '-', '_');
    }
  }
  return cases;
}

class Architecture : public ::testing::TestWithParam<Case> {};

TEST_P(Architecture, RotatesAsInLlamaCpp) {
  const std::filesystem::path file = write_runnable(GetParam().model);
  Result<ModelPositions> model = read_gguf_file(file);
  ASSERT_TRUE(succeeds(model));
  std::vector<LayerPositions>& layers = model.value().layers;
  std::erase_if(layers, [](const LayerPositions& layer) { return layer.type == "linear_attention"; });
  const LlamaRun run = run_from(100);
  const std::vector<SeenLayer> seen = run_in_llama(file, run);
  ASSERT_EQ(seen.size(), layers.size());
  for (std::size_t layer = 0; layer < seen.size(); ++layer) {
    ASSERT_EQ(seen[layer].rotations.empty(), layers[layer].rope.dim() == 0) << "layer " << layer;
    EXPECT_LE(disagreement(layers[layer], seen[layer], run, run.context_size), 1) << "layer " << layer;
  }
}

INSTANTIATE_TEST_SUITE_P(Gguf, Architecture, ::testing::ValuesIn(other_architectures()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace posenc::testing
