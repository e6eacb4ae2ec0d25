// A KV cache over an array, whose shape and strides give its geometry.
#pragma once

#include "array.hpp"
#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_view.hpp"

namespace posenc::python {

POSENC_CHOICES(Format, "'f32', 'f16', 'bf16', 'f8_e4m3', 'f8_e5m2', 'i8', 'q8_0', 'q4_0'");
POSENC_CHOICES(PageOrder, "'slot_head_channel', 'head_slot_channel', 'head_channel_slot'");

// Cache in Python. A tensor can be given new memory, so the arrays are borrowed afresh in each call.
struct CacheArgument {
  ArrayArgument data;
  std::optional<Format> format;
  PageOrder order;
  float scale;
  std::optional<ArrayArgument> head_scales;
  std::optional<ArrayArgument> token_scales;
};

class BorrowedCache {
 public:
  BorrowedCache(const CacheArgument& argument, Access access);

  [[nodiscard]] const Cache& cache() const { return cache_; }
  [[nodiscard]] const detail::CacheView& view() const { return view_; }

 private:
  void read_shape();
  void read_strides();

  // The array's axis that lies `back` before its last. One that it lacks has one entry.
  [[nodiscard]] std::int64_t size(std::size_t back) const {
    return back < data_.ndim() ? data_.shape(data_.ndim() - 1 - back) : 1;
  }
  [[nodiscard]] std::int64_t stride_bytes(std::size_t back) const {
    return data_.stride(data_.ndim() - 1 - back) * data_.item_bytes();
  }

  Array data_;
  std::optional<Array> head_scales_;
  std::optional<Array> token_scales_;
  Cache cache_;
  detail::CacheView view_{};
};

}  // namespace posenc::python
