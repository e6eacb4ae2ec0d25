// The tables of families are consistent, and docs/families.md is what they and the recorded sweeps say.
#include <cstddef>
#include <fstream>
#include <map>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "common.hpp"
#include "gguf/architecture_names.hpp"
#include "posenc/models/config/refusal_table.hpp"
#include "posenc/models/config/rule_table.hpp"
#include "posenc/models/families/wrappers.hpp"

namespace posenc::testing {
namespace {

namespace table = detail::table;
using Names = std::set<std::string>;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

std::vector<detail::Family> family_rows() {
  std::vector<detail::Family> rows(std::begin(table::transformers_families), std::end(table::transformers_families));
  rows.insert(rows.end(), std::begin(table::own_code_families), std::end(table::own_code_families));
  return rows;
}

std::vector<detail::Wrapper> wrapper_rows() {
  std::vector<detail::Wrapper> rows(std::begin(table::transformers_wrappers), std::end(table::transformers_wrappers));
  rows.insert(rows.end(), std::begin(table::own_code_wrappers), std::end(table::own_code_wrappers));
  return rows;
}

// A second row would never be found, and a rule under a misspelt name would never run.
TEST(Tables, NameEachModelTypeOnceAndOnlyKnownFamilies) {
  Names seen;
  const auto note = [&seen](std::string_view names) {
    for (const std::string& name : words_of(names)) EXPECT_TRUE(seen.insert(name).second) << name;
  };
  for (const detail::Family& family : family_rows()) note(family.name);
  for (const detail::Refusal& refusal : table::refusals) note(refusal.names);
  for (const detail::Wrapper& wrapper : wrapper_rows()) {
    note(wrapper.names);
    EXPECT_NE(detail::find_family(wrapper.text), nullptr) << wrapper.text;
  }
  seen.clear();
  for (const detail::rules::Row& row : detail::rules::rows) note(row.names);
  for (const std::string& name : seen) EXPECT_NE(detail::find_family(name), nullptr) << name;
}

TEST(Tables, EveryFamilyIsReadFromItsNameOrSaysWhichKeyItNeeds) {
  for (const detail::Family& family : family_rows()) {
    const Result<ModelPositions> model = read_as(std::string(family.name));
    if (model.ok()) {
      EXPECT_EQ(model.value().family, family.name);
    } else {
      EXPECT_TRUE(refused(model, {" is missing; "})) << family.name;
    }
  }
}

std::string paragraph(const std::string& text) {
  std::string lines = "\n";
  std::size_t line_start = lines.size();
  for (const std::string& word : words_of(text)) {
    if (lines.size() > line_start) lines += lines.size() - line_start + word.size() < 120 ? ' ' : '\n';
    if (lines.back() == '\n') line_start = lines.size();
    lines += word;
  }
  return lines + "\n";
}

std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "`" : ", `") + name + "`";
  return text;
}

std::string count(std::size_t size) { return std::to_string(size); }

std::string kind_of(const detail::Family& family) {
  using enum detail::Encoding;
  const detail::Encoding encoding = family.encoding;
  if (detail::is_rotary(family)) return family.pairing == Pairing::half ? "RoPE, halves" : "RoPE, interleaved";
  if (encoding == none) return "No position encoding";
  if (encoding == alibi) return "ALiBi";
  if (encoding == buckets) return "T5 buckets";
  return encoding == learned || encoding == learned_from_2 || encoding == learned_after_pad ? "Learned" : "Sinusoidal";
}

// Moves the model types that are in `chosen` out of `kinds`, and lists them by their kind.
std::string take_section(const std::string& title, const std::string& remark, const Names& chosen,
                         std::map<std::string, std::string>& kinds) {
  std::map<std::string, Names> groups;
  const std::size_t before = kinds.size();
  for (const std::string& name : chosen) {
    if (auto entry = kinds.extract(name)) groups[entry.mapped()].insert(name);
  }
  std::string text =
      "\n### " + title + "\n" + paragraph("Model types: " + count(before - kinds.size()) + ". " + remark);
  for (const auto& [kind, names] : groups) text += paragraph("**" + kind + ":** " + listed(names) + ".");
  return text;
}

