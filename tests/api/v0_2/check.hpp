// What the C++ files of this folder share. They use nothing of the other tests but v0_1, which does not change either.
#pragma once

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <string>

#include "../v0_1/check.hpp"

namespace v0_2 {

using v0_1::expect;
using v0_1::expect_near;
using v0_1::expect_ok;
using v0_1::expect_values;
using v0_1::Floats;
using v0_1::known_heads;
using v0_1::Where;

// RoPE on one head with half-split pairs, by its definition.
inline Floats rotated(Floats head, double base, double position) {
  const std::size_t pairs = head.size() / 2;
  for (std::size_t i = 0; i < pairs; ++i) {
    const double angle = position * std::pow(base, -static_cast<double>(i) / static_cast<double>(pairs));
    const double x = head[i];
    const double y = head[pairs + i];
    head[i] = static_cast<float>(x * std::cos(angle) - y * std::sin(angle));
    head[pairs + i] = static_cast<float>(y * std::cos(angle) + x * std::sin(angle));
  }
  return head;
}

inline Floats times(Floats head, double factor) {
  for (float& value : head) value = static_cast<float>(value * factor);
  return head;
}

// RMS norm with weights of 1 and an epsilon of 1e-6.
inline Floats normalised(const Floats& head) {
  double squares = 0;
  for (const double value : head) squares += value * value;
  return times(head, 1 / std::sqrt(squares / static_cast<double>(head.size()) + 1e-6));
}

inline void expect_head(const float* actual, const Floats& expected, double tolerance = 2e-6,
                        Where where = Where::current()) {
  for (std::size_t i = 0; i < expected.size(); ++i) expect_near(actual[i], expected[i], tolerance, where);
}

// A model's folder that holds one file, for as long as this object lives.
struct ModelFolder {
  ModelFolder(const std::string& name, const std::string& bytes) : file(path / name) {
    std::filesystem::create_directory(path);
    std::ofstream(file, std::ios::binary) << bytes;
  }
  ModelFolder(const ModelFolder&) = delete;
  ModelFolder& operator=(const ModelFolder&) = delete;
  ~ModelFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path = testing::TempDir() + std::to_string(std::random_device()());
  std::filesystem::path file;
};

}  // namespace v0_2
