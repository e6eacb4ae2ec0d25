// Numbers and lists as diagnose writes them, and the list of its findings. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/testing/diagnosis.hpp"

namespace posenc::detail::probing {

// 0.0012345, 1.1386, 500,000.
inline std::string number(double value, int digits = 5) {
  const bool grouped = std::abs(value) >= 1000 && std::abs(value) < 1e15;
  std::array<char, 32> buffer{};
  std::snprintf(buffer.data(), buffer.size(), grouped ? "%.*f" : "%.*g", grouped ? 0 : digits, value);
  std::string text = buffer.data();
  for (std::size_t end = text.size(); grouped && end > (value < 0 ? 4U : 3U); end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

// "a, not b", with enough digits to tell them apart.
inline std::string contrast(double found, double expected) {
  int digits = 5;
  while (digits < 12 && number(found, digits) == number(expected, digits)) ++digits;
  return number(found, digits) + ", not " + number(expected, digits);
}

struct Word {
  Word(const char* value) : text(value) {}
  Word(std::string value) : text(std::move(value)) {}
  Word(double value) : text(number(value)) {}
  Word(std::integral auto value) : Word(static_cast<double>(value)) {}

  std::string text;
};

// Each "{}" stands for the next value.
inline std::string words(std::string_view format, std::initializer_list<Word> values) {
  std::string text;
  for (const Word& value : values) {
    const std::size_t gap = format.find("{}");
    text.append(format.substr(0, gap)).append(value.text);
    format.remove_prefix(gap + 2);
  }
  return text.append(format);
}

// "pair 3", "pairs 0, 2 and 24 to 39". The indices ascend.
inline std::string listed(const char* noun, const std::vector<std::size_t>& indices) {
  constexpr std::size_t most_runs = 4;
  std::string text = words(indices.size() == 1 ? "{} " : "{}s ", {noun});
  for (std::size_t first = 0, runs = 0; first < indices.size(); ++runs) {
    if (runs == most_runs) return text + words(" and {} more", {indices.size() - first});
    std::size_t last = first;
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    if (runs > 0) text += last + 1 == indices.size() ? " and " : ", ";
    text += first == last ? words("{}", {indices[first]}) : words("{} to {}", {indices[first], indices[last]});
    first = last + 1;
  }
  return text;
}

// Keeps one fault of each kind, in the order of the kinds.
inline void add_fault(std::vector<Fault>& faults, FaultKind kind, const std::string& message) {
  const auto place = std::find_if(faults.begin(), faults.end(), [&](const Fault& own) { return own.kind >= kind; });
  if (place != faults.end() && place->kind == kind) {
    place->message.append("; ").append(message);
  } else {
    faults.insert(place, {kind, message});
  }
}

}  // namespace posenc::detail::probing
