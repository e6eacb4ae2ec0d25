#include "array.hpp"

#include <exception>

namespace posenc::python {
namespace {

using Code = nb::dlpack::dtype_code;

nb::str name_of(nb::dlpack::device device) {
  if (device.device_type == nb::device::cpu::value) return nb::str("the CPU");
  if (device.device_type == nb::device::cuda::value) return nb::str("the device cuda:{}").format(device.device_id);
  return nb::str("a device of DLPack's type {}").format(device.device_type);
}

[[noreturn]] void not_on_cpu(const char* name, nb::dlpack::device device) {
  bad_value("{} is on {}, and this call runs on the CPU. Move it there first", name, name_of(device));
}

// The types that the ml_dtypes package adds to NumPy, which exports them only as integers.
std::optional<nb::dlpack::dtype> added_dtype(std::string_view name) {
  if (name == "bfloat16") return {{static_cast<std::uint8_t>(Code::Bfloat), 16, 1}};
  if (name == "float8_e4m3fn") return {{static_cast<std::uint8_t>(Code::Float8_E4M3FN), 8, 1}};
  if (name == "float8_e5m2") return {{static_cast<std::uint8_t>(Code::Float8_E5M2), 8, 1}};
  return {};
}

bool try_borrow(nb::handle source, Access access, nb::ndarray<nb::ro>& borrowed) {
  if (access != Access::write) return nb::try_cast(source, borrowed, /*convert=*/false);
  nb::ndarray<> writable;
  if (!nb::try_cast(source, writable, /*convert=*/false)) return false;
  borrowed = nb::ndarray<nb::ro>(writable);
  return true;
}

}  // namespace

// Not a static with an initialiser: its lock, held during an import, could deadlock with the GIL.
nb::handle numpy() {
  static nb::handle module;
  if (!module) module = nb::module_::import_("numpy").release();
  return module;
}

Array::Array(const char* name, nb::handle object, Access access, Device* device)
    : name_(name), object_(nb::borrow(object)) {
  static nb::handle ndarray;
  if (!ndarray) ndarray = nb::getattr(numpy(), "ndarray").release();
  if (PyType_IsSubtype(Py_TYPE(object.ptr()), reinterpret_cast<PyTypeObject*>(ndarray.ptr())) != 0) {
    borrow_numpy(object, access);
  } else if (is_tensor(object)) {
    if (device == nullptr ? access == Access::write : !std::exchange(device->may_be_traced, true)) refuse_tracing();
    memory_ = read_tensor(name, object, access == Access::weights);
    is_written_tensor_ = access == Access::write;
  } else if (nb::hasattr(object, "__dlpack_device__")) {
    const nb::object place = object.attr("__dlpack_device__")();
    const nb::dlpack::device where{nb::cast<int>(place[0]), nb::cast<int>(place[1])};
    if (where.device_type != nb::device::cpu::value) not_on_cpu(name, where);
    // NumPy makes this read-only unless the producer says that it may be written.
    borrow_numpy(numpy().attr("from_dlpack")(object), access);
  } else {
    const nb::str type(class_name(object));
    bad_type("{} is a {}; it must be a NumPy array or a PyTorch tensor{}", name, type,
             type.equal(nb::str("Cache")) ? ". A Cache must be followed by its slots" : "");
  }
  for (std::size_t axis = 0; axis < ndim(); ++axis) size_ *= shape(axis);
  check_device(device);
}

// A call that raises has written nothing.
Array::~Array() {
  if (is_written_tensor_ && object_.is_valid() && std::uncaught_exceptions() == 0) note_written(object_);
}

void Array::check_device(Device* device) const {
  const nb::dlpack::device where = memory_.device;
  const bool on_cpu = where.device_type == nb::device::cpu::value;
  if (!on_cpu && (device == nullptr || where.device_type != nb::device::cuda::value)) not_on_cpu(name_, where);
  if (device == nullptr) return;
  if (device->first == nullptr) {
    device->first = name_;
    device->where = where;
  } else if (where.device_type != device->where.device_type ||
             (!on_cpu && where.device_id != device->where.device_id)) {
    bad_value("{} is on {}, but {} is on {}; move them to one device", device->first, name_of(device->where), name_,
              name_of(where));
  }
}

void Array::borrow_numpy(nb::handle array, Access access) {
  if (try_borrow(array, access, export_)) return memory_.take(name_, dltensor_of(export_));
  if (access == Access::write && !nb::cast<bool>(array.attr("flags").attr("writeable"))) {
    bad_value("{0} is read-only, and this call writes in place. Pass a writable array, such as {0}.copy()", name_);
  }
  const nb::object dtype = array.attr("dtype");
  if (access == Access::numbers && try_borrow(array.attr("astype")(dtype.attr("newbyteorder")("=")), access, export_)) {
    return memory_.take(name_, dltensor_of(export_));
  }
  const auto added = added_dtype(nb::cast<std::string>(dtype.attr("name")));
  if (!added || (added->bits > 8 && !nb::cast<bool>(dtype.attr("isnative"))) ||
      !try_borrow(array.attr("view")(added->bits == 8 ? "u1" : "u2"), access, export_)) {
    bad_type(
        "{} has dtype {} and strides {}; it must hold numbers, in this machine's byte order and whole elements "
        "apart. Convert it with astype",
        name_, dtype_name(), array.attr("strides"));
  }
  memory_.take(name_, dltensor_of(export_));
  memory_.dtype = *added;
}

bool Array::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t axis = ndim(); axis-- > 0; expected *= shape(axis)) {
    if (shape(axis) > 1 && stride(axis) != expected) return size() == 0;
  }
  return true;
}

