// Reads a GGUF model: finds its architecture, then its layers and what is added to them. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/adapters/read_options.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/finish.hpp"
#include "posenc/models/gguf/added.hpp"
#include "posenc/models/gguf/architectures.hpp"
#include "posenc/models/gguf/attention.hpp"
#include "posenc/models/gguf/file.hpp"
#include "posenc/models/gguf/layer_plan.hpp"
#include "posenc/models/gguf/layers.hpp"
#include "posenc/models/gguf/model.hpp"
#include "posenc/models/gguf/unread_keys.hpp"

namespace posenc::detail::gguf {

// Why a file of an architecture that is not in the table is not read. The keys are those under that architecture.
inline std::string why_unknown(const File& file, std::string_view name) {
  if (const auto* refusal = find_row<Refusal>(table::refusals, name)) return std::string(refusal->reason);
  if (!file.has("block_count") || !file.has("context_length")) {
    return "posenc does not know it, and without block_count and context_length the file is no language model";
  }
  return "posenc does not know it, and GGUF does not store the pairing. If its code shows that all layers rotate "
         "alike, by the file's keys alone, read it as the family (--as) llama for interleaved pairs or qwen2 for "
         "halves";
}

// GGUF spells many a model_type without its underscores.
inline std::string why_unknown_family(std::string_view name) {
  std::string joined(name);
  std::erase_if(joined, [](char letter) { return letter == '_' || letter == '-'; });
  const std::string message =
      "the given family is " + in_quotes(name) + "; it must be a GGUF architecture that posenc reads, such as ";
  if (const Family* family = find_family(name); family != nullptr && !family->gguf.empty())
    return message + std::string(family->gguf);
  return message + (find_architecture(joined) ? joined : "llama or qwen2");
}

inline void read_sizes(Model& model) {
  // The blocks that predict further tokens come last. A model that only drafts has no others.
  const std::int64_t blocks = model.required("block_count", most_layers);
  const std::int64_t predicting = model.file.integer("nextn_predict_layers", 0, blocks).value_or(0);
  model.layers = predicting < blocks ? blocks - predicting : blocks;
  model.positions.configured_length = model.required("context_length", max_length);
  const std::int64_t trained = model.file.integer(key::trained_length, 0, max_length).value_or(0);
  model.positions.trained_length = trained > 0 ? trained : model.positions.configured_length;
}

inline void read_prompt_rule(Model& model) {
  constexpr std::string_view order_key = "rope.section_order";
  const auto has_axes = [](const LayerPositions& layer) { return layer.rope.axes().count > 1; };
  if (std::ranges::none_of(model.positions.layers, has_axes)) return;
  // MiniCPM-V 4.7 gives the first section a coordinate of its own. Text has the same in all.
  if (model.file.text(order_key).value_or("tyxz") != "tyxz") {
    return model.doubt(order_key, "the layers are right for text alone, since posenc does not know that order of axes");
  }
  // GGUF has no key for the positions that a second of video takes.
  const PromptRule rule = find_family(model.architecture.multimodal)->prompt;
  model.positions.prompt_rule = counts_seconds(rule.style) ? PromptRule{PromptStyle::images_only} : rule;
}

inline Result<ModelPositions> read_model(File& file, const ReadOptions& request, ScalingParser parser) {
  constexpr std::string_view key = "general.architecture";
  if (const std::string type = file.text("general.type").value_or(""); type == "adapter" || type == "imatrix") {
    file.fail("general.type", "such a file has no position settings, so give the model that it belongs to");
  }
  const std::string stated = file.text(key).value_or("");
  if (stated.empty()) file.fail(key, "the model cannot be read without it");
  if (file.failed()) return Error{file.error()};
  const std::string described = file.described(key);
  file.enter(stated);
  const std::string name = request.family.empty() ? stated : request.family;
  const std::optional<Architecture> architecture = find_architecture(name);
  if (!architecture) {
    return Error{request.family.empty() ? described + "; " + why_unknown(file, name) : why_unknown_family(name)};
  }

  Model model{file, *architecture, {.family = name}, request.ignored_keys};
  read_sizes(model);
  if (architecture->rules.prepare != nullptr) architecture->rules.prepare(model);
  LayerBuilder(model, {request.scaling, parser}).build(plan_layers(model));
  model.positions.permuted_weights =
      model.architecture.weights.are_permuted && model.architecture.encoding == Encoding::rotary;
  read_added_positions(model);
  read_prompt_rule(model);
  if (file.failed()) return Error{file.error()};
  if (const std::string unread = find_unread_keys(model); !unread.empty()) return Error{unread};
  const Family* family = find_family(name, &Family::gguf);
  read_attention(model, name == stated ? family : nullptr);
  return finish(std::move(model.positions), family, request.strict);
}

inline Result<ModelPositions> read_path(const std::filesystem::path& path, const ReadOptions& request,
                                        ScalingParser parser) {
  Result<File> file = File::open(path);
  Result<ModelPositions> positions = file.ok() ? read_model(file.value(), request, parser) : Error{file.message()};
  if (!positions.ok()) return Error{path.string() + ": " + positions.message()};
  return positions;
}

}  // namespace posenc::detail::gguf

namespace posenc::gguf {

POSENC_READER Result<ModelPositions> read_file(const std::filesystem::path& path, const ReadOptions& options) {
  if (!options.scaling.empty()) return Error{"gguf::read_file takes no scaling, which is JSON; use posenc::read"};
  return detail::gguf::read_path(path, options, nullptr);
}

}  // namespace posenc::gguf
