// Any text is read or refused with a message, and what is read can be used.
// The input is a config.json; after a NUL byte may follow a scaling, and after another a family.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/adapters/hugging_face.hpp"
#include "posenc/rope/analysis.hpp"
#include "require.hpp"

namespace {

std::string next_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\0'));
  input.remove_prefix(part.size() == input.size() ? part.size() : part.size() + 1);
  return std::string(part);
}

void use(const posenc::ModelPositions& model, const posenc::LayerPositions& layer) {
  require(layer.rope.dim() <= layer.head_dim && layer.rotary_offset() >= 0);
  require(posenc::detail::is_positive(layer.softmax_scale_factor));
  require(layer.sliding_window >= 0 && layer.attention_chunk >= 0);
  require((layer.angles_group >= 0) == (layer.rope.dim() > 0));
  require(!layer.indexer || layer.indexer->rope.dim() <= layer.indexer->head_dim);
  for (const std::int64_t length : {model.trained_length, model.configured_length}) {
    require(posenc::analyze_bands(layer.rope, {model.trained_length, length, layer.factor}).ok());
  }
  if (layer.head_dim > 8192) return;
  std::vector<float> head(static_cast<std::size_t>(layer.head_dim), 1);
  const posenc::Heads<float> view(head.data(), {.tokens = 1, .heads = 1, .dim = layer.head_dim});
  require(layer.rope.for_length(1).value().apply(posenc::Range{0, 1}, view).ok());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string text = next_part(input);
  posenc::hugging_face::Options options;
  options.scaling = next_part(input);
  options.family = next_part(input);

  const posenc::Result<posenc::ModelPositions> model = posenc::hugging_face::read_text(text, options);
  require(model.ok() == model.message().empty());
  if (!model.ok()) return 0;
  require(model.value().doubts.size() <= model.value().warnings.size());
  if (model.value().layers.empty()) {
    require(model.value().vision.has_value());
    return 0;
  }
  use(model.value(), model.value().layers.front());
  use(model.value(), model.value().layers.back());
  return 0;
}
