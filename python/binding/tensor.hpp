// What only PyTorch's tensors need. PyTorch is never imported here: if it has not been, it has made no tensor.
#pragma once

#include "common.hpp"

namespace posenc::python {

// An array's memory, in DLPack's terms. Strides are in elements.
struct Strided {
  static constexpr std::size_t max_ndim = 6;

  // Raises if there are too many axes.
  void take(const char* name, const nb::dlpack::dltensor& tensor);

  std::byte* data = nullptr;
  nb::dlpack::device device{};
  nb::dlpack::dtype dtype{};
  std::size_t ndim = 0;
  std::int64_t shape[max_ndim]{};
  std::int64_t strides[max_ndim]{};
};

bool is_tensor(nb::handle object);

// Raises for a tensor whose bytes are not its values. `may_require_grad` is for weights.
Strided read_tensor(const char* name, nb::handle tensor, bool may_require_grad);

// Raises if PyTorch is recording a graph, in which this call would be missing.
void refuse_tracing();

// So that autograd notices if it had saved the old values for a backward pass.
void note_written(nb::handle tensor) noexcept;

// PyTorch's current stream on that device.
void* current_stream(nb::dlpack::device device);

}  // namespace posenc::python
