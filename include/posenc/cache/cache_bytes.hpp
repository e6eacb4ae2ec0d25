#pragma once

#include <cstdint>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/core/result.hpp"

namespace posenc {

/// The bytes that `cache.data` must point to, from the first page to the end of the last. token_scales is apart.
/// `cache.data` may still be null. Fails as a call would on this shape.
inline Result<std::int64_t> cache_bytes(const Cache& cache) {
  detail::CacheView view{};
  POSENC_TRY(detail::measure_cache("cache", cache, view));
  return view.extent_bytes;
}

}  // namespace posenc
