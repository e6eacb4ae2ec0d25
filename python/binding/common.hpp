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

POSENC_CHOICES(Pairing, "'half', 'interleaved'");
POSENC_CHOICES(Placement, "'front', 'back'");
POSENC_CHOICES(ElementType, "'float32', 'float16', 'bfloat16'");

// Each adds one file's names to the module.
void bind_scaling(nb::module_& module);
void bind_rope(nb::module_& module);
void bind_rotation(nb::module_& module, nb::class_<Rope>& rope);
void bind_angles(nb::module_& module, nb::class_<Rope>& rope);
void bind_norm(nb::module_& module);
void bind_cache(nb::module_& module);
void bind_cache_calls(nb::module_& module, nb::class_<Rope>& rope);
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
    std::string_view name;
    if (!try_cast(source, name)) return false;
    for (std::size_t index = 0; !posenc::python::choice_at(Choices::list, index).empty(); ++index) {
      if (posenc::python::choice_at(Choices::list, index) == name) value = static_cast<Enum>(index);
    }
    return true;
  }

  template <class>
  [[nodiscard]] bool can_cast() const noexcept {
    return value.has_value();
  }

  // An unknown name is refused here, because from_python can only make it a TypeError.
  explicit operator Enum() const {
    if (!value) posenc::python::bad_value("{!r} is none of {}", given, Choices::list);
    return *value;
  }

  static handle from_cpp(Enum choice, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return posenc::python::to_str(posenc::python::choice_at(Choices::list, static_cast<std::size_t>(choice))).release();
  }

  handle given;
  std::optional<Enum> value;
};

}  // namespace nanobind::detail
