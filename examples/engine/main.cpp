// posenc_engine: runs the example engine, and the studies of docs/extending-context.md and docs/caches.md.
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <posenc/scaling/long_rope_json.hpp>

#include "errors.hpp"
#include "inference.hpp"
#include "study/requests.hpp"
#include "study/studies.hpp"

namespace engine {
namespace {

struct Arguments {
  std::string model = embedded_folder().string();
  std::string scaling;
  std::string prompt;
  Index tokens = 200;
  Index capacity = 0;
  std::string format = "f32";
  Index bytes = 8192;
  double factor = 8;
  std::string text = (embedded_folder() / "search.txt").string();
  std::vector<Index> multiples{8, 1};
  posenc::LongRopeSearchOptions search{.patience = 5};
};

std::map<std::string, posenc::Format> formats_by_name() { return {cache_formats.begin(), cache_formats.end()}; }

Model load(const Arguments& arguments) {
  Model model = load_model(arguments.model, arguments.scaling);
  for (const std::string& warning : model.warnings) std::cerr << "warning: " << warning << '\n';
  return model;
}

Model load_byte_level(const Arguments& arguments) {
  Model model = load(arguments);
  if (model.embedding.rows() == 256) return model;
  throw std::runtime_error(arguments.model + " is not a byte-level model, and the engine has no tokeniser");
}

void continue_prompt(const Arguments& arguments) {
  const Model model = load_byte_level(arguments);
  Session session(model, model.rope,
                  {.capacity = arguments.capacity > 0 ? arguments.capacity : model.trained_length,
                   .format = formats_by_name().at(arguments.format)});
  std::string text = arguments.prompt;
  for (const Token token : generate(session, byte_tokens(text), arguments.tokens)) text += static_cast<char>(token);
  std::cout << text << '\n';
}

void search(const Arguments& arguments) {
  const Model model = load_byte_level(arguments);
  const std::vector<Token> text = byte_tokens(read_file(arguments.text));
  const posenc::LongRope found = search_factors(model, text, arguments.multiples, arguments.search);
  std::cout << checked(posenc::long_rope_json(found, model.base));
}

void answer_request(const Arguments& arguments) {
  std::cout << answer(load(arguments), nlohmann::json::parse(std::cin)) << '\n';
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("A small Llama engine on posenc. Without --model it runs the embedded byte-level model.");
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();
  const CLI::Range count(1, 1 << 24);
  const auto add_command = [&](const char* name, const char* help, void (*action)(const Arguments&)) {
    return app.add_subcommand(name, help)->callback([&arguments, action] { action(arguments); });
  };

  CLI::App* generating = add_command("generate", "Continue a prompt, shifting the context as needed", continue_prompt);
  generating->add_option("prompt", arguments.prompt)->required();
  generating->add_option("--tokens", arguments.tokens, "How many to decode")->check(count);
  generating->add_option("--capacity", arguments.capacity, "Of the cache; by default the trained length")->check(count);
  generating->add_option("--format", arguments.format, "Of the cache")->check(CLI::IsMember(formats_by_name()));
  generating->add_option("--scaling", arguments.scaling, R"(A block such as '{"rope_type": "yarn", "factor": 4}')");

  add_command("lengths", "Perplexity by length and scaling", [](const Arguments& given) {
    print_length_study(given.factor);
  })->add_option("--factor", arguments.factor, "What each scaling is set to");

  add_command("caches", "Perplexity by cache strategy", [](const Arguments& /*given*/) { print_cache_study(); });

  add_command("formats", "Perplexity by cache format, with and without shifts",
              [](const Arguments& given) { print_format_study(given.bytes); })
      ->add_option("--bytes", arguments.bytes, "How much of the evaluation text to score")
      ->check(CLI::Range(2, 1 << 24));

  CLI::App* searching = add_command("search", "Find LongRoPE factors and print their scaling block", search);
  searching->add_option("--text", arguments.text, "The file whose perplexity is the loss");
  searching->add_option("--multiples", arguments.multiples, "Of the trained length, a stage each")->check(count);
  searching->add_option("--seed", arguments.search.seed);
  searching->add_option("--population", arguments.search.population, "Candidates to start from");
  searching->add_option("--rounds", arguments.search.rounds);
  searching->add_option("--patience", arguments.search.patience, "Rounds without a gain that end a stage; 0 for all");

  CLI::App* answering = add_command("request", "Answer a JSON request on standard input", answer_request);

  for (CLI::App* command : {generating, searching, answering}) {
    command->add_option("--model", arguments.model, "A folder with config.json and safetensors");
  }
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace engine

int main(int argc, char** argv) {
  try {
    return engine::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "posenc_engine: " << error.what() << '\n';
    return 1;
  }
}
