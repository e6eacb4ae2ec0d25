// Tells whether two models rotate alike. Needs no JSON library; posenc.hpp does not include it.
#pragma once

#include "posenc/adapters/model_diff.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"

namespace posenc {

/// Compares results, not spellings: each layer's channels, pairing, frequencies, magnitude, axes, softmax factor,
/// query temperature and indexer, at short and long lengths, then the added encodings, towers and other stacks.
/// Numbers agree if |a - b| <= 1e-5 max(|a|, |b|), which allows for float32. The pairing is compared as it would be
/// without ModelPositions::permuted_weights.
///
/// Fails if a scaling has no valid frequencies at some length. Also fails, naming it, if no difference is found but
/// something could not be compared: a key that only one file has a doubt about, a rotary stack that only one has, or
/// a stack that posenc cannot read and whose settings are not the same in both.
Result<ModelDiff> diff(const ModelPositions& a, const ModelPositions& b);

}  // namespace posenc

#ifndef POSENC_COMPILED_READERS
#include "posenc/models/diff/models.hpp"
#endif
