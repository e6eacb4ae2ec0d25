#include "paged_cache.hpp"

#include "errors.hpp"

namespace engine {
namespace {

constexpr std::int64_t page_size = 16;

}  // namespace

// fp8 keeps its scale of 1, as in an engine that has no calibration.
PagedCache::PagedCache(posenc::Format format, std::int64_t capacity, std::int64_t heads, std::int64_t dim)
    : shape_{.format = format,
             .pages = (capacity + page_size - 1) / page_size,
             .page_size = page_size,
             .heads = heads,
             .dim = dim},
      bytes_(static_cast<std::size_t>(checked(posenc::cache_bytes(shape_)))) {}

posenc::Cache PagedCache::view() {
  posenc::Cache cache = shape_;
  cache.data = bytes_.data();
  return cache;
}

void PagedCache::store(const Floats& source, const posenc::Slots& slots) {
  check(posenc::store(source, view(), slots));
}

void PagedCache::rotate_and_store(const posenc::Angles& angles, const posenc::Layout& layout, const Floats& source,
                                  const posenc::Slots& slots) {
  check(posenc::rotate_into(angles, layout, source, view(), slots));
}

void PagedCache::load(const posenc::Slots& slots, const Floats& destination) {
  check(posenc::load(view(), slots, destination));
}

void PagedCache::load_and_rotate(const posenc::Angles& angles, const posenc::Layout& layout, const posenc::Slots& slots,
                                 const Floats& destination) {
  check(posenc::rotate_into(angles, layout, view(), slots, destination));
}

void PagedCache::shift(const posenc::Rope& rope, std::int64_t delta, const posenc::Slots& slots) {
  check(rope.shift(delta, view(), slots));
}

void PagedCache::rescale(const posenc::Rope& from, const posenc::Rope& to, const posenc::Slots& slots) {
  check(posenc::rescale(from, to, posenc::Range{.first = 0, .count = slots.size()}, view(), slots));
}

}  // namespace engine
