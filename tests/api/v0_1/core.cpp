// Errors, views, positions and constants.
#include <array>
#include <posenc/posenc.hpp>
#include <string>
#include <string_view>

#include "check.hpp"

#if POSENC_VERSION < 100 || POSENC_VERSION_MAJOR + POSENC_VERSION_MINOR + POSENC_VERSION_PATCH < 1
#error "this needs posenc 0.1 or later"
#endif

namespace v0_1 {

static_assert(posenc::max_position >= 2147483648 && posenc::max_rotary_dim >= 4096 && posenc::max_axes >= 4);
static_assert(posenc::Element<float> && posenc::Element<posenc::Float16> && posenc::Element<posenc::BFloat16>);

TEST(Names, Errors) {
  const auto check = [](int x) { return x < 0 ? posenc::Status::error("{} is {}", "x", x) : posenc::Status(); };
  const auto half = [&check](int x) -> posenc::Result<int> {
    POSENC_TRY(check(x));
    if (x % 2 != 0) return posenc::Error{.message = "odd"};
    return x / 2;
  };
  const std::string message = check(-2).message();
  expect(check(2).ok() && message == "x is -2");
  expect(!half(-2).ok() && half(-2).message() == message && half(3).message() == "odd");
  posenc::Result<int> result = half(6);
  ++result.value();
  expect(std::as_const(result).value() == 4 && half(6).value() == 3);
}

TEST(Names, SixteenBitFloats) {
  expect(posenc::Float16(1.5F).bits() == 0x3E00 && static_cast<float>(posenc::Float16::from_bits(0xC000)) == -2);
  expect(posenc::BFloat16(1.5F).bits() == 0x3FC0 && static_cast<float>(posenc::BFloat16::from_bits(0xC000)) == -2);
}

TEST(Names, Views) {
  std::array<std::uint16_t, 64> own{};
  const posenc::Shape shape{.tokens = 2, .heads = 4, .dim = 6, .token_stride = posenc::packed, .head_stride = 8};
  const posenc::Heads<posenc::Float16> all(own.data(), shape);
  const posenc::Heads<const posenc::Float16> part = all.slice_tokens(1, 1).slice_heads(1, 2).slice_channels(2, 3);
  expect_ok(part.check());
  expect(static_cast<const void*>(part.data()) == &own[42]);
  expect(part.tokens() == 1 && part.heads() == 2 && part.dim() == 3);
  expect(part.token_stride() == 32 && part.head_stride() == 8);
  expect(!all.slice_tokens(1, 2).check().ok() && posenc::Heads<float>().tokens() == 0);
}

TEST(Names, Positions) {
  const std::vector<double> list{0.5, 7};
  const posenc::Positions two_axes{list, list};
  expect_ok(two_axes.check());
  expect(two_axes.size() == 2 && two_axes.axes() == 2 && two_axes.slice_tokens(1, 1).at(0, 1) == 7);
  const posenc::Positions range = posenc::Range{.first = 5, .count = 3};
  expect(range.at(2) == 7);
  expect(posenc::Positions(std::vector{4, 9}).at(1) == 9);

  std::array<std::int32_t, 3> numbered{};
  const posenc::MaskOptions options{.first = 2, .padding = -1};
  expect_ok(posenc::positions_from_mask(std::array{0, 1, 1}, numbered, options));
  const posenc::Slots slots = numbered;
  expect(slots.size() == 3 && slots.at(0) == -1 && slots.at(2) == 3);
  expect_ok(posenc::positions_from_mask(std::vector{true, false, true}, std::span(numbered)));
  expect(numbered == std::array{0, 0, 1});
}

TEST(Names, InstructionSet) { expect(!std::string_view(posenc::instruction_set()).empty()); }

}  // namespace v0_1
