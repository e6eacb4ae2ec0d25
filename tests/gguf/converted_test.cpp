// Both readers on one model: its config.json, and the keys that llama.cpp's converter writes for that.
// tools/peers/gguf_converter.py records them, and tests/config holds the first reader to Transformers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gguf/common.hpp"
#include "posenc/adapters/hugging_face.hpp"

namespace posenc::testing {
namespace {

using Json = nlohmann::json;

TinyGguf converted_file(const Json& record) {
  TinyGguf tiny{record["architecture"], {{"context_length", Absent{}}, {"attention.head_count", Absent{}}}};
  for (const auto& [key, value] : record["keys"].items()) {
    if (value.is_boolean()) tiny.keys[key] = value.get<bool>();
    if (value.is_number()) tiny.keys[key] = value.is_number_float() ? GgufValue(value.get<double>()) : value.get<int>();
    if (value.is_string()) tiny.keys[key] = value.get<std::string>();
    if (value.is_array()) tiny.keys[key] = value.get<std::vector<int>>();
  }
  for (const auto& [name, values] : record["tensors"].items()) tiny.tensors.push_back({name, values});
  return tiny;
}

bool is_close(double one, double other) { return std::abs(one - other) <= 1e-6 * std::abs(other); }

// What differs first; empty if nothing does.
std::string rope_difference(const Rope& from_gguf, const Rope& from_config, bool reordered, std::int64_t length) {
  if (from_gguf.dim() != from_config.dim()) return "width";
  if (from_gguf.dim() == 0) return "";
  if ((from_gguf.layout().pairing != from_config.layout().pairing) != reordered) return "pairing";
  if (from_gguf.layout().placement != from_config.layout().placement) return "placement";
  if (from_gguf.axes().axis_of_pair != from_config.axes().axis_of_pair) return "axes";
  for (const std::int64_t pinned : {std::int64_t{1}, length}) {
    const Frequencies one = from_gguf.for_length(pinned).value().frequencies();
    const Frequencies other = from_config.for_length(pinned).value().frequencies();
    if (!std::ranges::equal(one.values, other.values, is_close)) return "frequencies";
    if (!is_close(one.magnitude, other.magnitude)) return "magnitude";
  }
  return "";
}

std::string layer_difference(const LayerPositions& one, const LayerPositions& other, bool reordered,
                             std::int64_t length) {
  if (std::string cause = rope_difference(one.rope, other.rope, reordered, length); !cause.empty()) return cause;
  if (one.rope.dim() > 0 && one.head_dim != other.head_dim) return "head";
  if (!is_close(one.softmax_scale_factor, other.softmax_scale_factor)) return "softmax";
  const QueryTemperatureOptions a = one.query_temperature.options();
  const QueryTemperatureOptions b = other.query_temperature.options();
  if (!is_close(a.beta, b.beta) ||
      (a.beta != 0 && std::tie(a.trained_length, a.offset) != std::tie(b.trained_length, b.offset))) {
    return "temperature";
  }
  if (one.angles_group != other.angles_group) return "group";
  if (one.indexer.has_value() != other.indexer.has_value()) return "indexer";
  if (one.indexer && other.indexer &&
      (one.indexer->head_dim != other.indexer->head_dim ||
       !rope_difference(one.indexer->rope, other.indexer->rope, reordered, length).empty())) {
    return "indexer";
  }
  return one.sliding_window != other.sliding_window || one.attention_chunk != other.attention_chunk ? "window" : "";
}

std::string added_difference(const AddedPositions& one, const AddedPositions& other) {
  const auto alibi = [](const AddedPositions& added) {
    return added.alibi ? std::pair(added.alibi->heads, added.alibi->max_bias) : std::pair<std::int64_t, double>();
  };
  const auto learned = [](const AddedPositions& added) {
    return added.learned ? added.learned->rows - added.learned->offset : 0;
  };
  const auto buckets = [](const AddedPositions& added) {
    return added.buckets ? std::tuple(added.buckets->buckets, added.buckets->max_distance, added.buckets->bidirectional)
                         : std::tuple<std::int64_t, std::int64_t, bool>();
  };
  return alibi(one) != alibi(other) || learned(one) != learned(other) || buckets(one) != buckets(other) ? "added" : "";
}

std::string difference(const ModelPositions& one, const ModelPositions& other, bool reordered) {
  if (one.layers.size() != other.layers.size()) return "layers";
  for (std::size_t layer = 0; layer < one.layers.size(); ++layer) {
    std::string cause = layer_difference(one.layers[layer], other.layers[layer], reordered, other.configured_length);
    if (!cause.empty()) return cause;
  }
  return added_difference(one.added, other.added) +
         added_difference(one.encoder.value_or(AddedPositions{}), other.encoder.value_or(AddedPositions{}));
}

// What the converter loses, and from which configs. docs/gguf.md lists the same.
std::string known_difference(const std::string& name) {
  const std::string family = name.substr(0, name.find(' '));
  const auto is_one_of = [&family](std::string_view families) { return detail::is_listed(family, families); };
  if (name.ends_with(" yarn") &&
      is_one_of("bitnet cohere cohere2 cohere2_moe dbrx eurobert exaone_moe falcon falcon_h1 gemma gemma2 glm "
                "gpt_neox minicpm3 modernbert nemotron phi stablelm")) {
    return "frequencies";  // It writes no scaling.
  }
  if (name == "gpt-neox-ignored-keys") return "frequencies";  // It writes no base.
  if (name == "gpt_oss yarn") return "frequencies";  // Without yarn_truncate, a file is taken for the published model.
  if (name == "deepseek 2" || name == "kimi_k2 2") return "frequencies";  // Linear scaling, and deepseek_yarn.
  if (name == "minicpm 2") return "magnitude";                            // It writes only LongRoPE's factors.
  if (name == "falcon-alibi" || name == "bailing_moe 3" || name == "bailing_moe 4") return "width";
  if (name == "deepseek-v3-half-unequal-mscale") return "pairing";
  if (is_one_of("mistral mistral3 plamo2") && name != "mistral3 defaults") return "window";
  if (is_one_of("granitemoehybrid")) return "width";  // It takes every hybrid to have no rotation.
  if (is_one_of("laguna")) return name.ends_with(" yarn") ? "frequencies" : "width";  // It writes no layer_types.
  // Talkie turns backwards. The converter negates half of Q and K instead.
  if (is_one_of("talkie")) return "frequencies";
  // Its defaults are not those of Transformers. Published configs have these keys.
  if (is_one_of("glm4v glm4v_moe")) return "axes";
  if (is_one_of("glm_ocr internlm3 qwen4_exp qwen4_exp_text")) return "width";
  // llama.cpp and Transformers differ on the model itself.
  return is_one_of("hrm_text") ? "layers" : "";
}

// The records have neither the norms' tensors nor their epsilon, nor Granite's scale and MLA's ranks.
TEST(Converter, BothReadersGiveTheSameAttention) {
  std::set<std::string> architectures;
  for (const Json& record : Json::parse(std::ifstream(POSENC_TEST_DATA "/gguf/converted.json"))) {
    SCOPED_TRACE(record["name"].get<std::string>());
    const Result<ModelPositions> from_config = hugging_face::read_json(record["config"]);
    const ModelPositions from_gguf = converted_file(record).read().value();
    // The first config lacks the scalar of the published model, and the second its head_dim.
    const bool is_incomplete = record["name"] == "gemma-3-27b-v5" || record["config"]["model_type"] == "internlm3";
    if (!from_config.ok() || is_incomplete || from_gguf.family.starts_with("granite")) continue;
    for (std::size_t index = 0; index < std::min(from_gguf.layers.size(), from_config.value().layers.size()); ++index) {
      const LayerPositions& layer = from_config.value().layers[index];
      if (!layer.attention.ok() || !from_gguf.layers[index].attention.ok()) continue;
      const auto described = [&record](const Attention& attention) {
        const RmsNorm norm = attention.q_norm.rms_norm().value_or(RmsNorm{});
        return std::tuple(attention.q_heads, record["config"].contains("num_key_value_heads") ? attention.kv_heads : 0,
                          static_cast<float>(attention.softmax_scale), static_cast<bool>(attention.q_norm),
                          static_cast<bool>(attention.v_norm), norm.after_rotation, norm.across_heads);
      };
      EXPECT_EQ(described(from_gguf.layers[index].attention.value()), described(layer.attention.value()));
      architectures.insert(from_gguf.family);
    }
  }
  EXPECT_GE(architectures.size(), 40U);
}

TEST(Converter, BothReadersAgreeUnlessItLosesASetting) {
  std::set<std::string> architectures;
  int agreeing = 0;
  for (const Json& record : Json::parse(std::ifstream(POSENC_TEST_DATA "/gguf/converted.json"))) {
    const std::string name = record["name"];
    SCOPED_TRACE(name);
    const Result<ModelPositions> from_config = hugging_face::read_json(record["config"]);
    const Result<ModelPositions> from_gguf = converted_file(record).read();
    EXPECT_TRUE(succeeds(from_gguf));
    if (!from_config.ok() || !from_gguf.ok()) continue;
    const std::string found = difference(from_gguf.value(), from_config.value(), record["reordered"]);
    EXPECT_EQ(found, known_difference(name));
    if (!found.empty()) continue;
    // The converter computes a magnitude for Phi-MoE, which has its own.
    EXPECT_EQ(from_gguf.value().doubts.empty(), !from_gguf.value().family.starts_with("phimoe"));
    if (from_gguf.value().layers.back().rope.dim() > 0) {
      EXPECT_EQ(from_gguf.value().permuted_weights, record["reordered"].get<bool>());
    }
    architectures.insert(from_gguf.value().family);
    ++agreeing;
  }
  EXPECT_GE(agreeing, 244);
  EXPECT_GE(architectures.size(), 90U);
}

}  // namespace
}  // namespace posenc::testing
