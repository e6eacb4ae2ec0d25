// The posenc command: explains a model's position settings, gives reference values, and draws the bands.
#include <CLI/CLI.hpp>
#include <charconv>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <utility>

#include "commands.hpp"

namespace cli {
namespace {

struct Arguments {
  std::vector<std::string> files;
  std::vector<std::string> scalings;
  std::string family;
  std::string output;
  Selection selection;
  bool json = false;
};

// CLI11's own conversion reads 010 as 8, and clamps a number that is too large.
void add_count(CLI::App& command, const std::string& name, std::optional<std::int64_t>& target, std::int64_t least,
               const std::string& help) {
  const auto store = [&target, name, least](const std::string& text) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least) {
      throw CLI::ValidationError(name + " is " + text + "; it must be a whole number from " + std::to_string(least));
    }
    target = value;
  };
  command.add_option_function<std::string>(name, store, help)->type_name("N");
}

enum class Models : std::uint8_t { one, several };

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Models models,
                      Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  const std::string file_help = "A config.json, a model's folder, or a .gguf file";
  const std::string scaling_help = R"(Try another scaling, such as '{"rope_type": "yarn", "factor": 4}')";
  if (models == Models::several) {
    command.add_option("FILE", arguments.files, file_help)->required()->type_name("");
    command.add_option("--scaling", arguments.scalings, scaling_help + "; repeat it to compare")
        ->allow_extra_args(false)
        ->type_name("JSON");
  } else {
    const auto append_to = [](std::vector<std::string>& list) {
      return [&list](const std::string& value) { list.push_back(value); };
    };
    command.add_option_function<std::string>("FILE", append_to(arguments.files), file_help)->required()->type_name("");
    command.add_option_function<std::string>("--scaling", append_to(arguments.scalings), scaling_help)
        ->type_name("JSON");
  }
  command.add_option("--as", arguments.family, "Read the model as this family, such as llama")->type_name("FAMILY");
  add_count(command, "--layer", arguments.selection.layer, 0, "The layer, from 0");
  add_count(command, "--length", arguments.selection.length, 1, "The sequence's length, in tokens");
  return command;
}

Result<std::string> run(const std::string& command, Arguments& arguments) {
  if (arguments.scalings.empty()) arguments.scalings.emplace_back();
  std::vector<NamedModel> models;
  for (const std::string& file : arguments.files) {
    if (std::error_code ignored; std::filesystem::equivalent(file, arguments.output, ignored)) {
      return Error{file + " is an input, and -o would overwrite it"};
    }
    for (const std::string& scaling : arguments.scalings) {
      Result<NamedModel> loaded = load({.file = file, .family = arguments.family, .scaling = scaling});
      if (!loaded.ok()) return Error{loaded.message()};
      models.push_back(std::move(loaded).value());
      if (command == "inspect") continue;  // It has them in its output.
      for (const std::string& warning : models.back().model.warnings) {
        std::cerr << "posenc: warning: " << file << ": " << warning << '\n';
      }
    }
  }
  if (command == "plot") return plot(models, arguments.selection);
  const ModelPositions& model = models.front().model;
  if (command == "rotate") return rotate(model, arguments.selection, std::cin);
  return arguments.json ? inspect_json(model, arguments.selection) : explain(model, arguments.selection);
}

int fail(const std::string& message) {
  std::cerr << "posenc: " << message << '\n';
  return 1;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Explains the position encoding of a language model.", "posenc");
  app.set_version_flag("--version", "posenc " POSENC_COMMAND_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  add_command(app, "inspect", "Explain the layers, the windows and the bands", Models::one, arguments)
      .add_flag("--json", arguments.json, "Print one layer's settings as JSON");
  add_command(app, "rotate", R"(Rotate {"positions": [...], "heads": [[...], ...]} from standard input)", Models::one,
              arguments);
  add_command(app, "plot", "Draw wavelength and stretch by pair, as SVG", Models::several, arguments)
      .add_option("-o,--output", arguments.output, "The file to write, instead of standard output")
      ->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail(error.what() + std::string("; see posenc --help"));
  }
  if (app.get_subcommands().empty()) return fail("a command is needed: inspect, rotate or plot; see posenc --help");

  const Result<std::string> text = run(app.get_subcommands().front()->get_name(), arguments);
  if (!text.ok()) return fail(text.message());
  std::ofstream file;
  if (!arguments.output.empty()) file.open(arguments.output, std::ios::binary);
  std::ostream& output = arguments.output.empty() ? std::cout : file;
  if (output << text.value() << std::flush) return 0;
  return fail((arguments.output.empty() ? "standard output" : arguments.output) + " cannot be written");
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  try {
    return cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    return cli::fail(error.what());
  }
}
