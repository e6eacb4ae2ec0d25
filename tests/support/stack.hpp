#pragma once

#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace posenc::testing {

// Runs the call on a painted stack, and finds the deepest byte that changed.
inline std::ptrdiff_t depth_of(std::function<bool()> call) {
  constexpr unsigned char paint = 0xA5;
  std::vector<unsigned char> stack(std::size_t{1} << 20, paint);
  EXPECT_TRUE(call());  // The first call of a library's function also runs the dynamic linker.
  pthread_attr_t attributes;
  pthread_t thread{};
  pthread_attr_init(&attributes);
  EXPECT_EQ(pthread_attr_setstack(&attributes, stack.data(), stack.size()), 0);
  const auto run = [](void* function) {
    return (*static_cast<std::function<bool()>*>(function))() ? function : nullptr;
  };
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &call), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack.end() - std::find_if(stack.begin(), stack.end(), [](unsigned char byte) { return byte != paint; });
}

// In bytes. The call returns whether it succeeded.
inline std::ptrdiff_t stack_taken_by(const std::function<bool()>& call) {
  static const std::ptrdiff_t idle = depth_of([] { return true; });
  return depth_of(call) - idle;
}

}  // namespace posenc::testing
