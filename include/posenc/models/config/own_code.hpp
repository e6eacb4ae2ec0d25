// What a config.json says of the code that runs its model: architectures and auto_map. Not public.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/config/setting.hpp"
#include "posenc/models/config/wrapper_table.hpp"
#include "posenc/models/families/own_code_families.hpp"

namespace posenc::detail {

struct NamesOfType {
  std::string_view name{};  // model_type
  std::string_view names{};
};

namespace table {

// clang-format off
// vLLM picks these models by their class, and some of their files have no model_type, or a wrong one.
inline constexpr NamesOfType classes[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"alice_ai", "AliceAIForCausalLM"},
  {"domyn_edge", "DomynEdgeForCausalLM"},
  {"grok-1", "Grok1ForCausalLM Grok1ModelForCausalLM"},
  {"k2_horizon", "K2HorizonForCausalLM"},
  {"kolibri1", "Kolibri1ForCausalLM"},
  {"llava_llama", "LlavaLlamaForCausalLM"},
  {"llava_mistral", "LlavaMistralForCausalLM"},
  {"llava_qwen2", "LlavaQwenForCausalLM"},
  {"longcat_flash", "LongcatFlashForCausalLM LongcatFlashNgramForCausalLM"},
  {"minicpm", "MiniCPMForCausalLM"},
  {"minicpm3", "MiniCPM3ForCausalLM"},
  {"PanguProMoEV2", "PanguProMoEV2ForCausalLM"},
  {"param2moe", "Param2MoEForCausalLM"},
  {"qwen", "QWenLMHeadModel"},
};

// The modules that model types of Transformers were first published with, or whose rules posenc has as well.
inline constexpr NamesOfType modules[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"bert", "bert_layers"},
  {"dbrx", "modeling_dbrx"},
  {"deepseek_v2", "modeling_deepseek"},
  {"deepseek_v3", "modeling_deepseek"},
  {"deepseek_v32", "modeling_deepseek"},
  {"ernie4_5_moe", "modeling_ernie4_5_moe"},
  {"falcon", "modeling_falcon"},
  {"hunyuan_v1_dense", "modeling_hunyuan"},
  {"hunyuan_v1_moe", "hunyuan modeling_hunyuan"},
  {"kimi_k25", "modeling_kimi_k25"},
  {"kimi_linear", "modeling_kimi"},
  {"longcat_flash", "modeling_longcat_flash modeling_longcat_ngram"},
  {"mimo_v2_flash", "modeling_mimo_v2_flash"},
  {"minicpm3", "modeling_minicpm"},
  {"minimax_m2", "modeling_minimax_m2"},
  {"mpt", "modeling_mpt"},
  {"nemotron_h", "modeling_nemotron_h"},
  {"nomic_bert", "modeling_hf_nomic_bert"},
  {"phi", "modeling_phi"},
  {"phi3", "modeling_phi3"},
  {"phimoe", "modeling_phimoe"},
  {"step3p5", "modeling_step3p5"},
  {"xlm-roberta", "modeling_lora"},
};
// clang-format on

}  // namespace table

inline std::string first_class(const Setting& config) {
  const Setting classes = config.peek("architectures");
  if (!classes.is_list() || !classes.is_filled()) return {};
  return classes.first().text_or_empty();
}

// Empty if the class is not known.
inline std::string type_of_class(const Setting& config) {
  const auto* row = find_listing_row<NamesOfType>(table::classes, first_class(config));
  return row != nullptr ? std::string(row->name) : std::string();
}

// The entries of auto_map that name a model's code, and not that of its config or tokenizer.
inline std::vector<Setting> model_code(const Setting& root) {
  std::vector<Setting> entries;
  const Setting map = root.peek("auto_map");
  if (!map.is_object()) return entries;
  for (const std::string_view key : map.keys()) {
    if (key.starts_with("AutoModel")) entries.push_back(map.peek(key));
  }
  return entries;
}

// An entry is "owner/repository--module.Class", and the repository may be left out.
inline std::string module_of(const Setting& entry) {
  std::string name = entry.text_or_empty();
  name = name.substr(0, name.rfind('.'));
  const std::size_t dashes = name.rfind("--");
  return dashes == std::string::npos ? name : name.substr(dashes + 2);
}

// A model type of Transformers beside other code means a changed model, unless posenc knows that code. A model type
// that Transformers lacks is itself the name of its code.
inline void doubt_unknown_code(const Setting& root, std::string_view type) {
  if (find_row<Family>(table::own_code_families, type) != nullptr) return;
  if (find_listing_row<Wrapper>(table::own_code_wrappers, type) != nullptr) return;
  if (root.peek("auto_map").was_read()) return;
  const auto* known = find_row<NamesOfType>(table::modules, type);
  for (const Setting& entry : model_code(root)) {
    if (known != nullptr && is_listed(module_of(entry), known->names)) continue;
    return entry.doubt("posenc does not know that code, which may encode positions in its own way");
  }
}

}  // namespace posenc::detail
