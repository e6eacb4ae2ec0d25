// The posenc command: explains, compares and extends the position settings of models. This file reads its arguments.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <exception>

#include "arguments.hpp"
#include "counts.hpp"

namespace cli {
namespace {

// CLI11 takes an argument such as [a,b] for a list, and has no switch for that. No real argument holds a NUL.
std::string shielded(const std::string& argument) {
  return argument.starts_with('[') && argument.ends_with(']') ? argument + '\0' : argument;
}

void unshield(std::string& argument) { std::erase(argument, '\0'); }

// One subcommand's options.
class Options {
 public:
  Options(CLI::App& app, const std::string& name, const std::string& help, Arguments& arguments)
      : command_(*app.add_subcommand(name, help)), arguments_(arguments) {
    text("--as", arguments.family, "FAMILY", "Read the model as this family, such as llama");
    command_.add_flag("--strict", arguments.strict, "Make any doubt about the file an error");
    command_
        .add_option("--ignore-key", arguments.ignored_keys,
                    "Pass over this key, though it may change positions; repeatable")
        ->allow_extra_args(false)
        ->type_name("KEY");
  }

  Options& file(const std::string& name, const std::string& help = file_help) {
    one_of(name, arguments_.files, help).required()->type_name("");
    return *this;
  }

  Options& scaling(const std::string& help = scaling_help) {
    one_of("--scaling", arguments_.scalings, help).type_name("JSON");
    return *this;
  }

  Options& files_and_scalings() {
    command_.add_option("FILE", arguments_.files, file_help)->required()->type_name("");
    command_.add_option("--scaling", arguments_.scalings, scaling_help + std::string("; repeat it to compare"))
        ->allow_extra_args(false)
        ->type_name("JSON");
    return *this;
  }

  Options& layer_and_length() {
    count("--layer", arguments_.selection.layer, parse_index, "a whole number from 0", "The layer, from 0");
    count("--length", arguments_.selection.length, parse_length, length_rule,
          "The sequence's length, in tokens, such as 32k");
    return *this;
  }

  Options& target_and_method() {
    count("--to", arguments_.selection.length, parse_length, length_rule, "The new window, in tokens, such as 32k")
        .required();
    return text("--method", arguments_.method, "NAME",
                "yarn (the default), ntk (a raised base), ntk_by_parts, linear, llama3 or dynamic");
  }

  Options& json() {
    command_.add_flag("--json", arguments_.json, "Print the settings as JSON, with one layer's frequencies");
    return *this;
  }

  Options& output(const std::string& help) {
    return text("-o,--output", arguments_.output, "PATH", help + ", instead of standard output");
  }

 private:
  static constexpr const char* file_help = "A model's folder, config.json, params.json or GGUF file";
  static constexpr const char* scaling_help = R"(Try another scaling, such as '{"rope_type": "yarn", "factor": 4}')";

  Options& text(const std::string& name, std::string& target, const std::string& type, const std::string& help) {
    const auto store = [&target](const std::string& value) { target = value; };
    command_.add_option_function<std::string>(name, store, help)->type_name(type);
    return *this;
  }

  CLI::Option& one_of(const std::string& name, std::vector<std::string>& list, const std::string& help) {
    const auto append = [&list](const std::string& value) { list.push_back(value); };
    return *command_.add_option_function<std::string>(name, append, help);
  }

  CLI::Option& count(const std::string& name, std::optional<std::int64_t>& target, decltype(&parse_index) parse,
                     const char* rule, const std::string& help) {
    const auto store = [&target, name, parse, rule](const std::string& given) {
      target = parse(given);
      if (!target) throw CLI::ValidationError(name + " is " + given + "; it must be " + rule);
    };
    return *command_.add_option_function<std::string>(name, store, help)->type_name("N");
  }

  CLI::App& command_;
  Arguments& arguments_;
};

void add_commands(CLI::App& app, Arguments& arguments) {
  Options(app, "inspect", "Explain the windows, the layers, the bands and the vision tower", arguments)
      .file("FILE")
      .scaling()
      .layer_and_length()
      .json();
  Options(app, "diff", "Tell whether two models rotate alike; exit with 0 if so, 1 if not, 2 on an error", arguments)
      .file("A")
      .file("B", "Another, in any of those formats");
  Options(app, "extend", "Print a config.json with a longer window", arguments)
      .file("MODEL", "A model's folder or config.json")
      .target_and_method()
      .scaling("Instead of a method, a block that replaces the file's scaling; it may leave out the factor")
      .output("The config or the folder to write to");
  Options(app, "plot", "Draw wavelength and stretch by pair, as SVG", arguments)
      .files_and_scalings()
      .layer_and_length()
      .output("The SVG file to write");
  Options(app, "rotate", R"(Rotate {"positions": [...], "heads": [[...], ...]} from standard input)", arguments)
      .file("FILE")
      .scaling()
      .layer_and_length();
}

int parse_and_run(std::vector<std::string> words) {
  CLI::App app("Explains, compares and extends the position encodings of language models.", "posenc");
  app.set_version_flag("--version", "posenc " POSENC_COMMAND_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  add_commands(app, arguments);
  const auto command = [&app] {
    return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
  };
  std::ranges::transform(words, words.begin(), shielded);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
    arguments.command = command();
    if (arguments.command.empty()) {
      return fail("", "a command is needed: inspect, diff, extend, plot or rotate; see posenc --help");
    }
    std::ranges::for_each(arguments.files, unshield);
    std::ranges::for_each(arguments.scalings, unshield);
    std::ranges::for_each(arguments.ignored_keys, unshield);
    for (std::string* text : {&arguments.family, &arguments.method, &arguments.output}) unshield(*text);
    return run(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail(command(), error.what() + std::string("; see posenc --help"));
  } catch (const std::exception& error) {
    return fail(command(), error.what());
  }
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
#ifdef SIGXFSZ
  std::signal(SIGXFSZ, SIG_IGN);  // Past the limit on file size, a write then fails, and its draft is removed.
#endif
  return cli::parse_and_run({argv + std::min(argc, 1), argv + argc});
}
