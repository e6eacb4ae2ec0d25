// Comparing and extending models' files.
#include "posenc/adapters/extend.hpp"

#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/read.hpp"
#include "readers.hpp"

namespace posenc::python {
namespace {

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

void bind_diff_and_extend(nb::module_& module) {
  bind_diff(module);
  bind_extend(module);
}

}  // namespace posenc::python
