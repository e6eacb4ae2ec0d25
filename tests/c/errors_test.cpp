// Null pointers, unknown enum values and messages. Good calls must not allocate, and bad ones must not write.
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <set>
#include <tuple>
#include <type_traits>
#include <vector>

#include "common.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

// The enum members of each struct.
std::vector<std::int32_t*> enums_of(posenc_heads& heads) { return {&heads.type}; }
std::vector<std::int32_t*> enums_of(posenc_positions& positions) { return {&positions.type}; }
std::vector<std::int32_t*> enums_of(posenc_slots& list) { return {&list.type}; }
std::vector<std::int32_t*> enums_of(posenc_cache& cache) { return {&cache.format, &cache.order}; }
std::vector<std::int32_t*> enums_of(posenc_layout& layout) { return {&layout.pairing, &layout.placement}; }
std::vector<std::int32_t*> enums_of(posenc_prompt_rule& rule) { return {&rule.style}; }
std::vector<std::int32_t*> enums_of(posenc_segment& segment) { return {&segment.kind}; }

// Cut to a byte, some of these would be known values.
constexpr std::array<std::int32_t, 6> unknown_enums{-1, 8, 19, 256, 257, INT32_MIN};

class Calls : public ::testing::Test {
 protected:
  // Makes one good call, and then spoils each argument in turn. Those that are `optional` may be null.
  template <class Outcome, class... Parameters, class... Given>
  void sweep(Outcome (*function)(Parameters...), const std::set<int>& optional, Given... given) {
    posenc_error* to = &error;
    std::tuple<Parameters...> arguments(given..., to);
    const std::function<bool()> call = [&] {
      std::get<posenc_error*>(arguments) = to;
      if constexpr (std::is_pointer_v<Outcome>) {
        return own(std::apply(function, arguments)) != nullptr;
      } else {
        const posenc_status status = std::apply(function, arguments);
        EXPECT_TRUE(to == nullptr || status == error.code);
        return status == POSENC_OK;
      }
    };
    may_allocate = may_allocate || std::is_pointer_v<Outcome>;
    expect(call, to, nullptr);
    int index = 0;
    const auto spoil = [&]<class T>(T& argument) {
      SCOPED_TRACE("argument " + std::to_string(index));
      const T good = argument;
      if constexpr (std::is_same_v<T, std::int32_t>) spoil_enums({&argument}, call, to);
      if constexpr (std::is_pointer_v<T> && !std::is_same_v<T, posenc_error*>) {
        argument = nullptr;
        expect(call, to, optional.contains(index) ? nullptr : "null pointer");
        if constexpr (requires(std::remove_const_t<std::remove_pointer_t<T>>& value) { enums_of(value); }) {
          auto copy = *good;
          argument = &copy;
          spoil_enums(enums_of(copy), call, to);
        }
      }
      argument = good;
      ++index;
    };
    std::apply([&](auto&... each) { (spoil(each), ...); }, arguments);
    may_allocate = false;
  }

  void spoil_enums(const std::vector<std::int32_t*>& members, const std::function<bool()>& call, posenc_error*& to) {
    for (std::int32_t* member : members) {
      const std::int32_t good = *member;
      for (const std::int32_t value : unknown_enums) {
        *member = value;
        expect(call, to, ("is " + std::to_string(value) + "; it must be").c_str());
      }
      *member = good;
    }
  }

  // With and without an error struct. Null `words` mean success.
  void expect(const std::function<bool()>& call, posenc_error*& to, const char* words) {
    for (posenc_error* const place : {static_cast<posenc_error*>(nullptr), &error}) {
      to = place;
      std::memset(&error, 'x', sizeof error - 1);
      memory.fill(0.5F);
      const auto before = memory;
      const std::int64_t allocated = allocations();
      const bool ok = call();
      EXPECT_TRUE(may_allocate || allocations() == allocated);
      EXPECT_EQ(ok, words == nullptr);
      EXPECT_TRUE(ok || memory == before);
    }
    EXPECT_TRUE(words ? says(error, POSENC_INVALID_ARGUMENT, words) : says(error, POSENC_OK, ""));
    EXPECT_EQ(error.message[0] == '\0', words == nullptr);
  }

  bool may_allocate = false;
  posenc_error error{};
  alignas(8) std::array<float, 1024> memory{};
  const posenc_heads q{.data = &memory[0], .tokens = 2, .dim = 32};
  const posenc_heads k{.data = &memory[64], .tokens = 2, .dim = 32};
  const posenc_cache cache{.data = &memory[128], .page_size = 4, .dim = 32};
  const posenc_positions at{.first = 3, .count = 2};
  const posenc_slots slots{.first = 1, .count = 2};
  const posenc_range both{0, 2};
  const posenc_layout layout{};
  const posenc_norm_and_scale options{.factor = 2};
  const std::unique_ptr<posenc_rope, Free> handle = own(posenc_rope_create(32, 1e4, 0, nullptr, nullptr));
  const posenc_rope* const rope = handle.get();
};

