#pragma once

#include <gtest/gtest.h>
#include <posenc/posenc.h>

#include <memory>
#include <string>

namespace posenc::testing {

struct Free {
  void operator()(posenc_rope* rope) const { posenc_rope_free(rope); }
  void operator()(posenc_angles* angles) const { posenc_angles_free(angles); }
  void operator()(posenc_prompt* prompt) const { posenc_prompt_free(prompt); }
  void operator()(posenc_model* model) const { posenc_model_free(model); }
};

template <class Handle>
std::unique_ptr<Handle, Free> own(Handle* handle) {
  return std::unique_ptr<Handle, Free>(handle);
}

inline ::testing::AssertionResult says(const posenc_error& error, posenc_status code, const std::string& words) {
  if (error.code == code && std::string(error.message).find(words) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "code " << error.code << ", \"" << error.message << "\"; expected code "
                                       << code << " and \"" << words << '"';
}

inline posenc_rope_info info_of(const posenc_rope* rope) {
  posenc_rope_info info{};
  EXPECT_EQ(posenc_rope_describe(rope, &info, nullptr), POSENC_OK);
  return info;
}

inline posenc_layer layer_of(const posenc_model* model, std::int64_t index) {
  posenc_layer layer{};
  EXPECT_EQ(posenc_model_layer(model, index, &layer, nullptr), POSENC_OK);
  return layer;
}

inline posenc_model_info info_of(const posenc_model* model) {
  posenc_model_info info{};
  EXPECT_EQ(posenc_model_describe(model, &info, nullptr), POSENC_OK);
  return info;
}

}  // namespace posenc::testing
