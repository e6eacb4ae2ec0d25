// Whisper's encoder positions, added without a table.
#include <cstdio>
#include <posenc/absolute/sinusoidal.hpp>
#include <vector>

int main() {
  std::vector<float> frames(576000);  // The engine's buffer: 1,500 frames of 384 channels.

  const auto sinusoid = posenc::Sinusoidal::create({
      .dim = 384,
      .layout = posenc::SinusoidalLayout::sines_first,
      .exponent = posenc::SinusoidalExponent::fairseq,
  });
  const posenc::Heads<float> embeddings(frames.data(), {.tokens = 1500, .dim = 384});
  const posenc::Status status = sinusoid.value().add(posenc::Range{.first = 0, .count = 1500}, embeddings);

  if (!status.ok()) std::puts(status.message().c_str());
  std::printf("frame 1 gets sin(1) = %.6f and cos(1) = %.6f\n", frames[384], frames[384 + 192]);
  return status.ok() ? 0 : 1;
}