#define SWEEP(function, ...)      \
  do {                            \
    SCOPED_TRACE(#function);      \
    sweep(function, __VA_ARGS__); \
  } while (false)

TEST_F(Calls, OfARope) {
  const std::array<double, 2> frequencies{1, 0.5};
  const posenc_axes axes{};
  posenc_rope_info info;
  std::int64_t number = 0;
  const posenc_heads cosines{.data = q.data, .tokens = 2, .dim = 16};
  const posenc_heads sines{.data = k.data, .tokens = 2, .dim = 16};
  SWEEP(posenc_rope_create, {3}, 32, 1e4, POSENC_PAIRING_HALF, "{}");
  SWEEP(posenc_rope_from_frequencies, {4}, frequencies.data(), 2, 1.0, POSENC_PAIRING_HALF, &axes);
  SWEEP(posenc_rope_with_layout, {}, rope, &layout);
  SWEEP(posenc_rope_for_length, {}, rope, 100);
  SWEEP(posenc_rope_describe, {}, rope, &info);
  SWEEP(posenc_rope_next_change, {}, rope, 100, &number);
  SWEEP(posenc_rope_apply, {3}, rope, &at, &q, &k);
  SWEEP(posenc_rope_apply_with_norm, {3}, rope, &at, &q, &options);
  SWEEP(posenc_rope_apply_into, {4}, rope, &at, &q, &k, &options);
  SWEEP(posenc_rope_apply_into_cache, {5}, rope, &at, &k, &cache, &slots, &options);
  SWEEP(posenc_export_table, {}, rope, &at, &cosines, &sines);
}

TEST_F(Calls, OfAngles) {
  const auto angles = own(posenc_angles_create(64, 32, nullptr));
  SWEEP(posenc_angles_create, {}, 2, 32);
  SWEEP(posenc_rope_append_angles, {}, rope, &at, 5, angles.get());
  SWEEP(posenc_angles_clear, {}, angles.get());
  SWEEP(posenc_rope_angles, {}, rope, &at, angles.get());
  SWEEP(posenc_rotate, {1, 4}, angles.get(), &both, &layout, &q, &k);
  SWEEP(posenc_rotate_with_norm, {1, 4}, angles.get(), &both, &layout, &q, &options);
  SWEEP(posenc_rotate_into, {1, 5}, angles.get(), &both, &layout, &q, &k, &options);
  SWEEP(posenc_rotate_into_cache, {1, 6}, angles.get(), &both, &layout, &k, &cache, &slots, &options);
}

TEST_F(Calls, OfACache) {
  const std::array<std::int32_t, 2> list{-1, 4};
  const posenc_positions deltas{.count = 2, .data = list.data(), .type = POSENC_INT32};
  std::int64_t bytes = 0;
  SWEEP(posenc_cache_bytes, {}, &cache, &bytes);
  EXPECT_EQ(bytes, 4 * 32 * 4);
  SWEEP(posenc_store, {3}, &k, &cache, &slots, &options);
  SWEEP(posenc_load, {}, &cache, &slots, &k);
  SWEEP(posenc_rope_shift, {}, rope, &deltas, &k);
  SWEEP(posenc_rope_shift_all, {}, rope, -1.0, &k);
  SWEEP(posenc_rope_shift_cache, {}, rope, &deltas, &cache, &slots);
  SWEEP(posenc_rope_shift_all_cache, {}, rope, -1.0, &cache, &slots);
  SWEEP(posenc_rope_invert, {}, rope, &at, &k);
  SWEEP(posenc_rescale, {}, rope, rope, &at, &k);
  SWEEP(posenc_rescale_cache, {}, rope, rope, &at, &cache, &slots);

  posenc_rope_shift(rope, &at, &k, &error);
  EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "use posenc_rope_shift_all"));
  posenc_rope_shift_cache(rope, &at, &cache, &slots, &error);
  EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "use posenc_rope_shift_all"));
}

