// The readers of model files, diff and extend.
#include <cstdint>
#include <posenc/adapters/diff.hpp>
#include <posenc/adapters/extend.hpp>
#include <posenc/adapters/extended_config.hpp>
#include <posenc/adapters/gguf.hpp>
#include <posenc/adapters/model_diff.hpp>
#include <posenc/adapters/read.hpp>
#include <string>
#include <utility>
#include <vector>

#include "check.hpp"

namespace v0_2 {

constexpr const char* llama_config = R"({"model_type": "llama", "hidden_size": 16, "num_attention_heads": 2,
  "num_hidden_layers": 2, "max_position_embeddings": 2048, "rope_theta": 10000})";

// The same model as GGUF, version 3, with no tensors.
std::string llama_gguf() {
  const auto raw = [](auto number) { return std::string(reinterpret_cast<const char*>(&number), sizeof number); };
  const auto text = [&](const std::string& letters) { return raw(std::uint64_t{letters.size()}) + letters; };
  const std::vector<std::pair<std::string, std::uint32_t>> keys{
      {"block_count", 2}, {"context_length", 2048}, {"embedding_length", 16}, {"attention.head_count", 2}};
  std::string bytes = "GGUF" + raw(3U) + raw(std::uint64_t{0}) + raw(std::uint64_t{keys.size() + 2});
  bytes += text("general.architecture") + raw(8U) + text("llama") + text("llama.rope.freq_base") + raw(6U) + raw(1e4F);
  for (const auto& [key, value] : keys) bytes += text("llama." + key) + raw(4U) + raw(value);
  return bytes;
}

TEST(Names, Read) {
  const ModelFolder gguf("model.gguf", llama_gguf());
  const posenc::ReadOptions options{.family = "llama", .scaling = R"({"rope_theta": 20000})", .strict = true};
  const posenc::ModelPositions model = posenc::read(gguf.path, options).value();
  const posenc::LayerPositions& layer = model.layers.at(1);
  expect(model.permuted_weights && model.doubts.empty() && layer.base == 20000 && layer.trained_base == 10000);
  expect(layer.sliding_window == 0 && layer.attention_chunk == 0 && layer.angles_group == 0 && !layer.indexer);
  expect_ok(posenc::gguf::read_file(gguf.file, {.family = "llama", .strict = true}));

  const std::string odd = R"({"model_type": "llama", "rope_wobble": 3})";
  expect(!posenc::hugging_face::read_text(odd).ok());  // A doubt in 0.2. The changelog has this break.
  expect(!posenc::hugging_face::read_text(odd, {.strict = true}).ok());

  const posenc::ModelPositions sparse = posenc::hugging_face::read_text(R"({"model_type": "deepseek_v32",
    "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "index_head_dim": 128})")
                                            .value();
  const posenc::IndexerPositions& indexer = sparse.layers.at(0).indexer.value();
  expect(indexer.rope.layout().pairing == posenc::Pairing::half && indexer.head_dim == 128 &&
         indexer.angles_group == 0);
}

TEST(Names, DiffAndExtend) {
  const ModelFolder config("config.json", llama_config);
  const ModelFolder gguf("model.gguf", llama_gguf());
  const posenc::ModelPositions original = posenc::read(config.path).value();
  expect(posenc::diff(original, posenc::read(gguf.file).value()).value().same());

  const posenc::ExtendOptions options{
      .length = 8192, .method = "linear", .scaling = "", .family = "llama", .strict = true};
  const posenc::ExtendedConfig extended = posenc::extend(config.path, options).value();
  expect(extended.text == posenc::extend_text(llama_config, options).value().text);
  expect(extended.model.configured_length == 8192 && extended.warnings.size() >= extended.model.warnings.size());
  expect_near(extended.model.layers.at(0).rope.frequencies().values.at(0), 0.25);

  const posenc::ModelDiff result = posenc::diff(original, extended.model).value();
  const posenc::Difference& difference = result.differences.at(0);
  expect(difference.subject == "frequencies" && difference.layers == std::vector<std::int64_t>{0, 1});
  expect(!result.same() && !result.notes.empty() && result.text().find(difference.message) != std::string::npos);
}

}  // namespace v0_2
