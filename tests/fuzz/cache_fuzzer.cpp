// A Cache of any geometry, in one buffer with the floats that it is stored from. A store must be refused exactly when
// a count of the bytes says so, and then change nothing. Otherwise each head must get the bytes that it would get
// alone, through a store, a load and a shift, and no other byte may change.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstring>
#include <posenc/posenc.hpp>
#include <set>
#include <vector>

#include "require.hpp"

namespace {

using posenc::Cache;
using posenc::Format;
using posenc::PageOrder;
using Memory = std::vector<unsigned char>;

constexpr posenc::Range one_slot{0, 1};

std::size_t as_index(std::int64_t value) { return static_cast<std::size_t>(value); }

class Geometry {
 public:
  explicit Geometry(FuzzedDataProvider& input) {
    const auto between = [&input](std::int64_t least, std::int64_t most) {
      return input.ConsumeIntegralInRange(least, most);
    };
    cache = {nullptr,
             static_cast<Format>(between(0, 7)),
             between(1, 3),
             between(1, 5),
             between(1, 4),
             input.ConsumeBool() ? 32 * between(1, 3) : between(2, 70),
             static_cast<PageOrder>(between(0, 2))};
    if (input.ConsumeBool()) cache.channel_group = between(0, 16);
    if (cache.format == Format::f8_e4m3 || cache.format == Format::f8_e5m2) cache.scale = 0.3F;
    if (cache.format == Format::i8 && input.ConsumeBool()) {
      token_scales.assign(as_index(slot_count() * cache.heads), 1);
      cache.token_scales = token_scales;
    }
    if (input.ConsumeBool()) cache.row_stride_bytes = std::max<std::int64_t>(0, row_bytes() + between(-2, 400));
    if (input.ConsumeBool()) cache.page_stride_bytes = std::max<std::int64_t>(0, page_bytes() + between(-500, 2000));
    start = between(0, 3000);
  }

  [[nodiscard]] std::int64_t slot_count() const { return cache.pages * cache.page_size; }

  [[nodiscard]] std::int64_t row_bytes() const {
    constexpr std::int64_t bytes_of_32[] = {128, 64, 64, 32, 32, 32, 34, 18};
    const bool scale_follows = cache.format == Format::i8 && token_scales.empty();
    return cache.dim * bytes_of_32[static_cast<int>(cache.format)] / 32 + (scale_follows ? 4 : 0);
  }

  [[nodiscard]] bool is_valid() const {
    const bool blocks = cache.format >= Format::q8_0;
    const std::int64_t used = (cache.page_size * cache.heads - 1) * row_stride() + row_bytes();
    if ((blocks && cache.dim % 32 != 0) || row_stride() < row_bytes() || page_bytes() < used) return false;
    if (cache.order != PageOrder::head_channel_slot) return cache.channel_group == 1;
    return !blocks && cache.row_stride_bytes == posenc::packed && cache.channel_group > 0 &&
           cache.dim % cache.channel_group == 0 && (cache.format != Format::i8 || !token_scales.empty());
  }

  // Of a valid cache, in the buffer.
  [[nodiscard]] std::size_t place(std::int64_t slot, std::int64_t head, std::int64_t byte) const {
    const std::int64_t page = start + slot / cache.page_size * page_bytes();
    const std::int64_t offset = slot % cache.page_size;
    if (cache.order == PageOrder::slot_head_channel)
      return as_index(page + (offset * cache.heads + head) * row_stride() + byte);
    const std::int64_t group =
        cache.order == PageOrder::head_slot_channel ? row_stride() : cache.channel_group * row_bytes() / cache.dim;
    return as_index(page + (head * row_stride() + byte / group * group) * cache.page_size + offset * group +
                    byte % group);
  }

