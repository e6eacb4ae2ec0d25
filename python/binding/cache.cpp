#include "cache.hpp"

#include <algorithm>
#include <array>

#include "posenc/cache/detail/cache_checks.hpp"

namespace posenc::python {
namespace {

using Code = nb::dlpack::dtype_code;

Format format_of(const Array& data, const std::optional<Format>& given) {
  if (data.holds(Code::Int, 8) || data.holds(Code::UInt, 8)) {
    if (given && !detail::is_float(*given)) return *given;
    bad_value("the cache has dtype {}, so give its format: 'f8_e4m3', 'f8_e5m2', 'i8', 'q8_0' or 'q4_0'",
              data.dtype_name());
  }
  std::optional<Format> own;
  if (data.holds(Code::Float, 32)) own = Format::f32;
  if (data.holds(Code::Float, 16)) own = Format::f16;
  if (data.holds(Code::Bfloat, 16)) own = Format::bf16;
  if (data.holds(Code::Float8_E4M3FN, 8)) own = Format::f8_e4m3;
  if (data.holds(Code::Float8_E5M2, 8)) own = Format::f8_e5m2;
  if (!own) {
    bad_type("the cache has dtype {}; it must be float32, float16, bfloat16, float8_e4m3fn, float8_e5m2, int8 or uint8",
             data.dtype_name());
  }
  if (given && given != own) {
    bad_type("the cache has dtype {}, which cannot hold the format {!r}; a quantised cache is an array of uint8",
             data.dtype_name(), *given);
  }
  return *own;
}

// The channels of a head whose row has this many entries.
std::int64_t dim_of_row(const Cache& cache, std::int64_t entries) {
  if (detail::has_blocks(cache.format)) {
    const std::int64_t block = detail::bytes_of(cache.format, detail::block_channels);
    if (entries % block == 0) return entries / block * detail::block_channels;
    bad_value("the cache's last axis has {} bytes; in {} it must have {} for every 32 channels", entries, cache.format,
              block);
  }
  if (cache.format != Format::i8 || !cache.token_scales.empty()) return entries;
  if (entries > detail::size_of<float>) return entries - detail::size_of<float>;
  bad_value("the cache's last axis has {} bytes; in i8 without token_scales it must have dim + 4", entries);
}

template <class T>
auto property(T Cache::* member) {
  return [member](const CacheArgument& self) { return BorrowedCache(self, Access::weights).cache().*member; };
}

}  // namespace

BorrowedCache::BorrowedCache(const CacheArgument& argument, Access access)
    : data_("the cache", argument.data, access),
      cache_{.data = data_.data(),
             .format = format_of(data_, argument.format),
             .order = argument.order,
             .scale = argument.scale} {
  if (argument.head_scales) {
    cache_.head_scales = head_scales_.emplace("head_scales", *argument.head_scales, Access::weights).floats();
  }
  if (argument.token_scales) {
    cache_.token_scales = token_scales_.emplace("token_scales", *argument.token_scales, access).floats();
  }
  read_shape();
  read_strides();
  check(detail::view_cache("the cache", cache_, view_));
  check(detail::check_head_scales("the cache", view_));
}

void BorrowedCache::read_shape() {
  constexpr std::array shapes{"page_size, heads, dim", "heads, page_size, dim", "heads, dim, page_size"};
  const bool transposed = cache_.order == PageOrder::head_channel_slot;
  const bool grouped = transposed && data_.ndim() == 5;
  if (data_.ndim() != 3 && data_.ndim() != 4 && !grouped) {
    bad_value("the cache has shape {0}; in the order {1!r}, view it as [pages, {2}], or [{2}] for one page",
              data_.shape_tuple(), cache_.order, shapes[static_cast<std::size_t>(cache_.order)]);
  }
  cache_.pages = size(grouped ? 4 : 3);
  if (transposed) {
    cache_.channel_group = grouped ? size(0) : 1;
    cache_.page_size = size(grouped ? 1 : 0);
    cache_.dim = size(grouped ? 2 : 1) * cache_.channel_group;
    cache_.heads = size(grouped ? 3 : 2);
    return;
  }
  const bool slots_first = cache_.order == PageOrder::slot_head_channel;
  cache_.page_size = size(slots_first ? 2 : 1);
  cache_.heads = size(slots_first ? 1 : 2);
  cache_.dim = dim_of_row(cache_, size(0));
}

void BorrowedCache::read_strides() {
  if (data_.size() == 0) return;
  const std::size_t page_axis = data_.ndim() == 5 ? 4 : 3;
  if (size(page_axis) > 1) cache_.page_stride_bytes = stride_bytes(page_axis);

  bool fits = size(page_axis) == 1 || stride_bytes(page_axis) >= 0;
  if (cache_.order == PageOrder::head_channel_slot) {
    std::int64_t expected = data_.item_bytes();
    for (std::size_t axis = 0; axis < page_axis; expected *= size(axis++)) {
      fits = fits && (size(axis) == 1 || stride_bytes(axis) == expected);
    }
  } else {
    data_.require_contiguous_channels();
    // Engines often index a pool in one order through a permuted view of the other.
    const bool permuted = size(2) > 1 && (size(1) == 1 || stride_bytes(2) < stride_bytes(1));
    const std::size_t inner = permuted ? 2 : 1;
    const std::size_t outer = permuted ? 1 : 2;
    if (size(inner) > 1) cache_.row_stride_bytes = stride_bytes(inner);
    if (permuted && size(outer) > 1) {
      const bool slots_first = cache_.order == PageOrder::slot_head_channel;
      cache_.order = slots_first ? PageOrder::head_slot_channel : PageOrder::slot_head_channel;
    }
    fits = fits && (size(inner) == 1 || stride_bytes(inner) >= 0) &&
           (size(outer) == 1 || stride_bytes(outer) == size(inner) * stride_bytes(inner));
  }
  if (!fits) {
    bad_value(
        "the cache of shape {} is reversed, or has gaps inside its pages. Pass whole pages, and choose the tokens "
        "by their slots",
        data_.shape_tuple());
  }
}

void bind_cache(nb::module_& module) {
  nb::class_<CacheArgument>(module, "Cache",
                            "A view of one layer's keys or values, in an array that it keeps without a copy. A slot\n"
                            "holds one token, and slot = page * page_size + offset.")
      .def(
          "__init__",
          [](CacheArgument* self, const ArrayArgument& data, const std::optional<Format>& format, PageOrder order,
             float scale, const std::optional<ArrayArgument>& head_scales,
             const std::optional<ArrayArgument>& token_scales) {
            const CacheArgument made{data, format, order, scale, head_scales, token_scales};
            static_cast<void>(BorrowedCache(made, Access::weights));  // Raises now if the arrays will not do.
            new (self) CacheArgument(made);
          },
          "data"_a, "format"_a = nb::none(), "order"_a = Cache().order, nb::kw_only(), "scale"_a = Cache().scale,
          "head_scales"_a = nb::none(), "token_scales"_a = nb::none(),
          "`data` is [pages, page_size, heads, dim], with the last three axes in the given order; without the first, "
          "it\n"
          "is one page. The format follows from the dtype, unless that is int8 or uint8: then give it, and the last\n"
          "axis counts a head's bytes. scale and head_scales are for fp8, and token_scales is for i8.")
      .def_ro("data", &CacheArgument::data)
      .def_ro("order", &CacheArgument::order)
      .def_ro("scale", &CacheArgument::scale)
      .def_ro("head_scales", &CacheArgument::head_scales)
      .def_ro("token_scales", &CacheArgument::token_scales)
      .def_prop_ro("format", property(&Cache::format))
      .def_prop_ro("pages", property(&Cache::pages))
      .def_prop_ro("page_size", property(&Cache::page_size))
      .def_prop_ro("heads", property(&Cache::heads))
      .def_prop_ro("dim", property(&Cache::dim))
      .def("__repr__", [](nb::handle self) {
        return nb::str(
                   "<Cache of {0.format}: {0.pages} pages of {0.page_size} slots, {0.heads} heads of dim {0.dim}, "
                   "{0.order}>")
            .format(self);
      });
}

}  // namespace posenc::python
