// A scaling as a reader found it. Needs no JSON library. Not public.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/scaling/scaling.hpp"

namespace posenc::detail {

struct ScalingRead {
  std::string name{};  // Empty if there is no scaling.
  Scaling scaling{};
  double factor = 1;
  std::optional<std::int64_t> trained_length{};
  std::optional<double> stretch{};  // How many trained windows it is meant to cover, if its factor says so.
  double softmax_factor = 1;
};

// What a scaling block leaves to the model.
struct ScalingTarget {
  std::int64_t pairs = 0;
  std::int64_t configured_length = 0;
  std::optional<std::int64_t> trained_length{};  // If the file states one.
  bool is_latent = false;                        // Under MLA, mscale_all_dim reaches the softmax.
  std::vector<std::string> ignored_keys{};
};

// The block of Options::scaling.
struct GivenScaling {
  ScalingRead read{};
  std::optional<double> base{};  // If the block has rope_theta.
  std::vector<std::string> warnings{};
  std::vector<std::string> doubts{};  // For add_doubt.
};

}  // namespace posenc::detail
