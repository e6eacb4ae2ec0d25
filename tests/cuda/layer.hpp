// Layers for the fused call: their descriptions, and their memory on both sides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "inputs.hpp"
#include "typed_heads.hpp"

namespace posenc::testing {

struct PartCase {
  std::int64_t heads = 0;
  std::int64_t dim = 0;
  Norm norm{};
  std::int64_t weights = 0;  // How many.
  Format weight_format = Format::bf16;
  bool has_bias = false;
  float factor = 1;
  bool has_token_factors = false;
  std::optional<Format> cache{};
  PageOrder order = PageOrder::slot_head_channel;
  bool cache_only = false;
  std::optional<Format> destination{};
};

struct LayerCase {
  const char* name;
  Format format;
  std::int64_t rotated;
  Layout layout;
  PartCase q;
  PartCase k;
  PartCase v{};
  Axes axes{};
  bool v_is_k = false;
};

inline Ropes ropes_of(const LayerCase& layer) {
  return layer.rotated == 0 ? Ropes(Rope::none()) : Ropes(layer.rotated, layer.layout, layer.axes);
}

// With fewer heads than the models have, and odd counts of them.
inline std::vector<LayerCase> model_layers() {
  using enum Format;
  constexpr Layout interleaved{Pairing::interleaved};
  constexpr Layout mla{Pairing::interleaved, Placement::back};
  const RmsNorm gemma{.weight_offset = 1};
  const RmsNorm after{.after_rotation = true};
  return {
      {"Qwen3",
       bf16,
       128,
       {},
       {3, 128, RmsNorm{}, 128},
       {.heads = 1, .dim = 128, .norm = RmsNorm{}, .weights = 128, .cache = bf16},
       {.heads = 1, .dim = 128, .cache = bf16}},
      {"Llama, with an fp8 Q and cache",
       bf16,
       64,
       {},
       {.heads = 3, .dim = 64, .factor = 0.125F, .destination = f8_e4m3},
       {.heads = 2, .dim = 64, .cache = f8_e4m3, .order = PageOrder::head_slot_channel, .cache_only = true},
       {.heads = 2, .dim = 64, .cache = f8_e5m2}},
      {"Qwen3.5",
       bf16,
       64,
       {},
       {1, 256, gemma, 256, f32},
       {.heads = 1, .dim = 256, .norm = gemma, .weights = 256, .cache = f8_e4m3},
       {},
       mrope_interleaved({11, 11, 10}).value()},
      {"Gemma 4, whose V is its K",
       bf16,
       128,
       {},
       {},
       {.heads = 1, .dim = 512, .norm = RmsNorm{}, .weights = 512, .cache = bf16},
       {.heads = 1, .dim = 512, .norm = RmsNorm{}, .cache = bf16},
       {},
       true},
      {"Llama 4",
       f16,
       64,
       interleaved,
       {.heads = 3, .dim = 64, .norm = after, .factor = 0.3F, .has_token_factors = true},
       {.heads = 1, .dim = 64, .norm = after, .cache = f16}},
      {"Hunyuan",
       f32,
       32,
       {},
       {3, 32, after, 32, f32},
       {.heads = 1, .dim = 32, .norm = after, .weights = 32, .cache = f16}},
      {"Cohere",
       bf16,
       32,
       interleaved,
       {3, 32, LayerNorm{.per_head = true}, 96},
       {2, 32, LayerNorm{.per_head = true}, 64, f32}},
      {"Phi",
       f16,
       32,
       {},
       {3, 80, LayerNorm{}, 80, f16, true},
       {.heads = 1, .dim = 80, .norm = LayerNorm{}, .cache = f16}},
      {"DeepSeek",
       bf16,
       64,
       mla,
       {.heads = 2, .dim = 192, .factor = 0.07F},
       {.heads = 1, .dim = 576, .norm = RmsNorm{}, .weights = 512, .cache = bf16, .cache_only = true}},
      {"no positions",
       bf16,
       0,
       {},
       {.heads = 2, .dim = 96, .has_token_factors = true},
       {.heads = 1, .dim = 96, .norm = RmsNorm{}, .cache = bf16},
       {.heads = 3, .dim = 32, .factor = 0.7F, .destination = f32}},
  };
}

// Each has a part that takes the loop.
inline std::vector<LayerCase> unusual_layers() {
  using enum Format;
  const RmsNorm across{.across_heads = true};
  return {
      {"OLMo 2",
       bf16,
       32,
       {},
       {3, 32, across, 96},
       {.heads = 2, .dim = 32, .norm = across, .weights = 64, .cache = f8_e4m3},
       {.heads = 2, .dim = 32, .cache = bf16}},
      {"across heads in other ways",
       f32,
       6,
       {Pairing::interleaved},
       {2, 9, LayerNorm{.across_heads = true}, 18, f16, true},
       {2, 8, RmsNorm{.after_rotation = true, .across_heads = true}}},
      {"too wide for a warp", f16, 64, {}, {1, 640, RmsNorm{}, 640}, {}},
      {"more partial sums than lanes", f32, 2, {}, {1, 2112, RmsNorm{}}, {}},
      {"odd sizes",
       f32,
       10,
       {Pairing::interleaved, Placement::back},
       {1, 17, RmsNorm{.after_rotation = true}, 17},
       {.heads = 1, .dim = 17, .norm = LayerNorm{}, .weights = 7, .has_bias = true, .cache = f32}},
      {"V is K, without a norm",
       f16,
       32,
       {Pairing::interleaved},
       {1, 48},
       {3, 48},
       {.heads = 3, .dim = 48, .cache = f16},
       {},
       true},
      {"V is K, in a transposed cache",
       f32,
       16,
       {Pairing::interleaved},
       {},
       {2, 24, across},
       {.heads = 2, .dim = 24, .cache = f32, .order = PageOrder::head_channel_slot},
       {},
       true},
  };
}

// Caches have room for EveryShape::scattered_slots. The first tokens have the same values at any count of tokens.
struct MirroredLayer {
  struct Part {
    const MirroredHeads* heads = nullptr;
    const MirroredHeads* weights = nullptr;
    const MirroredHeads* bias = nullptr;
    const MirroredHeads* token_factors = nullptr;
    const MirroredCache* cache = nullptr;
    const MirroredCache* destination = nullptr;
  };