nb::tuple Array::shape_tuple() const { return nb::tuple(nb::cast(std::vector(memory_.shape, memory_.shape + ndim()))); }

std::optional<Format> Array::float_format() const {
  if (holds(Code::Float, 32)) return Format::f32;
  if (holds(Code::Float, 16)) return Format::f16;
  if (holds(Code::Bfloat, 16)) return Format::bf16;
  if (holds(Code::Float8_E4M3FN, 8)) return Format::f8_e4m3;
  if (holds(Code::Float8_E5M2, 8)) return Format::f8_e5m2;
  return {};
}

ElementType Array::element_type() const {
  const std::optional<Format> format = float_format();
  if (format && detail::is_float(*format)) return static_cast<ElementType>(*format);
  bad_type("{} has dtype {}; convert it to float32, float16 or bfloat16", name_, dtype_name());
}

void Array::require_contiguous_channels() const {
  if (size() == 0 || shape(ndim() - 1) == 1 || stride(ndim() - 1) == 1) return;
  bad_value(
      "the last axis of {0} has a stride of {1} elements, and channels must be contiguous. Make a copy with "
      "numpy.ascontiguousarray({0}) or {0}.contiguous(), and use that",
      name_, stride(ndim() - 1));
}

detail::View Array::matrix() const {
  const ElementType type = element_type();
  if (ndim() != 2) bad_value("{} has shape {}; it must be [rows, width]", name_, shape_tuple());
  require_contiguous_channels();
  return {data(), type, shape(0), 1, shape(1), shape(0) > 1 ? stride(0) : shape(1), shape(1)};
}

std::span<float> Array::floats() const {
  if (!holds(Code::Float, 32)) bad_type("{} has dtype {}; convert it to float32", name_, dtype_name());
  if (!is_contiguous() || reinterpret_cast<std::uintptr_t>(data()) % alignof(float) != 0) {
    bad_value("{} is not contiguous and aligned; pass a copy that is", name_);
  }
  return {reinterpret_cast<float*>(data()), detail::to_size(size())};
}

}  // namespace posenc::python
