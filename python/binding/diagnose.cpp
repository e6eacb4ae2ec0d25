#include "posenc/testing/diagnose.hpp"

#include <cstring>
#include <sstream>

#include "array.hpp"
#include "record.hpp"

namespace posenc::python {

POSENC_CHOICES(FaultKind, "'layout', 'direction', 'magnitude', 'frequencies', 'offset', 'precision', 'other'");

namespace {

struct KernelArgument : nb::object {
  NB_OBJECT_DEFAULT(KernelArgument, object,
                    "collections.abc.Callable[[numpy.typing.NDArray[numpy.int64], "
                    "numpy.typing.NDArray[numpy.float32]], object]",
                    PyCallable_Check)
};

// The kernel gets arrays of its own, since it may keep them.
void call_kernel(nb::handle kernel, std::int64_t axes, std::span<const std::int64_t> positions, const Heads<float>& x) {
  const std::vector list(positions.begin(), positions.end());
  const std::span values(x.data(), detail::to_size(x.tokens() * x.heads() * x.dim()));
  const nb::object input =
      nb::cast(to_numpy(std::vector(values.begin(), values.end()), {x.tokens(), x.heads(), x.dim()}));
  const nb::object shape = input.attr("shape");

  nb::object output = kernel(axes > 1 ? to_numpy(list, {axes, x.tokens()}) : to_numpy(list, {x.tokens()}), input);
  if (output.is_none()) output = input;
  // NumPy cannot read a tensor that is on a GPU, is bfloat16, or needs a gradient.
  if (is_tensor(output)) output = output.attr("detach")().attr("cpu")().attr("float")();
  if (!nb::hasattr(output, "shape")) {
    bad_type("the kernel returned a {}; it must return x rotated, or rotate it in place and return None",
             class_name(output));
  }
  const Array rotated("the kernel's result", numpy().attr("asarray")(output, "f4", "order"_a = "C"), Access::read);
  if (!rotated.shape_tuple().equal(shape)) {
    bad_value("the kernel returned the shape {}; it must keep x's, {}", rotated.shape_tuple(), shape);
  }
  std::memcpy(values.data(), rotated.data(), values.size_bytes());
}

Diagnosis diagnose_kernel(const KernelArgument& kernel, const Rope& rope, std::int64_t head_dim, std::int64_t length,
                          ElementType dtype, bool exact_angles, std::int64_t heads) {
  const auto probe = [&](std::span<const std::int64_t> positions, const Heads<float>& x) {
    const nb::gil_scoped_acquire acquire;
    call_kernel(kernel, rope.axes().count, positions, x);
  };
  Diagnosis diagnosis =
      without_gil([&] { return diagnose(probe, rope, {head_dim, length, dtype, exact_angles, heads}); });
  if (!diagnosis.error.empty()) raise(PyExc_ValueError, to_str(diagnosis.error));
  return diagnosis;
}

std::string text_of(const Diagnosis& diagnosis) {
  std::ostringstream text;
  text << diagnosis;
  return text.str();
}

}  // namespace

void bind_diagnose(nb::module_& module) {
  record<Fault>(module, "Fault",
                "One thing that a kernel does wrong. The message's wording may change between releases.",
                POSENC_FIELD(Fault, kind), POSENC_FIELD(Fault, message));
  nb::class_<Diagnosis>(module, "Diagnosis", "What diagnose found. It is true if the kernel is right.")
      .def_prop_ro("ok", &Diagnosis::ok)
      .def_ro("faults", &Diagnosis::faults, "At most one of each kind.")
      .def("__bool__", &Diagnosis::ok)
      .def("__getstate__", [](const Diagnosis& self) { return nb::make_tuple(self.faults); })
      .def("__setstate__", [](Diagnosis* self,
                              const nb::tuple& state) { new (self) Diagnosis{nb::cast<std::vector<Fault>>(state[0])}; })
      .def("__str__", text_of)
      .def("__repr__", [](const Diagnosis& self) { return "<Diagnosis: " + text_of(self) + ">"; });

  const DiagnoseOptions defaults;
  module.def("diagnose", diagnose_kernel, "kernel"_a, "rope"_a, "head_dim"_a, "length"_a, "dtype"_a = defaults.dtype,
             nb::kw_only(), "exact_angles"_a = defaults.exact_angles, "heads"_a = defaults.heads,
             "Probes a kernel, and says how it differs from `rope` at positions below `length`.\n\n"
             "kernel(positions, x) gets int64 [tokens] or [axes, tokens] and float32 [tokens, heads, head_dim] NumPy\n"
             "arrays. It returns x rotated, as any array or tensor, or rotates it in place and returns None. `dtype`\n"
             "is what it computes in, and exact_angles makes a fault of float32 angles. Its exceptions pass through.");
  module.def(
      "rotation_tolerance", rotation_tolerance, "rope"_a, "dtype"_a, "position"_a, "exact_angles"_a = false,
      "How far a correct kernel that computes in `dtype` may be from the exact rotation, for inputs in [-1, 1].");
}

}  // namespace posenc::python
