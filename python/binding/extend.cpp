// Comparing and extending models' files.
#include "posenc/adapters/extend.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "../../src/command/counts.hpp"
#include "../../src/command/output_file.hpp"
#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/read.hpp"
#include "readers.hpp"
#include "scaling.hpp"

namespace posenc::python {

POSENC_CHOICES(cli::OutputKind, "'config', 'svg', 'png', 'pdf'");

namespace {

struct ModelArgument : nb::object {
  NB_OBJECT_DEFAULT(ModelArgument, object, "ModelPositions | str | os.PathLike[str]", is_anything)
};

ModelPositions model_of(nb::handle given, const Keys& ignored_keys) {
  if (nb::isinstance<ModelPositions>(given)) return nb::cast<ModelPositions>(given);
  std::filesystem::path path;
  if (!nb::try_cast(given, path)) bad_type("diff got a {}; it takes paths, or what read returns", class_name(given));
  return with_warnings(without_gil([&] { return read(path, {.ignored_keys = ignored_keys}); }));
}

// A struct is pickled as the tuple of these members, which must be all that it has.
template <class Struct, class... Owner, class... T>
void add_pickling(nb::class_<Struct>& type, T Owner::*... members) {
  type.def("__getstate__", [members...](const Struct& self) { return std::tuple(self.*members...); });
  type.def("__setstate__", [members...](Struct* self, const std::tuple<T...>& state) {
    Struct made;
    std::tie(made.*members...) = state;
    new (self) Struct(std::move(made));
  });
}

void bind_diff(nb::module_& module) {
  nb::class_<Difference> difference(module, "Difference", "One way in which the models A and B differ.");
  add_pickling(difference, &Difference::subject, &Difference::layers, &Difference::message);
  difference.def_ro("subject", &Difference::subject, "Such as 'frequencies', 'magnitude' or 'pairing'.")
      .def_ro("layers", &Difference::layers, "Empty if it is not a matter of layers.")
      .def_prop_ro("message", [](const Difference& self) { return to_str(self.message); })
      .def("__repr__",
           [](nb::handle self) { return nb::str("<Difference in {0.subject}: {0.message}>").format(self); });
  nb::class_<ModelDiff> found(module, "ModelDiff", "What diff found. str() gives it in words.");
  add_pickling(found, &ModelDiff::differences, &ModelDiff::notes);
  found.def_prop_ro("same", &ModelDiff::same)
      .def_ro("differences", &ModelDiff::differences)
      .def_ro("notes", &ModelDiff::notes, "What is not the same but changes no rotation.")
      .def("__str__", [](const ModelDiff& self) { return to_str(self.text()); })
      .def("__repr__", [](const ModelDiff& self) {
        return nb::str("<ModelDiff: {}>").format(to_str(self.text()).attr("rstrip")());
      });
  module.def(
      "diff",
      [](const ModelArgument& a, const ModelArgument& b, const Keys& ignored_keys) {
        const ModelPositions first = model_of(a, ignored_keys);
        const ModelPositions second = model_of(b, ignored_keys);
        return checked(without_gil([&] { return diff(first, second); }));
      },
      "a"_a, "b"_a, nb::kw_only(), "ignored_keys"_a = nb::tuple(),
      "Whether two models encode positions alike, in any formats. It compares results, not spellings, and raises\n"
      "ValueError if it finds no difference but could not compare all. `ignored_keys` is for reading a path.");
}

using Paths = std::vector<std::filesystem::path>;
using Length = const std::variant<std::int64_t, std::string>&;

struct MethodArgument : nb::object {
  NB_OBJECT_DEFAULT(MethodArgument, object, "str | Scaling", is_anything)
};

struct ScalingArgument : nb::object {
  NB_OBJECT_DEFAULT(ScalingArgument, object, "Scaling | str | dict[str, typing.Any]", is_anything)
};

// It remembers its source, so that saving cannot replace that.
struct SourcedConfig : ExtendedConfig {
  Paths inputs;
};

std::int64_t length_of(Length given) {
  const auto* text = std::get_if<std::string>(&given);
  if (text == nullptr) return std::get<std::int64_t>(given);
  const std::optional<std::int64_t> length = cli::parse_length(*text);
  if (!length) bad_value("the length is {!r}; it must be {}", *text, cli::length_rule);
  return *length;
}

template <class... Named>
ExtendPolicy extend_policy(const Scaling& scaling, std::type_identity<std::variant<Scaling, Named...>> /*choices*/) {
  const nb::object given = to_python(scaling);
  ExtendPolicy policy = scaling;
  const auto take = [&]<class One>(std::type_identity<One> /*type*/) {
    if (nb::isinstance<Policy<One>>(given)) policy.emplace<One>(nb::cast<const Policy<One>&>(given));
  };
  (take(std::type_identity<Named>()), ...);
  return policy;
}

ExtendOptions extend_options(Length length, const std::optional<MethodArgument>& method,
                             const std::optional<ScalingArgument>& scaling, Name family, bool strict,
                             const Keys& keys) {
  ExtendOptions options{
      .length = length_of(length), .family = family.value_or(""), .strict = strict, .ignored_keys = keys};
  if (method && scaling) bad_value("give a method or a scaling, not both");
  const nb::handle given = method ? nb::handle(*method) : (scaling ? nb::handle(*scaling) : nb::none());
  if (nb::isinstance<Scaling>(given)) {
    options.policy = extend_policy(nb::cast<Scaling>(given), std::type_identity<ExtendPolicy>());
  } else if (scaling) {
    options.scaling = json_text("scaling", given);
  } else if (method && !nb::try_cast(given, options.method)) {
    bad_type("method is a {}; it must be a name such as 'yarn', or a posenc.Scaling", class_name(given));
  }
  return options;
}

void raise_if(const std::optional<Error>& error) {
  if (error) raise(PyExc_ValueError, to_str(error->message));
}

void write_output(const cli::Output& output, std::string_view data) {
  const nb::object stream = nb::module_::import_("sys").attr("stdout");
  if (!stream.is_none()) stream.attr("flush")();  // The output may be that stream.
  raise_if(without_gil([&] { return cli::write_output(output, data); }));
}

nb::typed<nb::dict, nb::str, nb::any> parsed(const std::string& text) {
  return nb::cast<nb::dict>(nb::module_::import_("json").attr("loads")(to_str(text)));
}

void bind_extended_config(nb::module_& module) {
  nb::class_<SourcedConfig> type(module, "ExtendedConfig", "A config.json for a longer window.");
  add_pickling(type, &SourcedConfig::text, &SourcedConfig::model, &SourcedConfig::warnings, &SourcedConfig::scaling,
               &SourcedConfig::inputs);
  type.def_prop_ro("text", [](const SourcedConfig& self) { return to_str(self.text); })
      .def_prop_ro(
          "config", [](const SourcedConfig& self) { return parsed(self.text); }, "The text, parsed.")
      .def_prop_ro(
          "scaling", [](const SourcedConfig& self) { return parsed(self.scaling); },
          "The block with which, as read's `scaling`, the original rotates as `model` does.")
      .def_ro("model", &SourcedConfig::model, "What posenc reads from the text.")
      .def_prop_ro("warnings", [](const SourcedConfig& self) { return to_strs(self.warnings); })
      .def(
          "save",
          [](const SourcedConfig& self, const std::filesystem::path& path, Paths inputs) {
            inputs.insert(inputs.end(), self.inputs.begin(), self.inputs.end());
            write_output({path, cli::OutputKind::config, std::move(inputs)}, self.text);
          },
          "path"_a, "inputs"_a = nb::tuple(),
          "Writes the text whole or not at all, as the command's -o does. A folder means its config.json. It replaces\n"
          "only a model's config, and a link rather than its target. Raises ValueError if it cannot write, or if "
          "`path`\n"
          "is the file that extend read or one of `inputs`.")
      .def("__repr__", [](const SourcedConfig& self) { return nb::str("<ExtendedConfig: {!r}>").format(self.model); });
}

void bind_extend(nb::module_& module) {
  using Method = const std::optional<MethodArgument>&;
  using Given = const std::optional<ScalingArgument>&;
  module.def(
      "extend",
      [](const std::filesystem::path& path, Length length, Method method, Given scaling, Name family, bool strict,
         const Keys& keys) {
        const ExtendOptions options = extend_options(length, method, scaling, family, strict, keys);
        return SourcedConfig{with_warnings(without_gil([&] { return extend(path, options); })), {absolute(path)}};
      },
      "path"_a, "length"_a, "method"_a = nb::none(), nb::kw_only(), "scaling"_a = nb::none(), "family"_a = nb::none(),
      "strict"_a = false, "ignored_keys"_a = nb::tuple(),
      "Rewrites a config.json, or that of a folder, for a window of `length` tokens, such as 32768 or '32k'. It "
      "writes\n"
      "no file. `method` is 'yarn' (the default), 'ntk', 'ntk_by_parts', 'linear', 'llama3' or 'dynamic'. Or it is a\n"
      "policy such as Yarn(...), whose frequencies Transformers then has, or ValueError if no config can express it.\n"
      "Instead, `scaling` may be a policy, or a block as for read.");
  module.def(
      "extend_json",
      [](const JsonArgument& config, Length length, Method method, Given scaling, Name family, bool strict,
         const Keys& keys) {
        const ExtendOptions options = extend_options(length, method, scaling, family, strict, keys);
        const std::string text = json_text("config", config);
        return SourcedConfig{with_warnings(without_gil([&] { return extend_text(text, options); })), {}};
      },
      "config"_a, "length"_a, "method"_a = nb::none(), nb::kw_only(), "scaling"_a = nb::none(), "family"_a = nb::none(),
      "strict"_a = false, "ignored_keys"_a = nb::tuple(),
      "As extend, from the contents of a config.json: a dict, or its text.");
}

// The rules of the posenc command, for the package's other commands.
void bind_command_rules(nb::module_& module) {
  module.def("_parse_length", length_of, "text"_a);
  module.def(
      "_check_output",
      [](const std::filesystem::path& path, cli::OutputKind kind, const Paths& inputs) {
        raise_if(cli::check_output({path, kind, inputs}));
      },
      "path"_a, "kind"_a, "inputs"_a = nb::tuple());
  module.def(
      "_write_output",
      [](const std::filesystem::path& path, cli::OutputKind kind, const nb::bytes& data, const Paths& inputs) {
        write_output({path, kind, inputs}, {data.c_str(), data.size()});
      },
      "path"_a, "kind"_a, "data"_a, "inputs"_a = nb::tuple());
}

}  // namespace

void bind_diff_and_extend(nb::module_& module) {
  bind_diff(module);
  bind_extended_config(module);
  bind_extend(module);
  bind_command_rules(module);
}

}  // namespace posenc::python
