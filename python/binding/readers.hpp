// What the bindings of read, diff and extend share.
#pragma once

#include <nanobind/stl/filesystem.h>

#include "common.hpp"

namespace posenc::python {

struct JsonArgument : nb::object {
  NB_OBJECT_DEFAULT(JsonArgument, object, "str | dict[str, typing.Any]", is_anything)
};

inline std::string json_text(const char* name, nb::handle json) {
  if (nb::isinstance<nb::str>(json)) return nb::cast<std::string>(json);
  // A Transformers config, with the values that its class would fill in.
  if (nb::hasattr(json, "to_json_string"))
    return nb::cast<std::string>(json.attr("to_json_string")("use_diff"_a = false));
  if (!nb::isinstance<nb::dict>(json)) bad_type("{} is a {}; it must be a dict or JSON text", name, class_name(json));
  return nb::cast<std::string>(nb::module_::import_("json").attr("dumps")(json));
}

template <class Options>
Options options_of(const std::optional<std::string>& family, const std::optional<JsonArgument>& scaling, bool strict) {
  Options options;
  options.family = family.value_or("");
  options.scaling = scaling ? json_text("scaling", *scaling) : "";
  options.strict = strict;
  return options;
}

inline void warn_of(const std::vector<std::string>& warnings) {
  const nb::object category = nb::module_::import_("posenc._core").attr("ModelWarning");
  for (const std::string& warning : warnings) {
    if (PyErr_WarnEx(category.ptr(), to_str(warning).c_str(), 1) != 0) throw nb::python_error();
  }
}

template <class Read>
Read with_warnings(Result<Read> result) {
  Read read = checked(std::move(result));
  warn_of(read.warnings);
  return read;
}

using Keys = std::vector<std::string>;
using Name = const std::optional<std::string>&;
using Block = const std::optional<JsonArgument>&;

// `options` with a config's scaling block, a dict or JSON text, which may also give the base and the M-RoPE sections.
Rope rope_from_block(const RopeOptions& options, nb::handle block);

void bind_diff_and_extend(nb::module_& module);

}  // namespace posenc::python
