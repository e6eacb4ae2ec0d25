// Reading, comparing and extending models' files.
#include <nanobind/stl/filesystem.h>

#include "common.hpp"
#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/extend.hpp"
#include "posenc/adapters/read.hpp"

namespace posenc::python {
namespace {

struct JsonArgument : nb::object {
  NB_OBJECT_DEFAULT(JsonArgument, object, "str | dict[str, typing.Any]", is_anything)
};

std::string json_text(const char* name, nb::handle json) {
  if (nb::isinstance<nb::str>(json)) return nb::cast<std::string>(json);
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

void warn_of(const std::vector<std::string>& warnings) {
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

using Name = const std::optional<std::string>&;
using Block = const std::optional<JsonArgument>&;

struct ModelArgument : nb::object {
  NB_OBJECT_DEFAULT(ModelArgument, object, "ModelPositions | str | os.PathLike[str]", is_anything)
};

ModelPositions model_of(nb::handle given) {
  if (nb::isinstance<ModelPositions>(given)) return nb::cast<ModelPositions>(given);
  std::filesystem::path path;
  if (!nb::try_cast(given, path)) bad_type("diff got a {}; it takes paths, or what read returns", class_name(given));
  return with_warnings(without_gil([&] { return read(path); }));
}

void bind_diff(nb::module_& module) {
  nb::class_<Difference>(module, "Difference", "One way in which the models A and B differ.")
      .def_ro("subject", &Difference::subject, "Such as 'frequencies', 'magnitude' or 'pairing'.")
      .def_ro("layers", &Difference::layers, "Empty if it is not a matter of layers.")
      .def_prop_ro("message", [](const Difference& self) { return to_str(self.message); })
      .def("__repr__",
           [](nb::handle self) { return nb::str("<Difference in {0.subject}: {0.message}>").format(self); });
  nb::class_<ModelDiff>(module, "ModelDiff", "What diff found. str() gives it in words.")
      .def_prop_ro("same", &ModelDiff::same)
      .def_ro("differences", &ModelDiff::differences)
      .def_ro("notes", &ModelDiff::notes, "What is not the same but changes no rotation.")
      .def("__str__", [](const ModelDiff& self) { return to_str(self.text()); })
      .def("__repr__", [](const ModelDiff& self) {
        return nb::str("<ModelDiff: {}>").format(to_str(self.text()).attr("rstrip")());
      });
  module.def(
      "diff",
      [](const ModelArgument& a, const ModelArgument& b) {
        const ModelPositions first = model_of(a);
        const ModelPositions second = model_of(b);
        return checked(without_gil([&] { return diff(first, second); }));
      },
      "a"_a, "b"_a, "Whether two models encode positions alike, in any formats. It compares results, not spellings.");
}

ExtendOptions extend_options(std::int64_t length, Name method, Block scaling, Name family, bool strict) {
  auto options = options_of<ExtendOptions>(family, scaling, strict);
  options.length = length;
  options.method = method.value_or("");
  return options;
}

void bind_extend(nb::module_& module) {
  nb::class_<ExtendedConfig>(module, "ExtendedConfig", "A config.json for a longer window.")
      .def_prop_ro("text", [](const ExtendedConfig& self) { return to_str(self.text); })
      .def_ro("model", &ExtendedConfig::model, "What posenc reads from the text.")
      .def_prop_ro("warnings", [](const ExtendedConfig& self) { return to_strs(self.warnings); })
      .def("__repr__", [](const ExtendedConfig& self) { return nb::str("<ExtendedConfig: {!r}>").format(self.model); });
  module.def(
      "extend",
      [](const std::filesystem::path& path, std::int64_t length, Name method, Block scaling, Name family, bool strict) {
        const ExtendOptions options = extend_options(length, method, scaling, family, strict);
        return with_warnings(without_gil([&] { return extend(path, options); }));
      },
      "path"_a, "length"_a, "method"_a = nb::none(), nb::kw_only(), "scaling"_a = nb::none(), "family"_a = nb::none(),
      "strict"_a = false,
      "Rewrites a config.json, or that of a folder, for a window of `length` tokens. It writes no file.\n"
      "`method` is 'yarn' (the default), 'ntk', 'ntk_by_parts', 'linear', 'llama3' or 'dynamic'; or give a `scaling`\n"
      "block as for read.");
  module.def(
      "extend_json",
      [](const JsonArgument& config, std::int64_t length, Name method, Block scaling, Name family, bool strict) {
        const ExtendOptions options = extend_options(length, method, scaling, family, strict);
        const std::string text = json_text("config", config);
        return with_warnings(without_gil([&] { return extend_text(text, options); }));
      },
      "config"_a, "length"_a, "method"_a = nb::none(), nb::kw_only(), "scaling"_a = nb::none(), "family"_a = nb::none(),
      "strict"_a = false, "As extend, from the contents of a config.json: a dict, or its text.");
}

}  // namespace

void bind_readers(nb::module_& module) {
  module.attr("ModelWarning") = nb::steal(PyErr_NewExceptionWithDoc(
      nb::str("{}.ModelWarning").format(module.attr("__name__")).c_str(),
      "A setting in a model's file that was ignored, or looks like a mistake.", PyExc_UserWarning, nullptr));
  module.def(
      "read",
      [](const std::filesystem::path& path, Name family, Block scaling, bool strict) {
        const auto options = options_of<ReadOptions>(family, scaling, strict);
        return with_warnings(without_gil([&] { return read(path, options); }));
      },
      "path"_a, nb::kw_only(), "family"_a = nb::none(), "scaling"_a = nb::none(), "strict"_a = false,
      "Reads a model's folder, config.json, params.json or GGUF file, and issues its warnings as ModelWarning.\n"
      "`family` overrides the model type, `scaling` is a block such as {'rope_type': 'yarn', 'factor': 4} to use in\n"
      "place of the file's, and `strict` makes any doubt an error.");
  module.def(
      "read_json",
      [](const JsonArgument& config, Name family, Block scaling, bool strict) {
        const auto options = options_of<hugging_face::Options>(family, scaling, strict);
        const std::string text = json_text("config", config);
        return with_warnings(without_gil([&] { return hugging_face::read_text(text, options); }));
      },
      "config"_a, nb::kw_only(), "family"_a = nb::none(), "scaling"_a = nb::none(), "strict"_a = false,
      "As read, from the contents of a config.json: a dict, or its text.");
  bind_diff(module);
  bind_extend(module);
}

}  // namespace posenc::python
