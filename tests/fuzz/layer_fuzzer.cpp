// The fused call with all of its memory in one buffer, at any strides. It must be refused exactly when a count of the
// bytes says so, and then change nothing. Otherwise it must give what it gives on packed copies that lie far apart, and
// no other byte may change.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <posenc/posenc.hpp>
#include <vector>

#include "require.hpp"

namespace {

using Buffer = std::vector<unsigned char>;

struct Axis {
  std::int64_t count = 1;
  std::int64_t stride = 0;  // In bytes.
};

// Runs of bytes along four axes. Those of a view are tokens and heads; of a cache, pages, slots, heads and groups.
struct Runs {
  std::int64_t start = 0;
  std::int64_t run_bytes = 0;
  std::array<Axis, 4> axes{};

  [[nodiscard]] std::vector<std::size_t> bytes() const {
    std::vector<std::size_t> list;
    for (std::int64_t run = 0; run < axes[0].count * axes[1].count * axes[2].count * axes[3].count; ++run) {
      std::int64_t offset = start;
      std::int64_t rest = run;
      for (const Axis& axis : axes) {
        offset += rest % axis.count * axis.stride;
        rest /= axis.count;
      }
      for (std::int64_t byte = 0; byte < run_bytes; ++byte) list.push_back(static_cast<std::size_t>(offset + byte));
    }
    return list;
  }

  [[nodiscard]] Runs packed_at(std::int64_t offset) const {
    Runs copy{offset, run_bytes, axes};
    std::int64_t stride = run_bytes;
    for (std::size_t axis = axes.size(); axis-- > 0; stride *= axes[axis].count) copy.axes[axis].stride = stride;
    return copy;
  }
};

enum Item : std::uint8_t { q_item, k_item, v_item, keys_item, values_item, weights_item, slots_item, item_count };
using Placement = std::array<Runs, item_count>;

template <class T>
class FuzzedLayer {
 public:
  explicit FuzzedLayer(FuzzedDataProvider& input) : input_(input) {
    constexpr std::array formats{posenc::Format::f32, posenc::Format::f16, posenc::Format::f8_e4m3,
                                 posenc::Format::q8_0};
    constexpr std::array<std::int64_t, 4> bytes_of_32{128, 64, 32, 34};
    const auto format = static_cast<std::size_t>(between(0, dim_ % 32 == 0 ? 3 : 2));
    cache_ = {nullptr, formats[format], between(1, 2), between(1, 3), between(1, 3), dim_};
    cache_.order = static_cast<posenc::PageOrder>(between(0, format == 3 ? 1 : 2));
    const bool transposed = cache_.order == posenc::PageOrder::head_channel_slot;
    cache_.channel_group = transposed ? dim_ / 2 : 1;
    cache_.hadamard = dim_ % 32 == 0 ? 32 * between(0, 1) : 0;

    const std::int64_t size = sizeof(T);
    places_[q_item] = anywhere(dim_ * size, {tokens_, between(1, 4), 1, 1}, size);
    places_[k_item] = anywhere(dim_ * size, {tokens_, cache_.heads, 1, 1}, size);
    places_[v_item] = flip() ? places_[k_item] : anywhere(dim_ * size, {tokens_, cache_.heads, 1, 1}, size);
    const std::int64_t groups = transposed ? 2 : 1;
    for (const Item item : {keys_item, values_item}) {
      places_[item] =
          anywhere(dim_ / groups * bytes_of_32[format] / 32, {cache_.pages, cache_.page_size, cache_.heads, groups}, 1);
    }
    places_[weights_item] = {between(0, far), 4 * dim_};
    places_[slots_item] = {4 * between(0, far / 4), 4 * tokens_};
    for (std::int64_t token = 0; token < tokens_; ++token) {
      slots_.push_back(static_cast<std::int32_t>(between(-1, cache_.pages * cache_.page_size)));
    }
  }

  void run() const {
    std::size_t end = 0;
    for (const Runs& place : places_) end = std::max(end, std::ranges::max(place.bytes()) + 1);
    Buffer buffer(end);  // No longer than the call's memory, so that ASan sees an overrun.
    for (std::size_t i = 0; i < end; ++i) buffer[i] = static_cast<unsigned char>(0x38 + i % 7);
    std::memcpy(buffer.data() + places_[slots_item].start, slots_.data(), slots_.size() * sizeof slots_[0]);

    const bool valid = std::ranges::max(slots_) < cache_.pages * cache_.page_size && lies_apart(end);
    const Buffer expected = valid ? result_on_copies(buffer) : buffer;
    require(apply(places_, buffer).ok() == valid);
    require(buffer == expected);
  }

 private:
  static constexpr std::int64_t far = 30000;

  std::int64_t between(std::int64_t least, std::int64_t most) { return input_.ConsumeIntegralInRange(least, most); }
  bool flip() { return input_.ConsumeBool(); }

