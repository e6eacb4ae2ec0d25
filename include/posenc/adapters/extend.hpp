// Rewrites a config.json for a longer window. Needs nlohmann/json; posenc.hpp does not include it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/extended_config.hpp"
#include "posenc/adapters/read.hpp"
#include "posenc/core/result.hpp"

namespace posenc {

/// From the text of a config.json, gives a whole config.json with the window set to `length`, a scaling that covers it,
/// and the trained window recorded. Other keys keep their order and their values. The result is read back, and must
/// rotate as the original does with that scaling as ReadOptions::scaling.
///
/// Fails as hugging_face::read_text does; on a length that the model covers already, or above max_position; on a model
/// without RoPE, or whose code cannot take the method; and on one that is scaled by another method, unless
/// a block or a policy replaces that. Also fails on a policy that no config.json can express, such as DynamicYarn, and
/// on a model with another rotary stack, such as a talker. T5Gemma's encoder is extended as its decoder is.
Result<ExtendedConfig> extend_text(std::string_view text, const ExtendOptions& options);

/// The same from a config.json or a model's folder. It writes no file. Also fails on a file that cannot be read, and
/// on GGUF. The message starts with the path.
Result<ExtendedConfig> extend(const std::filesystem::path& path, const ExtendOptions& options);

}  // namespace posenc

#ifndef POSENC_COMPILED_READERS
#include "posenc/models/extend/extender.hpp"
#endif
