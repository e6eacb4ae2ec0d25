// Finds and changes the rotary settings of a parsed config.json. Not public.
#pragma once

#include "posenc/models/config/reader.hpp"
#include "posenc/models/extend/policy_block.hpp"

namespace posenc::detail::extension {

// The keys of a block that make up its scaling. The base, the rotated share and the axes are not among them.
inline bool is_scaling_key(std::string_view key) {
  return is_listed(key,
                   "factor original_max_position_embeddings attention_factor attn_factor beta_fast beta_slow mscale "
                   "mscale_all_dim truncate low_freq_factor high_freq_factor short_factor long_factor short_mscale "
                   "long_mscale alpha apply_yarn_scaling max_trained_positions extrapolation_factor finetuned");
}

inline bool has(const Json& object, std::string_view key) {
  return object.contains(std::string(key)) && !object[std::string(key)].is_null();
}

class ConfigEditor {
 public:
  // `root` must have been read as `family` without an error, and must outlive the editor.
  static Result<ConfigEditor> open(Json& root, const std::string& family) {
    Findings findings;
    std::optional<TextModel> model = ModelSearch({&root, "", findings}, family, findings).find();
    if (!model) return Error{findings.error};
    if (const Rules rules = find_rules(model->family.name); rules.configure != nullptr) rules.configure(*model);
    if (model->family.encoding != Encoding::rotary) return Error{"the code of " + model->name() + " takes no scaling"};
    ConfigEditor editor(root, model->family);
    for (const Setting& object : model->config.objects) {
      std::string path = object.path();
      std::ranges::replace(path, '.', '/');
      const Json::json_pointer place(path.empty() || path.find('~') != std::string::npos ? "" : "/" + path);
      if (!root.contains(place)) return Error{"it does not hold the text model's settings: " + object.path()};
      editor.scope_.push_back(&root[place]);
    }
    return editor;
  }

  [[nodiscard]] bool has_own_code() const {
    return has(*root_, "auto_map") || find_row<Family>(table::own_code_families, family_.name) != nullptr;
  }
  // Whether the file is of one of these types, and has the text model's settings at its top.
  [[nodiscard]] bool is_flat(std::string_view types) const {
    const Json type = root_->value("model_type", Json());
    return scope_.front() == root_ && type.is_string() && is_listed(type.get<std::string>(), types);
  }
  [[nodiscard]] bool holds(std::string_view key) const { return has(holder(key), key); }

  void set(std::string_view key, const Json& value) {
    const std::string name(key);
    Json& object = holder(key);
    // Some multimodal files repeat the text model's settings at the top, and some engines read those.
    if (root_->contains(name) && object.contains(name) && (*root_)[name] == object[name]) (*root_)[name] = value;
    object[name] = value;
  }

  void set_window(std::int64_t length) {
    constexpr std::string_view usual = "max_position_embeddings";
    const Keys& keys = family_.keys;
    bool is_set = false;
    for (const std::string_view key : {usual, keys.length, keys.fallback_length}) {
      if (key.empty() || !holds(key)) continue;
      set(key, length);
      is_set = true;
    }
    if (!is_set) set(keys.length.empty() ? usual : keys.length, length);
  }

  // The scaling keys of the first block that a new scaling would replace.
  [[nodiscard]] Json scaling() const {
    Json blocks = whole_block();
    const std::vector<Json*> scaled = scaled_blocks(blocks);
    Json found = scaled.empty() ? Json::object() : *scaled.front();
    std::erase_if(found.get_ref<Json::object_t&>(), [](const auto& member) { return !is_scaling_key(member.first); });
    return found;
  }

  // Where each type of layer has a block, Transformers does not look beside them for the trained window.
  [[nodiscard]] bool has_blocks_by_type() const { return family_.blocks != Blocks::one || is_by_type(whole_block()); }

