// DeepSeek V3's latent attention: only the last 64 channels of a query head, and of the one key head, rotate.
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace {

// The rotary part of one query head's score, when the query and the key are 3 positions apart.
float score(const posenc::Rope& rope, std::int64_t key_position) {
  std::vector<float> queries = activations(6144);
  std::vector<float> latents = activations(2304);
  std::vector<posenc::BFloat16> pool(2304);
  const std::vector<float> latent_weights(512, 1.5F);
  const posenc::Range positions{.first = key_position, .count = 4};

  const posenc::Heads<float> q(queries.data(), {.tokens = 4, .heads = 8, .dim = 128 + 64});
  const posenc::Heads<float> k(latents.data(), {.tokens = 4, .heads = 1, .dim = 512 + 64});
  const posenc::Cache rows{.data = pool.data(), .format = posenc::Format::bf16, .page_size = 4, .dim = 512 + 64};
  const posenc::Qkv<float> qkv{.q = {.heads = q},
                               .k = {.heads = k, .norm = posenc::RmsNorm{.weights = latent_weights}, .cache = rows},
                               .cache_slots = posenc::Range{.first = 0, .count = 4}};
  check(rope.apply(positions, qkv));

  const float* query = q.slice_tokens(3, 1).slice_channels(128, 64).data();
  const float* key = k.slice_channels(512, 64).data();
  float sum = 0;
  for (int channel = 0; channel < 64; ++channel) sum += query[channel] * key[channel];
  return sum;
}

}  // namespace

int main() {
  const posenc::Yarn yarn{.factor = 40, .trained_length = 4096, .mscale = 1, .mscale_all_dim = 1};
  const posenc::Layout layout{.pairing = posenc::Pairing::interleaved, .placement = posenc::Placement::back};
  const posenc::Rope rope = posenc::Rope::create({.dim = 64, .scaling = yarn, .layout = layout}).value();
  const auto softmax_scale = static_cast<float>(yarn.softmax_scale_factor() / std::sqrt(128 + 64));

  const std::vector<float> early{softmax_scale * score(rope, 0)};
  const std::vector<float> late{softmax_scale * score(rope, 160000)};
  return report("a score at position 160,000 against the same at 0", early, late, 1e-5F);
}
