// A KV cache over an array, whose shape and strides give its geometry.
#pragma once

#include "array.hpp"
#include "posenc/cache/cache.hpp"

namespace posenc::python {

// posenc.Cache is written in Python, so that torch.compile can trace it. Its arrays are borrowed in each call.
bool is_cache(PyObject* object);

struct CacheArgument : nb::object {
  NB_OBJECT_DEFAULT(CacheArgument, object, "Cache", is_cache)
};

struct PoolArgument : nb::object {
  NB_OBJECT_DEFAULT(PoolArgument, object, "Cache | Array", is_anything)
};

struct ScaleArgument : nb::object {
  NB_OBJECT_DEFAULT(ScaleArgument, object, "float | Array", is_anything)
};

// A number, or an array of one value or of one for each head.
class BorrowedScale {
 public:
  // Sets the scale of `cache`, unless `scale` is None.
  void give(const char* name, nb::handle scale, Cache& cache, Device& device);

 private:
  std::optional<Array> array_;
};

class BorrowedCache {
 public:
  // `pool` is a Cache or a plain array. `scale` is a keyword such as k_scale, and may be None.
  BorrowedCache(const char* name, nb::handle pool, Access access, Device& device, const char* scale_name = "",
                nb::handle scale = nb::none());

  [[nodiscard]] const char* name() const { return data_.name(); }
  [[nodiscard]] const Cache& cache() const { return cache_; }

 private:
  void read_settings(nb::handle pool, Access access, Device& device);
  void read_axes();
  void check_token_scales() const;

  Array data_;
  BorrowedScale scale_;
  BorrowedScale head_scales_;
  BorrowedScale given_scale_;
  std::optional<Array> token_scales_;
  Cache cache_;
};

}  // namespace posenc::python
