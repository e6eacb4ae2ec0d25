// Reads the models, runs a command on them, and delivers its output.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <system_error>
#include <utility>

#include "commands.hpp"
#include "output.hpp"
#include "output_file.hpp"
#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/extend.hpp"
#include "posenc/adapters/read.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

struct Outcome {
  std::string text;
  int status = 0;
};

Result<Outcome> outcome_of(Result<std::string> text) {
  if (!text.ok()) return Error{text.message()};
  return Outcome{std::move(text).value()};
}

void warn(const std::string& file, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    std::cerr << "posenc: warning: " << printable(file) << ": " << printable(warning) << '\n';
  }
}

// A model goes by its folder, unless its file has a name of its own.
std::string name_of(const std::string& file) {
  std::error_code ignored;
  fs::path path = fs::absolute(file, ignored).lexically_normal();
  if (path.filename().empty() || path.filename() == "config.json") path = path.parent_path();
  return (path.extension() == ".json" || path.extension() == ".gguf" ? path.stem() : path.filename()).string();
}

Output output_of(const Arguments& arguments) {
  return {.path = arguments.output.empty() ? "-" : arguments.output,
          .kind = arguments.command == "extend" ? OutputKind::config : OutputKind::svg,
          .inputs = {arguments.files.begin(), arguments.files.end()}};
}

Result<std::vector<NamedModel>> read_models(const Arguments& arguments) {
  std::vector<NamedModel> models;
  for (const std::string& file : arguments.files) {
    for (const std::string& scaling : arguments.scalings.empty() ? std::vector<std::string>(1) : arguments.scalings) {
      Result<ModelPositions> model = posenc::read(file, {.family = arguments.family,
                                                         .scaling = scaling,
                                                         .strict = arguments.strict,
                                                         .ignored_keys = arguments.ignored_keys});
      if (!model.ok()) return Error{model.message()};
      if (arguments.command != "inspect") warn(file, model.value().warnings);  // It has them in its output.
      models.push_back({name_of(file), std::move(model).value()});
    }
  }
  return models;
}

Result<Outcome> run_diff(const Arguments& arguments, const std::vector<NamedModel>& models) {
  const Result<posenc::ModelDiff> found = posenc::diff(models.at(0).model, models.at(1).model);
  if (!found.ok()) return Error{found.message()};
  const std::string names = "A: " + printable(arguments.files[0]) + "\nB: " + printable(arguments.files[1]) + "\n";
  return Outcome{names + found.value().text(), found.value().same() ? 0 : 1};
}

Result<Outcome> run_extend(const Arguments& arguments) {
  const std::string& file = arguments.files.front();
  Result<posenc::ExtendedConfig> extended =
      posenc::extend(file, {.length = arguments.selection.length.value_or(0),
                            .method = arguments.method,
                            .scaling = arguments.scalings.empty() ? "" : arguments.scalings.front(),
                            .family = arguments.family,
                            .strict = arguments.strict,
                            .ignored_keys = arguments.ignored_keys});
  if (!extended.ok()) return Error{extended.message()};
  warn(file, extended.value().warnings);
  return Outcome{std::move(extended.value().text)};
}

Result<Outcome> run_command(const Arguments& arguments) {
  if (std::optional<Error> error = check_output(output_of(arguments))) return *error;
  if (arguments.command == "extend") return run_extend(arguments);
  const Result<std::vector<NamedModel>> models = read_models(arguments);
  if (!models.ok()) return Error{models.message()};
  if (arguments.command == "diff") return run_diff(arguments, models.value());
  if (arguments.command == "plot") return outcome_of(plot(models.value(), arguments.selection));
  const ModelPositions& model = models.value().front().model;
  if (arguments.command == "rotate") return outcome_of(rotate(model, arguments.selection, std::cin));
  return outcome_of(arguments.json ? inspect_json(model, arguments.selection) : explain(model, arguments.selection));
}

}  // namespace

int fail(const std::string& command, const std::string& message) {
  std::cerr << "posenc: " << printable(message) << '\n';
  return command == "diff" ? 2 : 1;  // For diff, 1 means that the models differ.
}

int run(const Arguments& arguments) {
  const Result<Outcome> outcome = run_command(arguments);
  if (!outcome.ok()) return fail(arguments.command, outcome.message());
  const auto& [text, status] = outcome.value();
  const std::optional<Error> error = write_output(output_of(arguments), text);
  return error ? fail(arguments.command, error->message) : status;
}

}  // namespace cli
