#include "cache.hpp"

#include <array>

#include "posenc/layer/detail/check_values.hpp"

namespace posenc::python {

POSENC_CHOICES(PageOrder, "'slot_head_channel', 'head_slot_channel', 'head_channel_slot'");

namespace {

std::optional<Format> format_named(nb::handle name) {
  if (name.is_none()) return {};
  std::string_view text;
  if (!nb::try_cast(name, text)) bad_type("the cache's format is {!r}; it must be a string or None", name);
  for (std::size_t index = 0; index < detail::format_count; ++index) {
    if (text == detail::format_table[index].name) return static_cast<Format>(index);
  }
  nb::list names;
  for (const detail::FormatTraits& traits : detail::format_table) names.append(traits.name);
  bad_value("the cache's format {!r} is none of {}", name, names);
}

Format format_of(const Array& data, const std::optional<Format>& given) {
  if (data.holds(nb::dlpack::dtype_code::Int, 8) || data.holds(nb::dlpack::dtype_code::UInt, 8)) {
    if (given && !detail::is_float(*given)) return *given;
    bad_value("{} has dtype {}, so give its format, as in posenc.Cache(data, 'f8_e4m3')", data.name(),
              data.dtype_name());
  }
  const std::optional<Format> own = data.float_format();
  if (!own) {
    bad_type("{} has dtype {}; it must be float32, float16, bfloat16, float8_e4m3fn, float8_e5m2, int8 or uint8",
             data.name(), data.dtype_name());
  }
  if (given && given != own) {
    bad_type("{} has dtype {}, which cannot hold the format {!r}; a quantised cache is an array of uint8", data.name(),
             data.dtype_name(), detail::name_of(*given));
  }
  return *own;
}

// The channels of a head whose row has this many entries.
std::int64_t dim_of_row(const char* name, const Cache& cache, std::int64_t entries) {
  if (detail::has_blocks(cache.format)) {
    const std::int64_t block = detail::bytes_of(cache.format, detail::block_channels);
    if (entries % block == 0) return entries / block * detail::block_channels;
    bad_value("the last axis of {} has {} bytes; in {} it must have {} for every 32 channels", name, entries,
              detail::name_of(cache.format), block);
  }
  if (!detail::makes_head_scales(cache.format) || !cache.token_scales.empty()) return entries;
  if (entries > detail::size_of<float>) return entries - detail::size_of<float>;
  bad_value("the last axis of {} has {} bytes; in i8 without token_scales it must have dim + 4", name, entries);
}

// The format, pages, page_size, heads and dim. It raises if a call would.
nb::tuple describe_cache(const CacheArgument& pool) {
  Device device;
  device.may_be_traced = true;
  const BorrowedCache borrowed("the cache", pool, Access::weights, device);
  const Cache& cache = borrowed.cache();
  detail::CacheView view{};
  check(detail::view_cache("the cache", cache, view));
  return nb::make_tuple(detail::name_of(cache.format), cache.pages, cache.page_size, cache.heads, cache.dim);
}

}  // namespace

bool is_cache(PyObject* object) { return nb::isinstance(object, POSENC_CLASS("Cache")); }

void BorrowedScale::give(const char* name, nb::handle scale, Cache& cache, Device& device) {
  if (scale.is_none()) return;
  if (PyFloat_Check(scale.ptr()) || (!is_tensor(scale) && !nb::hasattr(scale, "__dlpack_device__"))) {
    cache.scale = number(name, scale);
    return;
  }
  if (!cache.head_scales.empty())
    bad_value("the cache has both an array as its scale and head_scales; give one of them");
  const Array& array = array_.emplace(name, scale, Access::weights, &device);
  if (array.size() == 0) bad_value("{} is empty; it must have one value, or one for each head", name);
  cache.head_scales = array.floats();
}

BorrowedCache::BorrowedCache(const char* name, nb::handle pool, Access access, Device& device, const char* scale_name,
                             nb::handle scale)
    : data_(name, is_cache(pool.ptr()) ? POSENC_ATTRIBUTE(pool, "data") : nb::borrow(pool), access, &device),
      cache_{.data = data_.data()} {
  if (is_cache(pool.ptr())) {
    read_settings(pool, access, device);
  } else {
    cache_.format = format_of(data_, {});
  }
  if (!scale.is_none() && (cache_.scale != 1 || !cache_.head_scales.empty())) {
    bad_value("{} has a scale of its own, and {} is given too; give one of them", name, scale_name);
  }
  given_scale_.give(scale_name, scale, cache_, device);
  read_axes();
  if (token_scales_) check_token_scales();
}

void BorrowedCache::read_settings(nb::handle pool, Access access, Device& device) {
  cache_.format = format_of(data_, format_named(POSENC_ATTRIBUTE(pool, "_format")));
  const nb::object order = POSENC_ATTRIBUTE(pool, "order");
  const nb::object hadamard = POSENC_ATTRIBUTE(pool, "hadamard");
  if (!nb::isinstance<nb::str>(order)) bad_type("the cache's order is {!r}; it must be a string", order);
  if (!nb::try_cast(hadamard, cache_.hadamard)) {
    bad_type("the cache's hadamard is {!r}; it must be the transform's width, or 0", hadamard);
  }
  cache_.order = enum_named<PageOrder>(order);
  scale_.give("the cache's scale", POSENC_ATTRIBUTE(pool, "scale"), cache_, device);
  head_scales_.give("head_scales", POSENC_ATTRIBUTE(pool, "head_scales"), cache_, device);
  if (const nb::object scales = POSENC_ATTRIBUTE(pool, "token_scales"); !scales.is_none()) {
    cache_.token_scales = token_scales_.emplace("token_scales", scales, access, &device).floats();
  }
}

void BorrowedCache::read_axes() {
  constexpr std::array shapes{"page_size, heads, dim", "heads, page_size, dim", "heads, dim, page_size"};
  const bool transposed = cache_.order == PageOrder::head_channel_slot;
  const bool grouped = transposed && data_.ndim() == 5;
  if (data_.ndim() != 3 && data_.ndim() != 4 && !grouped) {
    bad_value("{0} has shape {1}; in the order {2!r}, view it as [pages, {3}], or [{3}] for one page", name(),
              data_.shape_tuple(), cache_.order, shapes[static_cast<std::size_t>(cache_.order)]);
  }
  // The axis that lies `back` before the last. The stride of an axis of one entry means nothing.
  const auto axis = [&](std::size_t back, std::int64_t& size, std::int64_t& stride) {
    back += grouped ? 1 : 0;
    size = back < data_.ndim() ? data_.shape(data_.ndim() - 1 - back) : 1;
    if (size > 1 && data_.size() > 0) stride = data_.stride(data_.ndim() - 1 - back) * data_.item_bytes();
  };
  const bool slots_first = cache_.order == PageOrder::slot_head_channel;
  std::int64_t entries = 0;
  axis(3, cache_.pages, cache_.page_stride_bytes);
  axis(transposed ? 0 : slots_first ? 2 : 1, cache_.page_size, cache_.slot_stride_bytes);
  axis(slots_first ? 1 : 2, cache_.heads, cache_.head_stride_bytes);
  axis(transposed ? 1 : 0, entries, cache_.group_stride_bytes);
  if (grouped) {
    data_.require_contiguous_channels();
    cache_.channel_group = data_.shape(4);
  }
  cache_.dim = transposed ? entries * cache_.channel_group : dim_of_row(name(), cache_, entries);

  // Engines often index a transposed pool through a permuted view.
  if (transposed) return;
  if (cache_.group_stride_bytes == data_.item_bytes()) cache_.group_stride_bytes = packed;
  if (cache_.group_stride_bytes != packed) cache_.order = PageOrder::head_channel_slot;
}

// The count alone would let [pages, heads, page_size] pass.
void BorrowedCache::check_token_scales() const {
  const Array& scales = *token_scales_;
  const std::size_t ndim = scales.ndim();
  if (ndim < 2 ||
      (scales.shape(ndim - 1) == cache_.heads && (ndim == 2 || (ndim == 3 && scales.shape(0) == cache_.pages)))) {
    return;
  }
  if (ndim == 4 && scales.shape(3) == 1 && scales.shape(2) == cache_.heads && scales.shape(0) == cache_.pages) return;
  bad_value("token_scales has shape {}; in every order of the pages it must be [pages, page_size, heads], here {}",
            scales.shape_tuple(), nb::make_tuple(cache_.pages, cache_.page_size, cache_.heads));
}

void bind_cache(nb::module_& module) { module.def("_describe_cache", describe_cache, "cache"_a); }

}  // namespace posenc::python
