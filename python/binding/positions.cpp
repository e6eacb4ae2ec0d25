#include "positions.hpp"

namespace posenc::python {
namespace {

using Code = nb::dlpack::dtype_code;

bool is_borrowable(const Array& array) {
  const bool typed = array.holds(Code::Int, 32) || array.holds(Code::Int, 64) || array.holds(Code::Float, 64);
  return typed && array.ndim() > 0 && (array.shape(array.ndim() - 1) <= 1 || array.stride(array.ndim() - 1) == 1) &&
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
  if (!PyList_CheckExact(object.ptr()) && nb::hasattr(object.type(), "__dlpack__")) return nb::borrow(object);
  const nb::object array = numpy().attr("asarray")(object);
  const bool has_objects = nb::cast<bool>(array.attr("dtype").attr("hasobject"));
  bool numbers = nb::cast<int>(array.attr("ndim")) > 0;
  if (has_objects) {
    for (const nb::handle item : array.attr("flat")) numbers = numbers && PyNumber_Check(item.ptr()) != 0;
  }
  if (!numbers) {
    bad_type("{} is {}; it must be a range, a list or an array of numbers, one a token", name,
             nb::module_::import_("reprlib").attr("repr")(object));
  }
  // NumPy keeps an integer past 64 bits as an object. As a double, it is refused for its size.
  return has_objects ? array.attr("astype")("f8") : array;
}

}  // namespace

void PositionRows::read(nb::handle object) {
  if (PyRange_Check(object.ptr()) && range_number(name_, object.attr("step")) == 1) {
    first_ = range_number(name_, object.attr("start"));
    tokens_ = std::max<std::int64_t>(0, range_number(name_, object.attr("stop")) - first_);
    return;
  }
  const nb::object given = as_array(name_, object);
  const Array& array = array_.emplace(name_, given, Access::numbers);
  if (array.ndim() == 0) bad_type("{} is one number; it must be a list or an array, with one a token", name_);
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
    const nb::object converted = numpy().attr("asarray")(given).attr("astype")(real ? "f8" : "i8", "order"_a = "C");
    array_.emplace(name_, converted, Access::read);
  }
  tokens_ = array_->shape(array_->ndim() - 1);
}

void PositionRows::take_axes(std::size_t axis) {
  axes_ = array_->shape(axis);
  axis_stride_ = array_->stride(axis);
  if (axes_ < 1 || axes_ > max_axes) {
    bad_value("{} has shape {}, which is read as [axes, ..., tokens]; there may be 1 to {} axes", name_,
              array_->shape_tuple(), max_axes);
  }
}

PositionRows::PositionRows(const char* name, nb::handle object) : name_(name) {
  read(object);
  if (!array_ || array_->ndim() == 1) return;
  if (array_->ndim() > 2)
    bad_value("{} has shape {}; it must be [tokens] or [axes, tokens]", name, array_->shape_tuple());
  take_axes(0);
}

PositionRows::PositionRows(const char* name, nb::handle object, const Batch& batch, std::int64_t axes) : name_(name) {
  read(object);
  match_batch(batch, axes);
  batch.require_tokens(tokens_, name);
}

PositionRows PositionRows::of_keys(nb::handle object, const Batch& tile) {
  PositionRows keys("key positions");
  keys.read(object);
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
  if (by_axis) take_axes(0);
  if (ndim == (by_axis ? 3 : 2) && array_->shape(ndim - 2) != 1) {
    if (array_->shape(ndim - 2) != batch.sequences()) {
      bad_value("{} has shape {}, but the data has a batch of {}", name_, array_->shape_tuple(), batch.sequences());
    }
    sequence_stride_ = array_->stride(ndim - 2);
  }
}

template <class T>
std::span<const T> PositionRows::row(const Part& part, std::int64_t axis) const {
  if (tokens_ == 0) return {};
  const T* const start =
      reinterpret_cast<const T*>(array_->data()) + axis * axis_stride_ + part.sequence * sequence_stride_;
  return part.token ? std::span(start + *part.token, 1) : std::span(start, detail::to_size(tokens_));
}

template <class T>
Positions PositionRows::rows(const Part& part) const {
  static_assert(max_axes == 4);
  if (axes_ == 1) return row<T>(part, 0);
  if (axes_ == 2) return {row<T>(part, 0), row<T>(part, 1)};
  if (axes_ == 3) return {row<T>(part, 0), row<T>(part, 1), row<T>(part, 2)};
  return {row<T>(part, 0), row<T>(part, 1), row<T>(part, 2), row<T>(part, 3)};
}

Positions PositionRows::positions(const Part& part) const {
  if (!array_) return part.token ? Range{first_ + *part.token, 1} : Range{first_, tokens_};
  if (array_->holds(Code::Float, 64)) return rows<double>(part);
  return array_->item_bytes() == 4 ? rows<std::int32_t>(part) : rows<std::int64_t>(part);
}

void PositionRows::require_slots() const {
  if (array_ && tokens_ > 0 && array_->holds(Code::Float, 64)) {
    bad_type("{} must be signed integers; convert them to int64", name_);
  }
  if (axes_ != 1) bad_value("{} has shape {}; a token has one slot", name_, array_->shape_tuple());
}

Slots PositionRows::slots(const Part& part) const {
  if (!array_) return part.token ? Range{first_ + *part.token, 1} : Range{first_, tokens_};
  return array_->item_bytes() == 4 ? Slots(row<std::int32_t>(part, 0)) : Slots(row<std::int64_t>(part, 0));
}

std::optional<double> one_delta(nb::handle deltas) {
  const bool is_number = PyLong_Check(deltas.ptr()) || PyFloat_Check(deltas.ptr());
  if (!is_number && !nb::getattr(deltas, "ndim", nb::none()).equal(nb::int_(0))) return {};
  return PositionRows("deltas", nb::make_tuple(deltas)).positions().at(0);
}

}  // namespace posenc::python
