#include "array.hpp"

namespace posenc::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr const char* not_on_cpu =
    "{} is on the device {}, and this call runs on the CPU. Move it there first; or, for angles on any device, use "
    "export_table or posenc.torch.patch";

// Null if PyTorch has not been imported, and so has made no tensor.
nb::handle torch_if_imported() { return PyDict_GetItemString(PyImport_GetModuleDict(), "torch"); }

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

bool is_tensor(nb::handle object) {
  const nb::handle torch = torch_if_imported();
  return torch && !torch.is_none() && nb::isinstance(object, torch.attr("Tensor"));
}

Array::Array(const char* name, nb::handle object, Access access) : name_(name), object_(nb::borrow(object)) {
  static nb::handle ndarray;
  if (!ndarray) ndarray = nb::getattr(numpy(), "ndarray").release();
  if (nb::isinstance(object, ndarray)) {
    borrow_numpy(object, access);
  } else if (is_tensor(object)) {
    borrow_tensor(access);
  } else if (nb::hasattr(object, "__dlpack_device__")) {
    const nb::object device = object.attr("__dlpack_device__")();
    if (nb::cast<int>(device[0]) != nb::device::cpu::value) bad_value(not_on_cpu, name, device);
    // NumPy makes this read-only unless the producer says that it may be written.
    borrow_numpy(numpy().attr("from_dlpack")(object), access);
  } else {
    const nb::str type(class_name(object));
    bad_type("{} is a {}; it must be a NumPy array or a PyTorch tensor{}", name, type,
             type.equal(nb::str("Cache")) ? ". A Cache must be followed by its slots" : "");
  }
}

void Array::borrow_numpy(nb::handle array, Access access) {
  if (try_borrow(array, access, array_)) {
    dtype_ = array_.dtype();
    return;
  }
  if (access == Access::write && !nb::cast<bool>(array.attr("flags").attr("writeable"))) {
    bad_value("{0} is read-only, and this call writes in place. Pass a writable array, such as {0}.copy()", name_);
  }
  if (access == Access::numbers) {
    const nb::object native = array.attr("astype")(array.attr("dtype").attr("newbyteorder")("="));
    if (try_borrow(native, access, array_)) {
      dtype_ = array_.dtype();
      return;
    }
  }
  const auto added = added_dtype(nb::cast<std::string>(array.attr("dtype").attr("name")));
  if (!added || !try_borrow(array.attr("view")(added->bits == 8 ? "u1" : "u2"), access, array_)) {
    bad_type(
        "{} has dtype {} and strides {}; it must hold numbers, in this machine's byte order and whole elements "
        "apart. Convert it with astype",
        name_, dtype_name(), array.attr("strides"));
  }
  dtype_ = *added;
}

void Array::borrow_tensor(Access access) {
  const nb::handle torch = torch_if_imported();
  if (!nb::cast<bool>(object_.attr("is_cpu"))) bad_value(not_on_cpu, name_, object_.attr("device"));
  if (access != Access::weights && nb::cast<bool>(object_.attr("requires_grad"))) {
    bad_value(
        "{0} requires a gradient, which this call would not record. Use posenc.torch.Rope, which is "
        "differentiable, or pass {0}.detach()",
        name_);
  }
  if (!object_.attr("layout").is(torch.attr("strided"))) {
    bad_type("{} has the layout {}; make it dense with to_dense()", name_, object_.attr("layout"));
  }
  // Several times as fast as Tensor.__dlpack__, whose checks are those above.
  if (!try_borrow(torch.attr("to_dlpack")(object_), access, array_)) bad_type("{} cannot be read by DLPack", name_);
  dtype_ = array_.dtype();
  // So that autograd notices if it had saved the old values for a backward pass.
  if (access == Access::write) torch.attr("autograd").attr("graph").attr("increment_version")(object_);
}

bool Array::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t axis = ndim(); axis-- > 0; expected *= shape(axis)) {
    if (shape(axis) > 1 && stride(axis) != expected) return size() == 0;
  }
  return true;
}

nb::tuple Array::shape_tuple() const {
  return nb::tuple(nb::cast(std::vector(array_.shape_ptr(), array_.shape_ptr() + ndim())));
}

ElementType Array::element_type() const {
  if (holds(Code::Float, 32)) return ElementType::f32;
  if (holds(Code::Float, 16)) return ElementType::f16;
  if (holds(Code::Bfloat, 16)) return ElementType::bf16;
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