  // Copies between a head of the cache, and the same head as a cache of its own.
  void exchange(bool into_cache, std::int64_t slot, std::int64_t head, Memory& bytes, std::vector<float>& scales,
                Memory& alone) const {
    for (std::int64_t byte = 0; byte < row_bytes(); ++byte) {
      unsigned char& placed = bytes[place(slot, head, byte)];
      (into_cache ? placed : alone[as_index(byte)]) = into_cache ? alone[as_index(byte)] : placed;
    }
    if (scales.empty()) return;
    void* const apart = &scales[as_index(slot * cache.heads + head)];
    void* const following = &alone[as_index(cache.dim)];
    std::memcpy(into_cache ? apart : following, into_cache ? following : apart, sizeof(float));
  }

  Cache cache;
  std::int64_t start = 0;
  std::vector<float> token_scales;

 private:
  [[nodiscard]] std::int64_t row_stride() const {
    return cache.row_stride_bytes == posenc::packed ? row_bytes() : cache.row_stride_bytes;
  }
  [[nodiscard]] std::int64_t page_bytes() const {
    return cache.page_stride_bytes == posenc::packed ? cache.page_size * cache.heads * row_stride()
                                                     : cache.page_stride_bytes;
  }
};

// One cache, one source and one list of slots.
class Store {
 public:
  explicit Store(FuzzedDataProvider& input) : geometry_(input), cache_(geometry_.cache) {
    slots_.resize(input.ConsumeIntegralInRange<std::size_t>(1, 4));
    for (std::int64_t& slot : slots_) slot = input.ConsumeIntegralInRange<std::int64_t>(-1, geometry_.slot_count());
    source_start_ = input.ConsumeIntegralInRange<std::size_t>(0, 20000);
    floats_.resize(slots_.size() * as_index(cache_.heads * cache_.dim));
    for (std::size_t i = 0; i < floats_.size(); ++i) floats_[i] = static_cast<float>(i * 37 % 101) / 7 - 6;

    // No longer than the two, so that ASan sees an overrun.
    const std::size_t end =
        geometry_.is_valid()
            ? geometry_.place(geometry_.slot_count() - 1, cache_.heads - 1, geometry_.row_bytes() - 1) + 1
            : as_index(geometry_.start);
    const posenc::Result<std::int64_t> size = posenc::cache_bytes(cache_);
    require(size.ok() == geometry_.is_valid() && (!size.ok() || as_index(geometry_.start + size.value()) == end));
    bytes_.assign(std::max(end, source_start_ + floats_.size() * sizeof(float)), 0x35);
    std::memcpy(&bytes_[source_start_], floats_.data(), floats_.size() * sizeof(float));
    cache_.data = bytes_.data() + geometry_.start;
  }

  void run(const posenc::Rope& rope) {
    const posenc::Shape shape{std::ssize(slots_), cache_.heads, cache_.dim};
    const posenc::Heads<float> source(reinterpret_cast<float*>(&bytes_[source_start_]), shape);
    const bool fits = rope.dim() <= cache_.dim;
    const bool valid = geometry_.is_valid() && fits && std::ranges::max(slots_) < geometry_.slot_count() && !overlaps();
    const auto store_all = [&] { return rope.apply_into(posenc::Range{7, shape.tokens}, source, cache_, slots_); };
    compare(valid, store_all, [&](std::int64_t token, const Cache& alone, const posenc::Heads<float>& head) {
      return rope.apply_into(posenc::Range{7 + token, 1}, head, alone, one_slot);
    });
    if (!valid) return;

    std::vector<float> loaded = floats_;
    const auto load_all = [&] { return posenc::load(cache_, slots_, posenc::Heads<float>(loaded.data(), shape)); };
    compare(true, load_all, [](std::int64_t, const Cache& alone, const posenc::Heads<float>& head) {
      return posenc::load(alone, one_slot, head);
    });
    require(loaded == floats_);

    std::set<std::int64_t> seen;
    const bool distinct =
        std::ranges::all_of(slots_, [&](std::int64_t slot) { return slot < 0 || seen.insert(slot).second; });
    compare(
        distinct, [&] { return rope.shift(-3, cache_, slots_); },
        [&](std::int64_t, const Cache& alone, const posenc::Heads<float>&) { return rope.shift(-3, alone, one_slot); });
  }

