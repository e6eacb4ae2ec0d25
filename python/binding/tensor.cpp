#include "tensor.hpp"

namespace posenc::python {
namespace {

// DLPack's table of C functions, as of version 1. It is thirty times as fast as __dlpack__, but checks nothing.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeTable* previous;
  void* unused[3];
  int (*view_tensor)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

// References that are kept for good.
struct Torch {
  nb::handle tensor;
  nb::handle parameter;
  nb::handle forward_ad;
  nb::handle increment_version;
  nb::handle observers[3];  // Each gives a false value if nothing watches PyTorch's calls.
  nb::handle checks;        // posenc._tensors, for what is rare.
  const ExchangeTable* table = nullptr;
};

// Not a static with an initialiser: its lock, held during an import, could deadlock with the GIL.
const Torch* torch_if_imported() {
  static Torch torch;
  if (torch.tensor) return &torch;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module || !nb::hasattr(module, "compiler")) return nullptr;  // That comes late in its import.
  const auto keep = [](nb::object object) { return object.release(); };
  const nb::object core = module.attr("_C");
  Torch found{keep(module.attr("Tensor")),
              keep(module.attr("nn").attr("Parameter")),
              keep(nb::module_::import_("torch.autograd.forward_ad")),
              keep(module.attr("autograd").attr("graph").attr("increment_version")),
              {keep(core.attr("_len_torch_dispatch_stack")), keep(core.attr("_len_torch_function_stack")),
               keep(core.attr("_is_tracing"))},
              keep(nb::module_::import_("posenc._tensors"))};
  if (const nb::object capsule = nb::getattr(found.tensor, "__dlpack_c_exchange_api__", nb::none());
      PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
    found.table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    while (found.table != nullptr && found.table->major != 1) found.table = found.table->previous;
    if (found.table != nullptr && found.table->view_tensor == nullptr) found.table = nullptr;
  }
  torch = found;
  return &torch;
}

// Returns false if PyTorch will not give the tensor's memory.
bool view_tensor(const Torch& torch, const char* name, nb::handle tensor, Strided& result) {
  if (torch.table != nullptr) {
    nb::dlpack::dltensor view;
    if (torch.table->view_tensor(tensor.ptr(), &view) != 0) {
      PyErr_Clear();
      return false;
    }
    result.take(name, view);
    return true;
  }
  nb::ndarray<nb::ro> array;
  if (!nb::try_cast(torch.checks.attr("capsule_of")(tensor), array, /*convert=*/false)) return false;
  result.take(name, dltensor_of(array));
  return true;
}

}  // namespace

void Strided::take(const char* name, const nb::dlpack::dltensor& tensor) {
  ndim = detail::to_size(tensor.ndim);
  if (ndim > max_ndim) bad_value("{} has {} axes, which is more than any call takes", name, ndim);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): `data` may be null.
  data = reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset);
  device = tensor.device;
  dtype = tensor.dtype;
  std::int64_t packed_stride = 1;
  for (std::size_t axis = ndim; axis-- > 0; packed_stride *= shape[axis]) {
    shape[axis] = tensor.shape[axis];
    strides[axis] = tensor.strides == nullptr ? packed_stride : tensor.strides[axis];
  }
  if (device.device_type == nb::device::cuda_host::value) device = {nb::device::cpu::value, 0};  // Pinned memory.
}

bool is_tensor(nb::handle object) {
  const Torch* const torch = torch_if_imported();
  return torch != nullptr &&
         PyType_IsSubtype(Py_TYPE(object.ptr()), reinterpret_cast<PyTypeObject*>(torch->tensor.ptr())) != 0;
}

Strided read_tensor(const char* name, nb::handle tensor, bool may_require_grad) {
  const Torch& torch = *torch_if_imported();
  const auto explain = [&] { torch.checks.attr("check_tensor")(name, tensor, may_require_grad); };
  const nb::handle type = tensor.type();
  if ((!type.is(torch.tensor) && !type.is(torch.parameter)) ||
      (!may_require_grad && POSENC_ATTRIBUTE(tensor, "requires_grad").is(Py_True)) ||
      POSENC_METHOD(tensor, "is_neg").is(Py_True) ||
      nb::cast<int>(POSENC_ATTRIBUTE(torch.forward_ad, "_current_level")) >= 0) {
    explain();
  }
  Strided result;
  if (!view_tensor(torch, name, tensor, result)) {
    explain();
    bad_value("{} has no memory of its own, as inside a torch.func transform; use posenc.torch.Rope there", name);
  }

  // A tensor whose storage was freed has its offset as its address.
  const auto offset = nb::cast<std::uintptr_t>(POSENC_METHOD(tensor, "storage_offset")) * (result.dtype.bits / 8U);
  if (reinterpret_cast<std::uintptr_t>(result.data) == offset && nb::cast<std::int64_t>(tensor.attr("numel")()) > 0) {
    bad_value("{} has no memory: its storage is empty, as after offloading", name);
  }
  return result;
}

void refuse_tracing() {
  const Torch& torch = *torch_if_imported();
  for (const nb::handle observer : torch.observers) {
    if (PyObject_IsTrue(observer().ptr()) == 0) continue;
    torch.checks.attr("refuse_tracing")();
    return;
  }
}

void note_written(nb::handle tensor) noexcept {
  PyObject* const result =
      PyObject_CallFunctionObjArgs(torch_if_imported()->increment_version.ptr(), tensor.ptr(), nullptr);
  if (result == nullptr) PyErr_WriteUnraisable(tensor.ptr());
  Py_XDECREF(result);
}

void* current_stream(nb::dlpack::device device) {
  const Torch& torch = *torch_if_imported();
  void* stream = nullptr;
  if (torch.table == nullptr) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives the handle as a number.
    return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(torch.checks.attr("stream_of")(device.device_id)));
  }
  if (torch.table->current_stream(device.device_type, device.device_id, &stream) != 0) throw nb::python_error();
  return stream;
}

}  // namespace posenc::python
