// Tells whether two models rotate alike. Needs no JSON library; posenc.hpp does not include it.
#pragma once

#include "posenc/adapters/model_diff.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/diff/models.hpp"

namespace posenc {

/// Compares results, not spellings: each layer's channels, pairing, frequencies, magnitude, axes, softmax factor,
/// query temperature and indexer, at short and long lengths, then the added encodings and the vision towers.
/// Numbers agree if |a - b| <= 1e-5 max(|a|, |b|), which allows for float32. The pairing is compared as it would be
/// without ModelPositions::permuted_weights.
///
/// Fails only if a scaling has no valid frequencies at some length.
inline Result<ModelDiff> diff(const ModelPositions& a, const ModelPositions& b) {
  return detail::comparison::Models(a, b).compare();
}

}  // namespace posenc
