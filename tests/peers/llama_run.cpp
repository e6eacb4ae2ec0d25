#include "llama_run.hpp"

#include <ggml-cpp.h>
#include <llama-cpp.h>

#include <cstdio>
#include <cstring>
#include <numeric>
#include <string>
#include <string_view>

#include "support/reference.hpp"

namespace posenc::testing {
namespace {

llama_model_params on_the_cpu() {
  llama_log_set(
      [](ggml_log_level level, const char* text, void* /*unused*/) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  llama_backend_init();
  static ggml_backend_dev_t no_device = nullptr;
  llama_model_params parameters = llama_model_default_params();
  parameters.devices = &no_device;
  return parameters;
}

// llama.cpp offers every tensor that the architecture can have. Those about positions are the test's to give.
void add_random_weight(ggml_tensor* tensor, void* list) {
  auto& tensors = *static_cast<std::vector<GgufTensor>*>(list);
  const std::string name = tensor->name;
  if (name.starts_with("rope_") || name.starts_with("position_") || name.ends_with("scale")) return;
  if (name.ends_with("scales") || name.starts_with("cls.")) return;
  for (const GgufTensor& known : tensors) {
    if (known.name == name) return;
  }
  std::vector<float> values = random_floats(ggml_nelements(tensor), static_cast<std::uint32_t>(tensors.size()));
  for (float& value : values) value = name.find("norm") == std::string::npos ? value / 8 : 1 + value / 8;
  tensors.push_back({name, values, {tensor->ne, tensor->ne + GGML_MAX_DIMS}});
}

std::vector<float> packed(const ggml_tensor& tensor) {
  std::vector<float> values;
  for (std::size_t outer = 0; outer < static_cast<std::size_t>(tensor.ne[2]); ++outer) {
    for (std::size_t inner = 0; inner < static_cast<std::size_t>(tensor.ne[1]); ++inner) {
      const auto* row = reinterpret_cast<const float*>(static_cast<const char*>(tensor.data) + outer * tensor.nb[2] +
                                                       inner * tensor.nb[1]);
      values.insert(values.end(), row, row + tensor.ne[0]);
    }
  }
  return values;
}

// Called before and after each node. A node may overwrite its operand, so that is copied before.
bool observe(ggml_tensor* node, bool before, void* list) {
  auto& layers = *static_cast<std::vector<SeenLayer>*>(list);
  SeenLayer& layer = layers.back();
  if (before && std::string_view(node->name).starts_with("Qcur_attn_temp_scaled") && node->op == GGML_OP_MUL) {
    layer.query_temperatures = packed(*node->src[1]);
  }
  // The softmax that picks experts has no mask.
  const bool is_attention = node->op == GGML_OP_SOFT_MAX && node->src[1] != nullptr;
  if (node->op != GGML_OP_ROPE && !is_attention) return true;

  if (before && !is_attention) layer.rotations.emplace_back();
  SeenNode& seen = is_attention ? layer.softmax : layer.rotations.back();
  if (before) {
    seen = {.size = {node->ne[0], node->ne[1], node->ne[2]},
            .input = packed(*node->src[0]),
            .view_offset = static_cast<std::int64_t>(node->src[0]->view_offs / sizeof(float))};
    return true;
  }
  seen.output = packed(*node);
  if (is_attention) {
    std::memcpy(&layer.softmax_scale, node->op_params, sizeof(float));
    layers.emplace_back();
  }
  return true;
}

}  // namespace

std::filesystem::path write_runnable(TinyGguf model) {
  model.keys.insert({{"/tokenizer.ggml.model", "no_vocab"},
                     {"vocab_size", 8},
                     {"feed_forward_length", 16},
                     {"attention.layer_norm_epsilon", 1e-5},
                     {"attention.layer_norm_rms_epsilon", 1e-5}});
  const TinyGguf only_keys{model.architecture, model.keys};
  const gguf_context_ptr header(gguf_init_from_file(only_keys.write().c_str(), {true, nullptr}));
  const llama_model_ptr outline(
      llama_model_init_from_user(header.get(), add_random_weight, &model.tensors, on_the_cpu()));
  return model.write();
}

std::vector<SeenLayer> run_in_llama(const std::filesystem::path& file, const LlamaRun& run) {
  const llama_model_ptr model(llama_model_load_from_file(file.c_str(), on_the_cpu()));
  if (!model) return {};
  std::vector<SeenLayer> layers(1);
  llama_context_params parameters = llama_context_default_params();
  parameters.n_ctx = run.context_size;
  parameters.n_batch = parameters.n_ubatch = 32;
  parameters.n_threads = parameters.n_threads_batch = 1;
  parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;  // It would hide the softmax.
  parameters.cb_eval = observe;
  parameters.cb_eval_user_data = &layers;
  const llama_context_ptr context(llama_init_from_model(model.get(), parameters));
  if (!context) return {};

  // Only a batch of embeddings may have several coordinates a token, and GLM-4 takes one only if it has M-RoPE.
  const llama_rope_type type = llama_model_rope_type(model.get());
  const bool has_axes = type == LLAMA_ROPE_TYPE_MROPE || type == LLAMA_ROPE_TYPE_IMROPE;
  const auto tokens = static_cast<std::int32_t>(run.positions[0].size());
  std::vector<float> embeddings = random_floats(std::int64_t{tokens} * llama_model_n_embd_inp(model.get()), 7);
  std::vector<llama_pos> positions;
  for (const std::vector<std::int32_t>& list : run.positions)
    positions.insert(positions.end(), list.begin(), list.end());
  std::vector<llama_token> ids(run.positions[0].size());
  std::iota(ids.begin(), ids.end(), 1);
  llama_batch batch{tokens, ids.data(), nullptr, positions.data(), nullptr, nullptr, nullptr};
  if (has_axes) batch = {tokens, nullptr, embeddings.data(), positions.data(), nullptr, nullptr, nullptr};
  if (llama_decode(context.get(), batch) != 0) return {};
  layers.pop_back();
  return layers;
}

}  // namespace posenc::testing
