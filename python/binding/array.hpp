// Borrows the memory of a NumPy array or a PyTorch tensor. Data is never copied: what cannot be borrowed is an error.
#pragma once

#include <initializer_list>

#include "common.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/format.hpp"
#include "posenc/core/heads.hpp"
#include "tensor.hpp"

namespace posenc::python {

// Arguments take any object, so that the error is Array's, which says what to do.
struct ArrayArgument : nb::object {
  NB_OBJECT_DEFAULT(ArrayArgument, object, "Array", is_anything)
};

// Where the arrays of one call are. All must be in the same place: the CPU, or one CUDA device.
struct Device {
  [[nodiscard]] bool is_gpu() const { return where.device_type == nb::device::cuda::value; }

  const char* first = nullptr;  // The array that settled it.
  nb::dlpack::device where{};
  bool may_be_traced = false;  // Set once a call has made sure that it is not.
};

enum class Access : std::uint8_t {
  weights,  // Read. It may be a model's parameter.
  numbers,  // Read, and few: positions or slots. They are copied if their bytes are swapped or oddly spaced.
  read,
  write,
};

class Array {
 public:
  // `name` is the argument's, for messages. Without a `device`, the array must be on the CPU.
  Array(const char* name, nb::handle object, Access access, Device* device = nullptr);
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) = delete;
  ~Array();

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] nb::handle object() const { return object_; }
  [[nodiscard]] std::byte* data() const { return memory_.data; }
  [[nodiscard]] std::size_t ndim() const { return memory_.ndim; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t shape(std::size_t axis) const { return memory_.shape[axis]; }
  [[nodiscard]] std::int64_t stride(std::size_t axis) const { return memory_.strides[axis]; }  // In elements.
  [[nodiscard]] std::int64_t item_bytes() const { return memory_.dtype.bits / 8; }
  [[nodiscard]] bool holds(nb::dlpack::dtype_code code, int bits) const {
    const nb::dlpack::dtype& dtype = memory_.dtype;
    return dtype.code == static_cast<std::uint8_t>(code) && dtype.bits == bits && dtype.lanes == 1;
  }
  [[nodiscard]] std::optional<Format> float_format() const;  // An element type or fp8.
  [[nodiscard]] bool is_contiguous() const;

  [[nodiscard]] nb::tuple shape_tuple() const;
  [[nodiscard]] nb::object dtype_name() const { return nb::getattr(object_, "dtype", nb::str("another type")); }

  // These raise if the array is of another kind.
  [[nodiscard]] ElementType element_type() const;
  void require_contiguous_channels() const;
  [[nodiscard]] detail::View matrix() const;  // [rows, width], as one head per token.
  [[nodiscard]] std::span<float> floats() const;

 private:
  void borrow_numpy(nb::handle array, Access access);
  void check_device(Device* device) const;

  const char* name_;
  nb::object object_;
  nb::ndarray<nb::ro> export_;  // Keeps the memory of anything but a tensor.
  Strided memory_;
  std::int64_t size_ = 1;
  bool is_written_tensor_ = false;
};

nb::handle numpy();

// Returns call(heads) for the Heads of the view's element type.
template <class Call>
decltype(auto) with_heads(const detail::View& view, const Call& call) {
  return detail::with_element_type(
      view.type, [&]<class T>(std::type_identity<T> /*type*/) { return call(detail::ViewAccess::heads<T>(view)); });
}

template <class Call>
decltype(auto) with_heads(const detail::View& one, const detail::View& other, const Call& call) {
  return with_heads(one, [&](const auto& a) { return with_heads(other, [&](const auto& b) { return call(a, b); }); });
}

template <class T>
using NumpyArray = nb::ndarray<nb::numpy, T>;

// A NumPy array that owns `values`.
template <class T>
NumpyArray<T> to_numpy(std::vector<T> values, std::initializer_list<std::int64_t> shape) {
  auto* const owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  const std::vector<std::size_t> sizes(shape.begin(), shape.end());
  return NumpyArray<T>(owned->data(), sizes.size(), sizes.data(), owner);
}

}  // namespace posenc::python