TEST_F(Calls, OfPromptsAndModels) {
  const posenc_prompt_rule rule{};
  const posenc_segment text{.tokens = 2};
  const auto prompt = own(posenc_prompt_create(&rule, &text, 1, nullptr));
  posenc_prompt_info prompt_info;
  SWEEP(posenc_prompt_create, {}, &rule, &text, 1);
  SWEEP(posenc_prompt_describe, {}, prompt.get(), &prompt_info);
  SWEEP(posenc_prompt_positions, {1}, prompt.get(), &both, memory.data(), POSENC_INT32, 2, 0);

  const char* const config = R"({"model_type": "llama", "rope_theta": 1e4, "num_hidden_layers": 2})";
  const posenc_read_options how{};
  const auto model = own(posenc_read_text(config, nullptr, nullptr));
  posenc_model_info model_info;
  posenc_layer layer;
  SWEEP(posenc_read, {1}, POSENC_TEST_DATA "/engine/random", &how);
  SWEEP(posenc_read_text, {1}, config, &how);
  SWEEP(posenc_model_describe, {}, model.get(), &model_info);
  SWEEP(posenc_model_layer, {}, model.get(), 1, &layer);
  SWEEP(posenc_model_query_temperature, {}, model.get(), 1, &at, memory.data());
  for (const std::int64_t index : {-1, 2}) {
    posenc_model_layer(model.get(), index, &layer, &error);
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "the model has 2 layers"));
  }

  const posenc_alibi_options alibi{.heads = 8};
  may_allocate = true;
  SWEEP(posenc_alibi_slopes, {}, &alibi, memory.data(), 8);
  posenc_alibi_slopes(&alibi, memory.data(), 7, &error);
  EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "8 slopes, but the capacity is 7"));
}

TEST_F(Calls, RefuseBadMembers) {
  const std::array<std::int32_t, 4> list{};
  const std::vector<std::pair<posenc_positions, const char*>> bad_positions{
      {{.count = 2, .data = list.data()}, "has data, so its type must be"},
      {{.count = 2, .type = POSENC_INT32}, "its data is a null pointer"},
      {{.first = 1, .count = 2, .data = list.data(), .type = POSENC_INT32}, "`first` must be 0"},
      {{.count = -1, .data = list.data(), .type = POSENC_INT32}, "count is -1"},
      {{.count = 2, .axes = 3}, "a range has 1"},
      {{.count = 2, .data = list.data(), .type = POSENC_INT32, .axes = 5}, "axes is 5"},
      {{.count = 2, .data = list.data(), .type = POSENC_INT32, .axes = 2, .axis_stride = 1}, "axis_stride is 1"},
      {{.first = INT64_MAX, .count = 2}, "2^31"},
      {{.count = 3}, "3 positions"}};
  for (const auto& [positions, words] : bad_positions) {
    posenc_rope_apply(rope, &positions, &q, &k, &error);
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, words));
  }

  const std::vector<std::pair<posenc_heads, const char*>> bad_heads{
      {{.tokens = 2, .dim = 32}, "null"},
      {{.data = k.data, .type = POSENC_Q8_0, .tokens = 2, .dim = 32}, "k.type is 6"},
      {{.data = k.data, .tokens = 2, .dim = 32, .token_stride = INT64_MIN}, "negative"},
      {{.data = k.data, .tokens = 2, .dim = 30}, "narrower"},
      {q, "overlap"}};
  for (const auto& [heads, words] : bad_heads) {
    posenc_rope_apply(rope, &at, &q, &heads, &error);
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, words));
  }

  const std::vector<std::pair<posenc_rms_norm, const char*>> bad_norms{{{.type = 256}, "norm.type is 256"},
                                                                       {{.count = 32}, "null"},
                                                                       {{.weights = k.data}, "count must be"},
                                                                       {{.weights = k.data, .count = 16}, "16"},
                                                                       {{.epsilon = NAN}, "epsilon"}};
  for (const auto& [norm, words] : bad_norms) {
    const posenc_norm_and_scale with_norm{.norm = &norm};
    posenc_rope_apply_with_norm(rope, &at, &q, &with_norm, &error);
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, words));
  }

  const posenc_prompt_rule rule{};
  const posenc_segment mixed{.tokens = 2, .rows = 2};
  EXPECT_EQ(posenc_prompt_create(&rule, &mixed, 1, &error), nullptr);
  EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "segments[0] sets a member"));
}

TEST(Messages, ALongOneKeepsItsStartItsCauseAndWholeCharacters) {
  for (std::string path : {"/no", "/no/", "/no/a"}) {
    for (int i = 0; i < 20; ++i) path += "/位置位置位置位置位置位置位置位置位置位置位置位置";
    posenc_error error;
    EXPECT_EQ(posenc_read((path + "/end.json").c_str(), nullptr, &error), nullptr);
    EXPECT_TRUE(says(error, POSENC_BAD_MODEL, "/end.json: "));
    std::string rest = error.message;
    EXPECT_TRUE(rest.starts_with("/no") && rest.size() > 1000) << rest;
    for (const std::string character : {"位", "置"}) {
      for (std::size_t at = 0; (at = rest.find(character)) != std::string::npos;) rest.erase(at, character.size());
    }
    for (const char byte : rest) EXPECT_LT(static_cast<unsigned char>(byte), 0x80);
  }
}

}  // namespace
}  // namespace posenc::testing
