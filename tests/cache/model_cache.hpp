// A cache in plain scalar code, written from the definitions of the layouts and formats. It shares only the struct
// Cache with posenc.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "posenc/cache/cache.hpp"

namespace posenc::testing {

struct CacheShape {
  Format format = Format::f32;
  std::int64_t pages = 1;
  std::int64_t page_size = 1;
  std::int64_t heads = 1;
  std::int64_t dim = 32;
  PageOrder order = PageOrder::slot_head_channel;
  float scale = 1;
  bool scales_apart = false;  // head_scales for fp8, and token_scales for i8.
  std::int64_t page_gap = 0;  // In bytes, like the next.
  std::int64_t row_gap = 0;
  std::int64_t group = 1;
};

// Every slot starts with seeded values, and every gap with seeded bytes. An odd number of guard bytes lies on each
// side.
class ModelCache {
 public:
  explicit ModelCache(const CacheShape& shape, std::uint32_t seed = 1);

  [[nodiscard]] Cache view();
  [[nodiscard]] const CacheShape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t slot_count() const { return shape_.pages * shape_.page_size; }

  // Quantises one head. A block format leaves the blocks that have none of the channels [first, end).
  void put(std::int64_t slot, std::int64_t head, std::span<const float> values, std::int64_t first = 0,
           std::int64_t end = INT64_MAX);
  [[nodiscard]] std::vector<float> get(std::int64_t slot, std::int64_t head) const;

  // Copies a head's codes and its i8 scale from a cache of the same format.
  void copy(std::int64_t slot, std::int64_t head, const ModelCache& source, std::int64_t source_slot);

  // Empty if every byte is equal, gaps and guards included.
  [[nodiscard]] std::string difference(const ModelCache& expected) const;

 private:
  [[nodiscard]] std::int64_t row_bytes() const;
  [[nodiscard]] std::int64_t page_bytes() const;
  [[nodiscard]] std::size_t place(std::int64_t slot, std::int64_t head, std::int64_t byte_of_row) const;
  [[nodiscard]] float fp8_scale(std::int64_t head) const;
  [[nodiscard]] std::vector<std::uint8_t> read_row(std::int64_t slot, std::int64_t head) const;
  void write_row(std::int64_t slot, std::int64_t head, const std::vector<std::uint8_t>& row);

  CacheShape shape_;
  std::vector<std::uint8_t> bytes_;
  std::vector<float> head_scales_;
  std::vector<float> token_scales_;
};

}  // namespace posenc::testing
