// Reading models' files.
#include "readers.hpp"

#include "posenc/adapters/read.hpp"

namespace posenc::python {

void bind_readers(nb::module_& module) {
  module.attr("ModelWarning") = nb::steal(PyErr_NewExceptionWithDoc(
      nb::str("{}.ModelWarning").format(module.attr("__name__")).c_str(),
      "A setting in a model's file that was ignored, or looks like a mistake.", PyExc_UserWarning, nullptr));
  module.def(
      "read",
      [](const std::filesystem::path& path, Name family, Block scaling, bool strict, const Keys& ignored_keys) {
        auto options = options_of<ReadOptions>(family, scaling, strict);
        options.ignored_keys = ignored_keys;
        return with_warnings(without_gil([&] { return read(path, options); }));
      },
      "path"_a, nb::kw_only(), "family"_a = nb::none(), "scaling"_a = nb::none(), "strict"_a = false,
      "ignored_keys"_a = Keys(),
      "Reads a model's folder, config.json, params.json or GGUF file, and issues its warnings as ModelWarning.\n"
      "`family` overrides the model type, `scaling` is a block such as {'rope_type': 'yarn', 'factor': 4} to use in\n"
      "place of the file's, and `strict` makes any doubt an error.");
  module.def(
      "read_json",
      [](const JsonArgument& config, Name family, Block scaling, bool strict, const Keys& ignored_keys) {
        auto options = options_of<ReadOptions>(family, scaling, strict);
        options.ignored_keys = ignored_keys;
        const std::string text = json_text("config", config);
        return with_warnings(without_gil([&] { return hugging_face::read_text(text, options); }));
      },
      "config"_a, nb::kw_only(), "family"_a = nb::none(), "scaling"_a = nb::none(), "strict"_a = false,
      "ignored_keys"_a = Keys(), "As read, from the contents of a config.json: a dict, or its text.");
  bind_diff_and_extend(module);
}

}  // namespace posenc::python
