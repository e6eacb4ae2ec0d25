// What the user asked for. It includes no posenc header, so that main.cpp compiles only CLI11.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cli {

struct Selection {
  std::optional<std::int64_t> layer;
  std::optional<std::int64_t> length;
};

struct Arguments {
  std::string command;
  std::vector<std::string> files;
  std::vector<std::string> scalings;
  std::vector<std::string> ignored_keys;
  std::string family;
  std::string method;
  std::string output;
  Selection selection;  // extend's --to is its length.
  bool json = false;
  bool strict = false;
};

// Each gives the exit status.
int run(const Arguments& arguments);
int fail(const std::string& command, const std::string& message);

}  // namespace cli
