// Every fourth layer has no positions, as in SmolLM3, and the loop over the layers does not know.
#include <cstdio>
#include <posenc/rope/rope.hpp>
#include <vector>

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128}).value();
  const std::vector<posenc::Rope> layers{rope, rope, rope, posenc::Rope::none()};

  for (const posenc::Rope& layer : layers) {
    std::vector<float> head(128, 1.0F);
    const posenc::Heads<float> q(head.data(), {.tokens = 1, .dim = 128});
    if (!layer.apply(posenc::Range{.first = 7, .count = 1}, q).ok()) return 1;
    std::printf("channel 0 goes from 1 to %.4f\n", head[0]);
  }
}
