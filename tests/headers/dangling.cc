// clang's -verify fails unless each marked line warns, and no other does.
#include <posenc/posenc.hpp>
#include <span>
#include <vector>

std::vector<int> ids();
posenc::Angles made();

void keep(const std::vector<int>& kept, const posenc::Rope& rope, const posenc::Heads<float>& q) {
  const posenc::Positions one = ids();                          // expected-warning {{temporary}}
  const posenc::Positions two{ids(), ids()};                    // expected-warning 1+ {{temporary}}
  const posenc::Positions three{kept, std::span(kept), ids()};  // expected-warning 1+ {{temporary}}
  const posenc::Slots places = ids();                           // expected-warning {{temporary}}
  const posenc::AnglesView view = made();                       // expected-warning {{temporary}}
  const posenc::AnglesView part = made().slice_tokens(0, 1);    // expected-warning {{temporary}}
  const std::span<const float> cos = made().cos(0);             // expected-warning {{temporary}}
  const std::span<const float> sin = made().sin(0);             // expected-warning {{temporary}}

  const posenc::Positions spans{std::span(kept), std::span(kept), kept};
  static_cast<void>(rope.apply({ids(), ids()}, q));
  static_cast<void>(posenc::rotate(made(), rope.layout(), q));
}
