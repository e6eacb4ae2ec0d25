// Reads the position settings of a GGUF model. Needs no other library; posenc.hpp does not include it.
#pragma once

#include <filesystem>
#include <string>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/adapters/read_options.hpp"
#include "posenc/core/result.hpp"

namespace posenc::gguf {

using Options = ReadOptions;

/// From a .gguf file, or the first part of a split one. It reads the header and the factor tensors, and no weights.
/// The pairing is that of the file's weights, which for Llama is interleaved. To try another scaling, use
/// posenc::read.
///
/// Fails, naming the cause, on an unknown architecture, a missing or invalid key or tensor, a missing part, a truncated
/// or damaged file, or more than 10,000 layers. A part's header may have 256 MiB, 32,768 keys, as many tensors, 2 MiB
/// of key names and 8 million strings. The message starts with the path.
Result<ModelPositions> read_file(const std::filesystem::path& path, const Options& options = {});

}  // namespace posenc::gguf

#ifndef POSENC_COMPILED_READERS
#include "posenc/models/gguf/reader.hpp"
#endif