std::string read_model_types() {
  std::map<std::string, std::string> kinds;
  for (const detail::Family& family : family_rows()) kinds[std::string(family.name)] = kind_of(family);
  for (const detail::Wrapper& wrapper : wrapper_rows()) {
    const bool is_alias = wrapper.nesting == detail::Nesting::top;
    for (const std::string& name : words_of(wrapper.names)) {
      kinds[name] = is_alias ? kind_of(*detail::find_family(wrapper.text)) : "Wrappers of a text model";
    }
  }
  for (const std::string& name : words_of(detail::plain_holders)) kinds[name] = "Wrappers of a text model";

  const json sweep = load_json(recorded_models / "sweep.json");
  Names respelt = sweep["respelt"];
  respelt.insert(departing_runs.begin(), departing_runs.end());
  Names matched;
  Names swept;
  for (const json& run : sweep["runs"]) {
    const std::string name = run[0].get<std::string>() + " " + run[1].get<std::string>();
    swept.insert(run[0].get<std::string>());
    if (!respelt.contains(name) && !refused_runs.contains(name)) matched.insert(run[0].get<std::string>());
  }
  const json mlx_runs = load_json(recorded_models / "mlx.json")["runs"];
  Names in_mlx;
  for (const json& run : mlx_runs) in_mlx.insert(run[0]["model_type"].get<std::string>());
  Names all;
  for (const auto& [name, kind] : kinds) all.insert(name);

  const std::size_t runs = sweep["runs"].size();
  std::string text = paragraph("posenc reads " + count(all.size()) + " model types. Each stands under its usual " +
                               "encoding, which a file's keys may change: `falcon` has ALiBi with `\"alibi\": true`.");
  text += take_section("Run in Transformers",
                       "Of the sweep's " + count(runs) + " configurations, " +
                           count(runs - respelt.size() - refused_runs.size()) +
                           " match Transformers, some only with a key that it drops in `ignored_keys`, and " +
                           count(refused_runs.size()) + " are refused. The other " + count(respelt.size()) +
                           " are departures: posenc applies a key that Transformers drops.",
                       matched, kinds);
  text += take_section("Run in Transformers, only as a departure", "Every configuration was respelt.", swept, kinds);
  text += take_section("Run in mlx-lm",
                       "All " + count(mlx_runs.size()) + " configurations of this sweep match. A few of them are of " +
                           "model types above, under keys that Transformers does not read.",
                       in_mlx, kinds);
  return text + take_section("Only read",
                             "Their rules were read from their code in Transformers, vLLM, mlx-lm or their own "
                             "repository, which was not run under these names. A wrapper or another name for a family "
                             "may lead to one that was.",
                             all, kinds);
}

std::string families_page() {
  std::string text = "# Model families\n" + paragraph(R"(Every model type and GGUF architecture that posenc reads, or
      refuses by name. [Checks](checks.md#readers) says how they are checked. This page is generated from the
      readers' tables by `tests/config/families_page_test.cpp`, which fails if it is out of date.)");
  text += "\n## config.json and params.json\n" + read_model_types();
  text += "\n### Refused\n\n| Reason | Model types |\n|---|---|\n";
  for (const auto& [names, reason] : table::refusals) {
    const std::vector<std::string> words = words_of(names);
    text += "| " + std::string(reason) + " | " + listed({words.begin(), words.end()}) + " |\n";
  }

  const std::vector<std::string> names = gguf_architectures();
  const Names architectures(names.begin(), names.end());
  text += "\n## GGUF\n" + paragraph("posenc reads " + count(architectures.size()) +
                                    " architectures. [Reading GGUF files](gguf.md) says how they are checked.");
  text += paragraph(listed(architectures) + ".");
  text += "\n### Refused architectures\n\n| Reason | Architecture |\n|---|---|\n";
  for (const auto& [name, reason] : detail::gguf::table::refusals) {
    text += "| " + std::string(reason) + " | `" + std::string(name) + "` |\n";
  }
  return text;
}

TEST(Manual, ThePageOfFamiliesIsCurrent) {
  const std::string page = families_page();
  std::ostringstream committed;
  committed << std::ifstream(POSENC_DOCS "/families.md").rdbuf();
  if (committed.str() == page) return;
  const std::string current = ::testing::TempDir() + "posenc-families.md";
  std::ofstream(current) << page;
  ADD_FAILURE() << "docs/families.md is out of date. To update it: cp " << current << " docs/families.md";
}

}  // namespace
}  // namespace posenc::testing
