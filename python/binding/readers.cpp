// Reading models' files.
#include "readers.hpp"

#include "posenc/adapters/read.hpp"
#include "posenc/models/config/rope_from_block.hpp"

namespace posenc::python {
namespace {

struct SourceArgument : nb::object {
  NB_OBJECT_DEFAULT(SourceArgument, object, "str | os.PathLike[str] | typing.Any", is_anything)
};

}  // namespace

Rope rope_from_block(const RopeOptions& options, nb::handle block) {
  return checked(detail::rope_from_block(options, json_text("scaling", block)));
}

void bind_readers(nb::module_& module) {
  module.attr("ModelWarning") = nb::steal(PyErr_NewExceptionWithDoc(
      nb::str("{}.ModelWarning").format(module.attr("__name__")).c_str(),
      "A setting in a model's file that was ignored, or looks like a mistake.", PyExc_UserWarning, nullptr));
  module.def(
      "read",
      [](const SourceArgument& source, Name family, Block scaling, bool strict, const Keys& ignored_keys) {
        auto options = options_of<ReadOptions>(family, scaling, strict);
        options.ignored_keys = ignored_keys;
        if (std::filesystem::path path; nb::try_cast(source, path)) {
          return with_warnings(without_gil([&] { return read(path, options); }));
        }
        if (!nb::hasattr(source, "to_json_string")) {
          bad_type("path is a {}; it must be a path or a Transformers config. For a dict, call read_json",
                   class_name(source));
        }
        const std::string text = json_text("path", source);
        return with_warnings(without_gil([&] { return hugging_face::read_text(text, options); }));
      },
      "path"_a, nb::kw_only(), "family"_a = nb::none(), "scaling"_a = nb::none(), "strict"_a = false,
      "ignored_keys"_a = Keys(),
      "Reads a model's folder, config.json, params.json or GGUF file, or a Transformers config object, and issues its\n"
      "warnings as ModelWarning. `family` overrides the model type, `scaling` is a block such as\n"
      "{'rope_type': 'yarn', 'factor': 4} to use in place of the file's, and `strict` makes any doubt an error. A key\n"
      "that may change positions and is not applied is an error, unless `ignored_keys` names it.");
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
