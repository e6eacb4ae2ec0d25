// What every file of the binding uses: errors as exceptions, and enums as strings.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc::python {

namespace nb = nanobind;
using namespace nb::literals;

// A message may quote a file's bytes, which need not be UTF-8.
inline nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

inline nb::typed<nb::list, nb::str> to_strs(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

inline nb::object class_name(nb::handle object) { return object.type().attr("__name__"); }

[[noreturn]] inline void raise(PyObject* type, const nb::str& message) {
  PyErr_SetObject(type, message.ptr());
  throw nb::python_error();
}

template <class... Values>
[[noreturn]] void bad_value(const char* format, const Values&... values) {
  raise(PyExc_ValueError, nb::str(format).format(values...));
}

template <class... Values>
[[noreturn]] void bad_type(const char* format, const Values&... values) {
  raise(PyExc_TypeError, nb::str(format).format(values...));
}

inline void check(const Status& status) {
  if (!status.ok()) raise(PyExc_ValueError, to_str(status.message()));
}

template <class T>
T checked(Result<T> result) {
  if (!result.ok()) raise(PyExc_ValueError, to_str(result.message()));
  return std::move(result).value();
}

template <class Call>
auto without_gil(const Call& call) {
  const nb::gil_scoped_release release;
  return call();
}

template <class... Keywords>
nb::dict make_dict(Keywords&&... keywords) {
  return nb::borrow<nb::dict>(nb::builtins()["dict"](std::forward<Keywords>(keywords)...));
}

// A name that is interned once. Making it anew would take as long as the rest of a one-token call.
#define POSENC_NAME(text)                                         \
  ([] {                                                           \
    static PyObject* interned = PyUnicode_InternFromString(text); \
    return interned;                                              \
  }())
#define POSENC_ATTRIBUTE(object, text) nb::getattr(object, nb::handle(POSENC_NAME(text)))
#define POSENC_METHOD(object, text) nb::handle(object).attr(nb::handle(POSENC_NAME(text)))()

// A class of posenc._layer. Not a static with an initialiser: its lock, held during an import, could deadlock with the
// GIL.
#define POSENC_CLASS(text)                                                                \
  ([] {                                                                                   \
    static nb::handle type;                                                               \
    if (!type) type = nb::getattr(nb::module_::import_("posenc._layer"), text).release(); \
    return type;                                                                          \
  }())

inline float number(const char* name, nb::handle object) {
  float value = 0;
  if (!nb::try_cast(object, value)) bad_type("{} is {!r}; it must be a number", name, object);
  return value;
}

inline nb::dlpack::dltensor dltensor_of(const nb::ndarray<nb::ro>& array) {
  return {const_cast<void*>(array.data()),
          {array.device_type(), array.device_id()},
          static_cast<std::int32_t>(array.ndim()),
          array.dtype(),
          const_cast<std::int64_t*>(array.shape_ptr()),
          const_cast<std::int64_t*>(array.stride_ptr())};
}

// A __reduce__ that calls the object's class.
inline nb::tuple remake(nb::handle self, const nb::tuple& arguments, const nb::dict& keywords) {
  return nb::make_tuple(nb::module_::import_("functools").attr("partial")(self.type(), **keywords), arguments);
}

inline bool is_anything(PyObject* /*object*/) { return true; }

// An enum is a string in Python. `Choices<E>::type` is its Literal type, with the names in the enumerators' order.
template <class Enum>
struct Choices;

#define POSENC_CHOICES(Enum, names)                                                   \
  template <>                                                                         \
  struct Choices<Enum> {                                                              \
    static constexpr std::string_view list = names;                                   \
    static constexpr auto type = nb::detail::const_name("typing.Literal[" names "]"); \
  }

// The name at `index` in a list such as "'half', 'interleaved'"; empty past the end.
constexpr std::string_view choice_at(std::string_view list, std::size_t index) {
  for (; index > 0; --index) {
    const std::size_t comma = list.find(", ");
    if (comma == std::string_view::npos) return {};
    list.remove_prefix(comma + 2);
  }
  return list.substr(1, list.find('\'', 1) - 1);
}

template <class Enum>
Enum enum_named(nb::handle given) {
  const auto name = nb::cast<std::string_view>(given);
  for (std::size_t index = 0; !choice_at(Choices<Enum>::list, index).empty(); ++index) {
    if (choice_at(Choices<Enum>::list, index) == name) return static_cast<Enum>(index);
  }
  bad_value("{!r} is none of {}", given, Choices<Enum>::list);
}

POSENC_CHOICES(Pairing, "'half', 'interleaved'");
POSENC_CHOICES(Placement, "'front', 'back'");
POSENC_CHOICES(ElementType, "'float32', 'float16', 'bfloat16'");

// Each adds one file's names to the module.
void bind_scaling(nb::module_& module);
void bind_rope(nb::module_& module);
void bind_rotation(nb::module_& module, nb::class_<Rope>& rope);
void bind_angles(nb::module_& module, nb::class_<Rope>& rope);
void bind_cache(nb::module_& module);
void bind_layer(nb::module_& module, nb::class_<Rope>& rope);
void bind_analysis(nb::module_& module);
void bind_search(nb::module_& module);
void bind_absolute(nb::module_& module);
void bind_relative(nb::module_& module);
void bind_multimodal(nb::module_& module);
void bind_models(nb::module_& module);
void bind_readers(nb::module_& module);
void bind_diagnose(nb::module_& module);

}  // namespace posenc::python

namespace nanobind::detail {

// With the same arguments as nanobind's own caster for enums, so that the constraint makes this the more special.
template <class Enum>
  requires requires { posenc::python::Choices<Enum>::list; }
struct type_caster<Enum, enable_if_t<std::is_enum_v<Enum>>> {
  using Value = Enum;
  using Choices = posenc::python::Choices<Enum>;
  static constexpr auto Name = Choices::type;  // NOLINT(readability-identifier-naming)
  template <class>
  using Cast = Enum;

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    given = source;
    return isinstance<str>(source);
  }

  template <class>
  [[nodiscard]] bool can_cast() const noexcept {
    std::string_view name;
    for (std::size_t index = 0; try_cast(given, name) && !posenc::python::choice_at(Choices::list, index).empty();
         ++index) {
      if (posenc::python::choice_at(Choices::list, index) == name) return true;
    }
    return false;
  }

  // An unknown name is refused here, because from_python can only make it a TypeError.
  explicit operator Enum() const { return posenc::python::enum_named<Enum>(given); }

  static handle from_cpp(Enum choice, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return posenc::python::to_str(posenc::python::choice_at(Choices::list, static_cast<std::size_t>(choice))).release();
  }

  handle given;
};

}  // namespace nanobind::detail
