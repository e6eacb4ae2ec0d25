// Finds the parts of a model that have positions of their own, beside its text model. Not public.
#pragma once

#include "posenc/adapters/read_options.hpp"
#include "posenc/models/config/reader.hpp"

namespace posenc::detail {

// Empty unless `key` is a T5Gemma's encoder.
inline std::string encoder_family(const ModelPositions& model, std::string_view key) {
  if (key != "encoder" || !is_one_of(model.family, {"t5_gemma_module", "t5gemma2_decoder"})) return {};
  return model.family == "t5gemma2_decoder" ? "t5gemma2_encoder" : model.family;
}

// Without what each release of Transformers adds or renames, such as the dtype.
inline std::string position_settings(Json part) {
  constexpr std::string_view words = "rope rotary pos head size dim model layer window length config";
  std::erase_if(part.get_ref<Json::object_t&>(), [&](const auto& member) { return !mentions(member.first, words); });
  return part.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// `model` was read from `config`. Only the first `reads_left` stacks are read, so that no file takes long.
// NOLINTNEXTLINE(misc-no-recursion): `reads_left` bounds it.
inline void find_other_stacks(const Json& config, const ReadOptions& options, ModelPositions& model, int& reads_left) {
  Findings findings;
  const Setting root(&config, "", findings);
  const auto text = ModelSearch(root, options.family, findings).find();
  const std::string text_path = text ? text->config.objects.front().path() + "." : "";
  const auto is_ignored = [&](const std::string& key) { return std::ranges::count(options.ignored_keys, key) > 0; };
  const bool lacks_encoder = text_path == "decoder." && !config.contains("encoder") && !is_ignored("encoder");
  if (lacks_encoder && model.family.starts_with("t5")) model.other_stacks.push_back({"encoder", {}, {}, true});
  std::vector<std::pair<const Json*, Setting>> holders{{&config, root}};
  for (std::size_t next = 0; next < holders.size(); ++next) {
    const auto [holder, place] = holders[next];
    for (const auto& [name, part] : *holder->get_ptr<const Json::object_t*>()) {
      const bool is_covered = name == "vision_config" && model.vision && model.vision->unsupported.empty();
      if (!part.is_object() || is_covered || mentions(name, "rope attn per_layer quant")) continue;
      const std::string key = place.peek(name).path();
      if (is_ignored(name) || is_ignored(key)) continue;
      const std::string family = encoder_family(model, key);
      const bool is_rotary = !family.empty() || mentions(name, "talker depth_decoder codec 2wav");
      const bool is_stack = is_rotary || has_any(place.peek(name), {"hidden_size", "num_attention_heads", "d_model"}) ||
                            mentions(name, "coder vision audio dual_chunk");
      if (!is_stack || text_path.starts_with(key + ".")) {
        if (key.size() < 100) holders.emplace_back(&part, place.peek(name));
        continue;
      }
      OtherStack& stack = model.other_stacks.emplace_back(OtherStack{key, position_settings(part)});
      stack.rotates = is_rotary || mentions(stack.settings, "rope rotary");
      Findings own{.ignored_keys = options.ignored_keys};
      auto read = reads_left-- > 0 ? read_config({&part, key, own}, family, {nullptr, "", own}, own) : Error{};
      if (read.ok()) read = finish(std::move(read).value(), nullptr, false);
      if (read.ok()) {
        find_other_stacks(part, {.family = family, .ignored_keys = options.ignored_keys}, read.value(), reads_left);
        stack.rotates = std::ranges::any_of(read.value().layers, [](const auto& layer) { return layer.base > 0; });
        stack.positions = std::make_shared<const ModelPositions>(std::move(read).value());
      }
      stack.rotates = stack.rotates && !mentions(name, "vision visual video");
    }
  }
}

}  // namespace posenc::detail