 private:
  [[nodiscard]] bool overlaps() const {
    for (std::int64_t row = 0; row < geometry_.slot_count() * cache_.heads; ++row) {
      for (std::int64_t byte = 0; byte < geometry_.row_bytes(); ++byte) {
        const std::size_t at = geometry_.place(row / cache_.heads, row % cache_.heads, byte);
        if (at >= source_start_ && at < source_start_ + floats_.size() * sizeof(float)) return true;
      }
    }
    return false;
  }

  template <class All, class Each>
  void compare(bool valid, const All& all, const Each& each) {
    Memory expected = bytes_;
    std::vector<float> expected_scales = geometry_.token_scales;
    Memory alone(as_index(4 * cache_.dim + 4));
    const Cache own{
        .data = alone.data(), .format = cache_.format, .page_size = 1, .dim = cache_.dim, .scale = cache_.scale};
    for (std::int64_t row = 0; valid && row < std::ssize(slots_) * cache_.heads; ++row) {
      const std::int64_t token = row / cache_.heads;
      const std::int64_t slot = slots_[as_index(token)];
      if (slot < 0) continue;
      geometry_.exchange(false, slot, row % cache_.heads, expected, expected_scales, alone);
      require(each(token, own, posenc::Heads<float>(floats_.data() + row * cache_.dim, {1, 1, cache_.dim})).ok());
      geometry_.exchange(true, slot, row % cache_.heads, expected, expected_scales, alone);
    }
    require(all().ok() == valid);
    require(bytes_ == expected && geometry_.token_scales == expected_scales);
  }

  Geometry geometry_;
  Cache cache_;
  std::vector<std::int64_t> slots_;
  std::size_t source_start_ = 0;
  std::vector<float> floats_;
  Memory bytes_;
};

// Sizes too great to allocate can still be checked, with no overflow. No slot is named, so no byte is touched.
void check_a_vast_cache(FuzzedDataProvider& input, const posenc::Rope& rope) {
  const auto any = [&input] {
    const auto bits = input.ConsumeIntegral<std::int64_t>();
    return bits >> input.ConsumeIntegralInRange(0, 63);
  };
  const auto any_or = [&](std::int64_t usual) { return input.ConsumeBool() ? any() : usual; };
  float element = 0;
  const Cache cache{.data = &element,
                    .format = static_cast<Format>(input.ConsumeIntegralInRange(0, 8)),
                    .pages = any(),
                    .page_size = any(),
                    .heads = any(),
                    .dim = any_or(128),
                    .order = static_cast<PageOrder>(input.ConsumeIntegralInRange(0, 3)),
                    .scale = input.ConsumeBool() ? input.ConsumeFloatingPoint<float>() : 1,
                    .page_stride_bytes = any_or(posenc::packed),
                    .row_stride_bytes = any_or(posenc::packed),
                    .channel_group = any_or(1)};
  const posenc::Result<std::int64_t> size = posenc::cache_bytes(cache);
  require(size.ok() ? size.value() >= 0 : !size.message().empty());
  const posenc::Range skipped{-2, 2};
  require(rope.shift(1, cache, skipped).ok() == (size.ok() && cache.dim >= rope.dim()));
  require(rope.shift_into(1, cache, skipped, cache, skipped).ok() == (size.ok() && cache.dim >= rope.dim()));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const posenc::Layout layout{input.ConsumeBool() ? posenc::Pairing::half : posenc::Pairing::interleaved,
                              input.ConsumeBool() ? posenc::Placement::front : posenc::Placement::back};
  const posenc::Rope rope =
      posenc::Rope::create({.dim = 2 * input.ConsumeIntegralInRange<std::int64_t>(1, 48), .layout = layout}).value();
  if (input.ConsumeBool()) {
    check_a_vast_cache(input, rope);
  } else {
    Store(input).run(rope);
  }
  return 0;
}