  MirroredLayer(const LayerCase& layer, std::int64_t tokens, std::int64_t misalignment = 0) {
    cpu.type = gpu.type = static_cast<ElementType>(layer.format);
    const PartCase* const cases[] = {&layer.q, &layer.k, &layer.v};
    for (std::size_t index = 0; index < 3; ++index) {
      const PartCase& part = *cases[index];
      if (part.heads == 0) continue;
      Part& own = parts[index];
      own.heads =
          index == 2 && layer.v_is_k ? parts[1].heads : add(layer.format, {tokens, part.heads, part.dim}, misalignment);
      if (part.weights > 0) own.weights = add(part.weight_format, {1, 1, part.weights});
      if (part.has_bias) own.bias = add(Format::f32, {1, 1, part.weights});
      if (part.has_token_factors) own.token_factors = add(Format::f32, {1, 1, tokens});
      if (part.cache) own.cache = add({nullptr, *part.cache, tokens / 4 + 2, 4, part.heads, part.dim, part.order});
      if (part.destination) own.destination = add({nullptr, *part.destination, 1, tokens, part.heads, part.dim});
      describe(part, own, &MirroredHeads::cpu, &MirroredCache::cpu, cpu.heads[index], cpu.parts[index]);
      describe(part, own, &MirroredHeads::gpu, &MirroredCache::gpu, gpu.heads[index], gpu.parts[index]);
    }
  }

  std::deque<MirroredHeads> arrays;
  std::deque<MirroredCache> caches;
  Part parts[3];
  AnyQkv cpu;
  AnyQkv gpu;

 private:
  const MirroredHeads* add(Format format, const Shape& shape, std::int64_t misalignment = 0) {
    return &arrays.emplace_back(format, shape, misalignment, static_cast<std::uint32_t>(arrays.size() + 1));
  }

  // Scales are in device memory, for each head or one for all, and leave room for normalised values.
  const MirroredCache* add(const Cache& shape) {
    MirroredCache& cache = caches.emplace_back(shape, true);
    for (std::int64_t head = 0; head < 5; ++head) cache.scales.host<float>()[head] *= 8;
    cache.scales.upload();
    if (shape.format == Format::f8_e5m2) {
      cache.cpu.head_scales = cache.cpu.head_scales.first(1);
      cache.gpu.head_scales = cache.gpu.head_scales.first(1);
    }
    return &cache;
  }

  static void describe(const PartCase& part, const Part& own, detail::View MirroredHeads::* view,
                       Cache MirroredCache::* cache, detail::View& heads, QkvPart<float>& result) {
    const auto values = [&](const MirroredHeads* array) {
      return array == nullptr ? NormWeights() : NormWeights((array->*view).data, (array->*view).type, part.weights);
    };
    heads = own.heads->*view;
    result = {.norm = part.norm.with_weights(values(own.weights), values(own.bias)),
              .factor = part.factor,
              .cache_only = part.cache_only};
    if (own.token_factors != nullptr) {
      result.token_factors = {reinterpret_cast<const float*>((own.token_factors->*view).data),
                              static_cast<std::size_t>(heads.tokens)};
    }
    if (own.cache != nullptr) result.cache = own.cache->*cache;
    if (own.destination != nullptr) result.destination = own.destination->*cache;
  }
};

}  // namespace posenc::testing
