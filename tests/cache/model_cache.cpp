#include "model_cache.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "scalar_formats.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t guard_bytes = 67;

std::size_t index(std::int64_t value) { return static_cast<std::size_t>(value); }

}  // namespace

ModelCache::ModelCache(const CacheShape& shape, std::uint32_t seed) : shape_(shape) {
  std::minstd_rand random(seed);
  bytes_.resize(index(2 * guard_bytes + shape.pages * page_bytes()));
  for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(random());
  for (std::int64_t head = 0; shape.scales_apart && is_fp8(shape.format) && head < shape.heads; ++head) {
    head_scales_.push_back(shape.scale * static_cast<float>(head % 5 + 1));
  }
  if (shape.scales_apart && shape.format == Format::i8) token_scales_.resize(index(slot_count() * shape.heads));
  const std::vector<float> values = random_floats(shape.dim + slot_count() * shape.heads, seed);
  for (std::int64_t row = 0; row < slot_count() * shape.heads; ++row) {
    put(row / shape.heads, row % shape.heads, std::span(values).subspan(index(row), index(shape.dim)));
  }
}

Cache ModelCache::view() {
  return {.data = &bytes_[guard_bytes],
          .format = shape_.format,
          .pages = shape_.pages,
          .page_size = shape_.page_size,
          .heads = shape_.heads,
          .dim = shape_.dim,
          .order = shape_.order,
          .scale = head_scales_.empty() ? shape_.scale : 1,
          .head_scales = head_scales_,
          .token_scales = token_scales_,
          .page_stride_bytes = shape_.page_gap == 0 ? packed : page_bytes(),
          .row_stride_bytes = shape_.row_gap == 0 ? packed : row_bytes() + shape_.row_gap,
          .channel_group = shape_.group};
}

void ModelCache::put(std::int64_t slot, std::int64_t head, std::span<const float> values, std::int64_t first,
                     std::int64_t end) {
  std::vector<std::uint8_t> row = quantise(shape_.format, values, fp8_scale(head));
  if (has_blocks(shape_.format)) {
    const std::vector<std::uint8_t> old = read_row(slot, head);
    for (std::int64_t byte = 0; byte < std::ssize(row); ++byte) {
      const std::int64_t channel = byte / (shape_.format == Format::q8_0 ? 34 : 18) * 32;
      if (channel + 32 <= first || channel >= end) row[index(byte)] = old[index(byte)];
    }
  }
  write_row(slot, head, row);
}

std::vector<float> ModelCache::get(std::int64_t slot, std::int64_t head) const {
  return dequantise(shape_.format, read_row(slot, head), fp8_scale(head));
}

void ModelCache::copy(std::int64_t slot, std::int64_t head, const ModelCache& source, std::int64_t source_slot) {
  write_row(slot, head, source.read_row(source_slot, head));
}

std::string ModelCache::difference(const ModelCache& expected) const {
  if (token_scales_ != expected.token_scales_) return "token_scales differ";
  const auto [mine, theirs] = std::ranges::mismatch(bytes_, expected.bytes_);
  if (mine == bytes_.end()) return "";
  return "byte " + std::to_string(mine - bytes_.begin() - guard_bytes) + " is " + std::to_string(*mine) + ", not " +
         std::to_string(*theirs);
}

std::int64_t ModelCache::row_bytes() const {
  constexpr std::int64_t bytes_of_32[] = {128, 64, 64, 32, 32, 32, 34, 18};
  const bool scale_follows = shape_.format == Format::i8 && !shape_.scales_apart;
  return shape_.dim * bytes_of_32[static_cast<int>(shape_.format)] / 32 + (scale_follows ? 4 : 0);
}

std::int64_t ModelCache::page_bytes() const {
  return shape_.page_size * shape_.heads * (row_bytes() + shape_.row_gap) + shape_.page_gap;
}

std::size_t ModelCache::place(std::int64_t slot, std::int64_t head, std::int64_t byte_of_row) const {
  const std::int64_t page = guard_bytes + slot / shape_.page_size * page_bytes();
  const std::int64_t offset = slot % shape_.page_size;
  if (shape_.order == PageOrder::head_channel_slot) {  // [head, dim / x, slot, x]
    const std::int64_t x = shape_.group * row_bytes() / shape_.dim;
    return index(page + ((head * (row_bytes() / x) + byte_of_row / x) * shape_.page_size + offset) * x +
                 byte_of_row % x);
  }
  const bool slots_first = shape_.order == PageOrder::slot_head_channel;
  const std::int64_t row = slots_first ? offset * shape_.heads + head : head * shape_.page_size + offset;
  return index(page + row * (row_bytes() + shape_.row_gap) + byte_of_row);
}

float ModelCache::fp8_scale(std::int64_t head) const {
  return head_scales_.empty() ? shape_.scale : head_scales_[index(head)];
}

std::vector<std::uint8_t> ModelCache::read_row(std::int64_t slot, std::int64_t head) const {
  const std::int64_t size = row_bytes();
  std::vector<std::uint8_t> row(index(size) + (token_scales_.empty() ? 0 : 4));
  for (std::int64_t byte = 0; byte < size; ++byte) row[index(byte)] = bytes_[place(slot, head, byte)];
  if (!token_scales_.empty()) std::memcpy(&row[index(size)], &token_scales_[index(slot * shape_.heads + head)], 4);
  return row;
}

void ModelCache::write_row(std::int64_t slot, std::int64_t head, const std::vector<std::uint8_t>& row) {
  const std::int64_t size = row_bytes();
  for (std::int64_t byte = 0; byte < size; ++byte) bytes_[place(slot, head, byte)] = row[index(byte)];
  if (!token_scales_.empty()) std::memcpy(&token_scales_[index(slot * shape_.heads + head)], &row[index(size)], 4);
}

}  // namespace posenc::testing