  // `scaling` has a rope_type. The window is that of the result.
  void set_scaling(Json scaling, std::int64_t window) {
    Json blocks = whole_block();
    const bool is_plain = scaling["rope_type"] == "default";
    const bool base_is_outside = block_key() == "rope_scaling" && !has(blocks, "rope_theta") && !is_by_type(blocks);
    if (has(scaling, "rope_theta") && !family_.keys.base.empty()) {
      if (base_is_outside || holds(family_.keys.base)) set(family_.keys.base, scaling["rope_theta"]);
      if (base_is_outside) scaling.erase("rope_theta");
    }
    if (is_plain && blocks.empty() && scaling.size() == 1) return;
    for (Json* block : scaled_blocks(blocks)) replace_scaling(*block, scaling, window);
    // A second block that says the same would come to conflict with the first.
    const std::string key = block_key();
    if (is_filled("rope_parameters") && holder("rope_parameters")["rope_parameters"] == whole_block()) {
      set("rope_parameters", blocks);
    }
    set(key, blocks);
  }

 private:
  ConfigEditor(Json& root, const Family& family) : root_(&root), family_(family) {}

  static bool is_by_type(const Json& block) {
    Findings ignored;
    return detail::is_by_type({&block, "", ignored});
  }

  // The object that has the key, or else the one that should get it.
  [[nodiscard]] Json& holder(std::string_view key) const {
    const auto found = std::ranges::find_if(scope_, [key](const Json* object) { return has(*object, key); });
    return found != scope_.end() ? **found : *scope_.front();
  }

  [[nodiscard]] bool is_filled(const std::string& key) const { return holds(key) && !holder(key)[key].empty(); }

  // Transformers 4 knows only rope_scaling. Version 5 reads both, but for Cohere 2 MoE.
  [[nodiscard]] std::string block_key() const {
    if (is_filled("rope_scaling")) return "rope_scaling";
    const bool needs_parameters = !family_.default_block.empty() || family_.name == "cohere2_moe";
    return is_filled("rope_parameters") || needs_parameters ? "rope_parameters" : "rope_scaling";
  }

  [[nodiscard]] Json whole_block() const {
    const std::string key = block_key();
    if (is_filled(key)) return holder(key)[key];
    if (family_.default_block.empty()) return Json::object();
    // Once a file has a block, Transformers no longer fills in the family's axes or its rotated share.
    Json blocks = Json::parse(family_.default_block, nullptr, false);
    if (family_.axes.order != AxisOrder::none) blocks.emplace("mrope_section", family_.axes.sections);
    if (is_by_type(blocks) && family_.share > 0 && family_.share < 1) {
      for (Json& block : blocks) block.emplace("partial_rotary_factor", family_.share);
    }
    return blocks;
  }

  // Sliding layers do not see further in a longer sequence. DeepSeek V4 calls their block "main".
  [[nodiscard]] std::vector<Json*> scaled_blocks(Json& blocks) const {
    if (!is_by_type(blocks)) return {&blocks};
    std::vector<Json*> scaled;
    for (auto member = blocks.begin(); member != blocks.end(); ++member) {
      const bool slides = contains(member.key(), "sliding") || member.key() == "main";
      if (member->is_object() && (!slides || family_.blocks == Blocks::scaled_both)) scaled.push_back(&*member);
    }
    return scaled;
  }

  void replace_scaling(Json& block, const Json& scaling, std::int64_t window) const {
    const bool has_temperature = has(block, "llama_4_scaling_beta");  // It counts in trained windows.
    std::erase_if(block.get_ref<Json::object_t&>(), [has_temperature](const auto& member) {
      return is_scaling_key(member.first) && !(has_temperature && member.first == trained_key);
    });
    const bool keeps_mrope = scaling["rope_type"] == "default" && has(block, "type") && block["type"] == "mrope";
    block.update(scaling);
    // A model's own code mostly knows only the older key.
    if (!keeps_mrope && (block.contains("type") || has_own_code())) block["type"] = scaling["rope_type"];
    if (has(block, "max_position_embeddings")) block["max_position_embeddings"] = window;
  }

  Json* root_;
  Family family_;
  std::vector<Json*> scope_;  // The text model's objects, in the order in which they are searched.
};

}  // namespace posenc::detail::extension
