#include "positions.hpp"

#include "tensor.hpp"

namespace posenc::python {
namespace {

using Code = nb::dlpack::dtype_code;

bool is_borrowable(const Array& array) {
  const bool typed = array.holds(Code::Int, 32) || array.holds(Code::Int, 64) || array.holds(Code::Float, 64);
  return typed && (array.shape(array.ndim() - 1) <= 1 || array.stride(array.ndim() - 1) == 1) &&
         reinterpret_cast<std::uintptr_t>(array.data()) % detail::to_size(array.item_bytes()) == 0;
}

std::int64_t range_number(const char* name, nb::handle number) {
  std::int64_t value = 0;
  if (!nb::try_cast(number, value) || value < -detail::max_length || value > detail::max_length) {
    bad_value("the range of {} reaches {}, far beyond ±2^31", name, number);
  }
  return value;
}

nb::object as_array(const char* name, nb::handle object) {
  if (is_tensor(object) ||
      (!PyList_CheckExact(object.ptr()) && nb::hasattr(object.type(), nb::handle(POSENC_NAME("__dlpack__")))))
    return nb::borrow(object);
  const nb::object array = numpy().attr("asarray")(object);
  const bool has_objects = nb::cast<bool>(array.attr("dtype").attr("hasobject"));
  bool numbers = nb::cast<int>(array.attr("ndim")) > 0;
  if (has_objects) {
    for (const nb::handle item : array.attr("flat")) numbers = numbers && PyNumber_Check(item.ptr()) != 0;
  }
  if (!numbers) {
    bad_type("{} is {}; it must be a range, a list or an array of numbers, one per token", name,
             nb::module_::import_("reprlib").attr("repr")(object));
  }
  // NumPy keeps an integer past 64 bits as an object. As a double, it is refused for its size.
  return has_objects ? array.attr("astype")("f8") : array;
}

}  // namespace

void PositionRows::read(nb::handle object, Device* device) {
  if (PyRange_Check(object.ptr()) && range_number(name_, object.attr("step")) == 1) {
    first_ = range_number(name_, object.attr("start"));
    tokens_ = std::max<std::int64_t>(0, range_number(name_, object.attr("stop")) - first_);
    return;
  }
  const Array& array = array_.emplace(name_, as_array(name_, object), Access::numbers, device);
  if (array.ndim() == 0) bad_type("{} is one number; it must be a list or an array, with one per token", name_);
  if (!is_borrowable(array)) {
    // A uint64 could wrap round to a valid int64, but stays too large as a double.
    const bool real = array.holds(Code::Float, 64) || array.holds(Code::UInt, 64);
    bool whole = false;
    for (const int bits : {8, 16, 32, 64})
      whole = whole || array.holds(Code::Int, bits) || array.holds(Code::UInt, bits);
    if (!real && !whole) {
      bad_type("{} has dtype {}; convert it to int64 or float64. A narrower float cannot tell far positions apart",
               name_, array.dtype_name());
    }
    convert(real, device);
  }
  tokens_ = array_->shape(array_->ndim() - 1);
}

// To a contiguous copy, on the same device.
void PositionRows::convert(bool real, Device* device) {
  const nb::object given = nb::borrow(array_->object());
  const nb::object converted = is_tensor(given)
                                   ? given.attr(real ? "double" : "long")().attr("contiguous")()
                                   : numpy().attr("asarray")(given).attr("astype")(real ? "f8" : "i8", "order"_a = "C");
  array_.emplace(name_, converted, Access::read, device);
}

void PositionRows::take_axes(std::size_t axis) {
  axes_ = array_->shape(axis);
  axis_stride_ = array_->stride(axis);
  if (axes_ < 1 || axes_ > max_axes) {
    bad_value("{} has shape {}, which is read as [axes, ..., tokens]; there may be 1 to {} axes", name_,
              array_->shape_tuple(), max_axes);
  }
}

PositionRows::PositionRows(const char* name, nb::handle object, Device* device) : name_(name) {
  read(object, device);
  if (!array_ || array_->ndim() == 1) return;
  if (array_->ndim() > 2)
    bad_value("{} has shape {}; it must be [tokens] or [axes, tokens]", name, array_->shape_tuple());
  take_axes(0);
}

PositionRows::PositionRows(const char* name, nb::handle object, const Batch& batch, std::int64_t axes, Device* device)
    : name_(name) {
  read(object, device);
  match_batch(batch, axes);
  batch.require_tokens(tokens_, name);
}

PositionRows PositionRows::of_keys(nb::handle object, const Batch& tile) {
  PositionRows keys("key positions");
  keys.read(object, nullptr);
  keys.match_batch(tile, 1);
  return keys;
}

void PositionRows::match_batch(const Batch& batch, std::int64_t axes) {
  const std::size_t ndim = array_ ? array_->ndim() : 1;
  if (ndim > (batch.has_batch_axis() ? 3 : 2)) {
    bad_value(
        "{} has shape {}; it must be [tokens] or [axes, tokens], or with a batch axis in the data, "
        "[batch, tokens] or [axes, batch, tokens]",
        name_, array_->shape_tuple());
  }
  bool by_axis = ndim == 3 || (ndim == 2 && !batch.has_batch_axis());
  if (ndim == 2 && batch.has_batch_axis() && array_->shape(0) > 1) {
    const bool fits_batch = array_->shape(0) == batch.sequences();
    by_axis = axes == 0 ? !fits_batch : array_->shape(0) == axes;
    if (by_axis && fits_batch) {
      bad_value(
          "{} has shape {}, which could be [axes, tokens] or [batch, tokens]. Give [axes, batch, tokens], in "
          "which axes or batch may be 1",
          name_, array_->shape_tuple());
    }
  }
  if (ndim == (by_axis ? 3 : 2) && array_->shape(ndim - 2) != 1) {
    if (array_->shape(ndim - 2) != batch.sequences()) {
      bad_value("{} has shape {}, but the data has a batch of {}", name_, array_->shape_tuple(), batch.sequences());
    }
    sequences_ = batch.sequences();
    if (array_->stride(ndim - 2) != tokens_) {
      Device device;  // The copy is where the original is, which has been checked.
      convert(array_->holds(Code::Float, 64), &device);
    }
  }
  if (by_axis) take_axes(0);
}

template <class T>
Positions PositionRows::rows_of(std::int64_t first, std::int64_t count) const {
  const auto row = [&](std::int64_t axis) {
    if (count == 0) return std::span<const T>();
    return std::span(reinterpret_cast<const T*>(array_->data()) + axis * axis_stride_ + first, detail::to_size(count));
  };
  static_assert(max_axes == 4);
  if (axes_ == 1) return row(0);
  if (axes_ == 2) return {row(0), row(1)};
  if (axes_ == 3) return {row(0), row(1), row(2)};
  return {row(0), row(1), row(2), row(3)};
}

Positions PositionRows::rows(std::int64_t first, std::int64_t count) const {
  if (!array_) return Range{first_ + first, count};
  if (array_->holds(Code::Float, 64)) return rows_of<double>(first, count);
  return array_->item_bytes() == 4 ? rows_of<std::int32_t>(first, count) : rows_of<std::int64_t>(first, count);
}

Positions PositionRows::positions(const Part& part) const {
  return rows((sequences_ > 1 ? part.sequence * tokens_ : 0) + part.token.value_or(0), part.token ? 1 : tokens_);
}

Positions PositionRows::all_positions() const { return rows(0, sequences_ * tokens_); }

IndexArrays PositionRows::index_arrays() const {
  if (!array_) return {{{{.size = tokens_, .first = first_}}}, 1};
  if (tokens_ > 0 && array_->holds(Code::Float, 64))
    bad_type("{} must be signed integers; convert them to int64", name_);
  IndexArrays result{{}, detail::to_size(axes_)};
  const std::int64_t item = array_->item_bytes();
  for (std::int64_t axis = 0; axis < axes_; ++axis) {
    result.lists[detail::to_size(axis)] = {array_->data() + axis * axis_stride_ * item, sequences_ * tokens_, 0, item,
                                           item};
  }
  return result;
}

detail::IndexArray PositionRows::all_slots() const {
  if (axes_ != 1) bad_value("{} has shape {}; a token has one slot", name_, array_->shape_tuple());
  return index_arrays().lists[0];
}

std::optional<double> one_delta(nb::handle deltas) {
  const bool is_number = PyLong_Check(deltas.ptr()) || PyFloat_Check(deltas.ptr());
  if (!is_number && !nb::getattr(deltas, "ndim", nb::none()).equal(nb::int_(0))) return {};
  if (!is_number && is_tensor(deltas) && !nb::cast<bool>(deltas.attr("is_cpu"))) {
    bad_value(
        "deltas is one value on a GPU, and reading it would wait for the device; give a number, or one per token");
  }
  return PositionRows("deltas", nb::make_tuple(deltas)).positions().at(0);
}

}  // namespace posenc::python
