#pragma once

#include <posenc/posenc.hpp>

struct Encodings {
  posenc::Rope rope;
  posenc::Rope dynamic;
  posenc::Sinusoidal sinusoidal;
  posenc::Learned learned;
  posenc::Alibi alibi;
  posenc::BucketBias buckets;
  posenc::Shaw shaw;
};

struct Outcome {
  const char* instruction_set;
  bool ok;
  float applied[64];       // A head of 0.1, 0.2, ... at position 1,000, by Rope::apply.
  float rotated_head[64];  // The same by rotate_head.
};

// Every kind of per-step call, from a file without -m flags and from one for Haswell.
void baseline_calls(const Encodings& encodings, Outcome& outcome);
void wide_calls(const Encodings& encodings, Outcome& outcome);