  Runs anywhere(std::int64_t run_bytes, const std::array<std::int64_t, 4>& counts, std::int64_t unit) {
    Runs runs = Runs{0, run_bytes, {{{counts[0]}, {counts[1]}, {counts[2]}, {counts[3]}}}}.packed_at(between(0, far));
    for (Axis& axis : runs.axes) axis.stride = flip() ? axis.stride : unit * between(0, 3000 / unit);
    return runs;
  }

  [[nodiscard]] bool is_written(std::size_t item) const {
    return item == q_item || item == keys_item || item == values_item || (item == k_item && !cache_only_);
  }

  [[nodiscard]] bool lies_apart(std::size_t end) const {
    std::vector<bool> written(end);
    for (const bool writes : {true, false}) {
      for (std::size_t item = 0; item < item_count; ++item) {
        if (is_written(item) != writes) continue;
        if (item == v_item && places_[v_item].bytes() == places_[k_item].bytes()) continue;
        for (const std::size_t byte : places_[item].bytes()) {
          if (written[byte]) return false;
          written[byte] = writes;
        }
      }
    }
    return true;
  }

  [[nodiscard]] Buffer result_on_copies(Buffer buffer) const {
    constexpr std::int64_t room = 16384;
    Placement apart;
    Buffer copies(item_count * room);
    for (std::size_t item = 0; item < item_count; ++item) {
      apart[item] = places_[item].packed_at(static_cast<std::int64_t>(item) * room);
      copy(buffer, places_[item], copies, apart[item]);
    }
    require(apply(apart, copies).ok());
    for (std::size_t item = 0; item < item_count; ++item) {
      if (is_written(item)) copy(copies, apart[item], buffer, places_[item]);
    }
    return buffer;
  }

  static void copy(const Buffer& source, const Runs& from, Buffer& destination, const Runs& to) {
    const std::vector<std::size_t> read = from.bytes();
    const std::vector<std::size_t> written = to.bytes();
    for (std::size_t i = 0; i < read.size(); ++i) destination[written[i]] = source[read[i]];
  }

  posenc::Status apply(const Placement& places, Buffer& buffer) const {
    const auto at = [&](Item item) { return buffer.data() + places[item].start; };
    const auto heads = [&](Item item) {
      const std::array<Axis, 4>& axes = places[item].axes;
      const std::int64_t size = sizeof(T);
      return posenc::Heads<T>(reinterpret_cast<T*>(at(item)),
                              {tokens_, axes[1].count, dim_, axes[0].stride / size, axes[1].stride / size});
    };
    const auto cache = [&](Item item) {
      const std::array<Axis, 4>& axes = places[item].axes;
      posenc::Cache view = cache_;
      view.data = at(item);
      view.page_stride_bytes = axes[0].stride;
      view.slot_stride_bytes = axes[1].stride;
      view.head_stride_bytes = axes[2].stride;
      if (axes[3].count > 1) view.group_stride_bytes = axes[3].stride;
      return view;
    };
    const posenc::NormWeights weights(at(weights_item), posenc::ElementType::f32, dim_);
    const std::array<posenc::Norm, 4> norms{posenc::Norm(), posenc::RmsNorm{.weights = weights},
                                            posenc::RmsNorm{.after_rotation = true, .across_heads = true},
                                            posenc::LayerNorm{.bias = weights}};
    const posenc::Qkv<T> qkv{
        .q = {.heads = heads(q_item), .norm = posenc::RmsNorm{.weights = weights}, .factor = 0.5F},
        .k = {.heads = heads(k_item), .norm = norms[k_norm_], .cache = cache(keys_item), .cache_only = cache_only_},
        .v = {.heads = heads(v_item), .norm = norms[v_norm_], .cache = cache(values_item)},
        .cache_slots = std::span(reinterpret_cast<const std::int32_t*>(at(slots_item)), slots_.size())};
    return rope_.apply(posenc::Range{1000, tokens_}, qkv);
  }

  FuzzedDataProvider& input_;
  std::int64_t tokens_ = between(1, 3);
  std::int64_t dim_ = flip() ? 32 * between(1, 2) : 2 * between(1, 20);
  posenc::Rope rope_ = posenc::Rope::create({.dim = flip() ? dim_ : 2 * between(1, dim_ / 2),
                                             .layout = {static_cast<posenc::Pairing>(between(0, 1)),
                                                        static_cast<posenc::Placement>(between(0, 1))}})
                           .value();
  bool cache_only_ = flip();
  std::size_t k_norm_ = static_cast<std::size_t>(between(0, 3));
  std::size_t v_norm_ = static_cast<std::size_t>(between(0, 3));
  posenc::Cache cache_;
  Placement places_;
  std::vector<std::int32_t> slots_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  if (input.ConsumeBool()) {
    FuzzedLayer<float>(input).run();
  } else {
    FuzzedLayer<posenc::BFloat16>(input).run();
  }
  return 0;
}
