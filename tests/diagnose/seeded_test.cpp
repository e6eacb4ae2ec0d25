// Random Ropes, with no fault, one, or several at once.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "reports.hpp"
#include "ropes.hpp"

namespace posenc::testing {
namespace {

class Case {
 public:
  explicit Case(std::uint32_t seed) : engine_(seed) {
    right_.dim = one_of({2, 4, 8, 16, 20, 32, 32, 64, 80, 128});
    right_.head_dim = right_.dim + one_of({0, 0, 6, 32});
    right_.start = coin() ? right_.head_dim - right_.dim : 0;
    right_.base = one_of({100.0, 1e4, 1e4, 5e5, 1e6, 1e7});
    right_.method = static_cast<Method>(engine_() % (right_.dim > 2 ? 9 : 8));
    right_.factor = one_of({2.0, 3.0, 8.0, 40.0});
    right_.trained_length = one_of({1024, 4096});
    right_.truncate = coin();
    right_.interleaved = coin();
    if (right_.dim >= 16 && engine_() % 4 == 0) {
      for (int pair = 0; pair < right_.dim / 2; ++pair) right_.axis_of_pair.push_back(pair % 3);
      if (coin()) std::sort(right_.axis_of_pair.begin(), right_.axis_of_pair.end());
    }
    length_ = one_of({4096, 5000, 32768, 131072, 1 << 20});
    dtype_ = one_of({ElementType::f32, ElementType::f16, ElementType::bf16});
    exact_angles_ = engine_() % 4 == 0;
    const Type values = dtype_ == ElementType::f32 ? Type::f32 : (dtype_ == ElementType::f16 ? Type::f16 : Type::bf16);
    kernel_ = {.settings = right_,
               .length = engine_() % 4 == 0 ? 0 : length_,
               .values = values,
               .arithmetic = exact_angles_ || engine_() % 4 == 0 ? Type::f64 : Type::f32};
  }

  // Takes the kinds in their order.
  void plant(FaultKind kind) {
    planted_.push_back(kind);
    if (kind == FaultKind::layout) plant_layout();
    if (kind == FaultKind::direction) kernel_.sign = -1;
    if (kind == FaultKind::magnitude) plant_magnitude();
    if (kind == FaultKind::frequencies) plant_frequencies();
    if (kind == FaultKind::offset) kernel_.offsets.fill(one_of({1, -1, 2, -3, 17, 100}) * (is_slow() ? 2 : 1));
    if (kind == FaultKind::precision) plant_precision();
    if (kind == FaultKind::other) spoils_last_head_ = true;
  }

  [[nodiscard]] ::testing::AssertionResult is_diagnosed() const {
    const auto kernel = [&](PositionSpan positions, const Heads<float>& x) {
      kernel_(positions, x);
      for (std::int64_t token = 0; spoils_last_head_ && token < x.tokens(); ++token) {
        x.data()[(token + 1) * x.token_stride() - 1] += 9;
      }
    };
    return reports(diagnose_as(right_, kernel, length_, dtype_, exact_angles_), planted_)
           << "\ndim " << right_.dim << " of " << right_.head_dim << ", base " << right_.base << ", method "
           << static_cast<int>(right_.method) << " by " << right_.factor << ", length " << length_ << ", "
           << static_cast<int>(kernel_.values) << " bits, exact " << exact_angles_ << story_;
  }

  bool coin() { return engine_() % 2 == 0; }

 private:
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  // One position then moves even the fastest pair by little more than the tolerance of bf16.
  [[nodiscard]] bool is_slow() const { return right_.frequencies(length_)[0] < 0.1; }

  void plant_layout() {
    Settings& settings = kernel_.settings;
    const int spare = settings.head_dim - settings.dim;
    if (!settings.axis_of_pair.empty() && coin()) {
      story_ += "; axes";
      for (std::int64_t& axis : settings.axis_of_pair) axis = (axis + 1) % 3;
    } else if (spare > 0 && (settings.dim == 2 || coin())) {
      story_ += "; placement";
      settings.start = spare - settings.start;
    } else if (settings.dim > 2) {
      story_ += "; pairing";
      settings.interleaved = !settings.interleaved;
    } else {
      planted_.pop_back();  // A head of one pair has one layout.
    }
  }

  void plant_magnitude() {
    const double magnitude = right_.magnitude(length_);
    kernel_.gain = magnitude > 1.05 ? one_of({magnitude, 1 / magnitude}) : one_of({0.5, 0.96, 1.1386, 3.0});
  }

  void plant_frequencies() {
    const Method method = right_.method;
    if (right_.dim >= 8 && coin()) {
      story_ += "; base";
      kernel_.settings.base = right_.base == 1e4 ? 5e5 : 1e4;
    } else if (right_.dim >= 16 && right_.base > 100 &&
               (method == Method::llama3 || method == Method::ntk || method == Method::linear)) {
      story_ += "; unscaled";
      kernel_.settings.method = Method::none;
    } else {
      kernel_.speed = one_of({0.5, 0.9, 1.25, 2.0});
      story_ += "; speed " + std::to_string(kernel_.speed);
    }
  }

  void plant_precision() {
    const Type narrow = one_of({Type::f16, Type::bf16});
    const auto choice = engine_() % 4;
    story_ += "; precision " + std::to_string(choice) + " in " + std::to_string(static_cast<int>(narrow));
    if (choice == 0 && narrow < kernel_.values) {
      kernel_.tables = narrow;
    } else if (choice == 1 && right_.dim >= 32 && length_ >= 32768) {  // Among few pairs it could be another base.
      kernel_.frequencies = narrow;
    } else if (choice == 2) {
      kernel_.positions = kernel_.frequencies = kernel_.angles = narrow;
    } else {
      kernel_.positions = is_slow() ? Type::bf16 : narrow;
    }
  }

  std::mt19937 engine_;
  Settings right_;
  Kernel kernel_;
  std::int64_t length_;
  ElementType dtype_;
  bool exact_angles_;
  bool spoils_last_head_ = false;
  Kinds planted_;
  std::string story_;
};

constexpr int kind_count = 7;

TEST(Seeded, CorrectKernelsPass) {
  for (std::uint32_t seed = 0; seed < 200; ++seed) EXPECT_TRUE(Case(seed).is_diagnosed()) << "seed " << seed;
}

TEST(Seeded, OneFaultIsReportedUnderItsKindAlone) {
  for (std::uint32_t seed = 1000; seed < 1210; ++seed) {
    Case faulty(seed);
    faulty.plant(static_cast<FaultKind>(seed % kind_count));
    EXPECT_TRUE(faulty.is_diagnosed()) << "seed " << seed;
  }
}

TEST(Seeded, SeveralFaultsAreToldApart) {
  for (std::uint32_t seed = 2000; seed < 2200; ++seed) {
    Case faulty(seed);
    for (int kind = 0; kind < kind_count; ++kind) {
      if (faulty.coin()) faulty.plant(static_cast<FaultKind>(kind));
    }
    EXPECT_TRUE(faulty.is_diagnosed()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace posenc::testing
