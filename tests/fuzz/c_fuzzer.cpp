// Any run of C calls, with any members and null pointers. Each call works, or gives a message and writes nothing.
// A buffer is just as long as its struct says, so ASan sees an overrun.
#include <fuzzer/FuzzedDataProvider.h>
#include <posenc/posenc.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "require.hpp"

namespace {

// The arguments of one call, and the memory behind them.
class CArguments {
 public:
  explicit CArguments(FuzzedDataProvider& input) : input_(input), tokens(size(3)), heads(size(2)), dim(size(32)) {}

  // Mostly `usual`; else small; else negative or past every limit, since no call can know that a buffer is too short.
  std::int64_t size(std::int64_t usual) {
    const auto choice = input_.ConsumeIntegral<std::uint8_t>();
    if (choice < 200) return usual;
    if (choice < 248) return choice - 200;
    return input_.ConsumeIntegral<std::int64_t>() | std::int64_t{1} << (choice % 2 == 0 ? 63 : 60);
  }

  std::int32_t choice(std::int32_t first, std::int32_t last) {
    return rarely() ? input_.ConsumeIntegral<std::int32_t>() : input_.ConsumeIntegralInRange(first, last);
  }

  template <class Real>
  Real real(Real usual) {
    return rarely() ? static_cast<Real>(any_float()) : usual;
  }

  template <class T>
  T* maybe(T* pointer) {
    return rarely() ? nullptr : pointer;
  }

  template <class T>
  T* keep(const T& value) {
    return maybe(static_cast<T*>(kept_.emplace_back(std::make_shared<T>(value)).get()));
  }

  template <class T = unsigned char>
  T* buffer(std::int64_t count) {
    auto& bytes = buffers_.emplace_back(static_cast<std::size_t>(count) * sizeof(T), 0x3C);
    copies_.push_back(bytes);
    return maybe(reinterpret_cast<T*>(bytes.data()));
  }

  template <class T>
  const T* list(std::int64_t count) {
    auto values = std::make_shared<std::vector<T>>();
    for (std::int64_t i = 0; i < count; ++i) values->push_back(static_cast<T>(size(i % 3)));
    if constexpr (std::is_floating_point_v<T>) {
      for (T& value : *values) value = real(value + 1);
    }
    values->shrink_to_fit();
    kept_.push_back(values);
    return maybe(values->data());
  }

  const void* list(posenc_list_type type, std::int64_t count) {
    if (type == POSENC_RANGE) return nullptr;
    if (type == POSENC_INT32) return list<std::int32_t>(count);
    if (type == POSENC_INT64) return list<std::int64_t>(count);
    return list<double>(count);
  }

  const posenc_heads* view(std::int64_t usual_heads, std::int64_t usual_dim) {
    posenc_heads made{nullptr, choice(0, 2), size(tokens), size(usual_heads), size(usual_dim), size(0), size(0)};
    const std::int64_t count = held(made.heads, 1);
    const std::int64_t head_stride = held(made.head_stride, held(made.dim));
    const std::int64_t token_stride = held(made.token_stride, count * head_stride);
    const std::int64_t end = (held(made.tokens, 1) - 1) * token_stride + (count - 1) * head_stride + held(made.dim);
    made.data = buffer(end * (made.type == POSENC_F32 ? 4 : 2));
    return keep(made);
  }
  const posenc_heads* view() { return view(heads, dim); }

  const posenc_positions* positions() {
    posenc_positions made{size(0), size(tokens), nullptr, list_type(), size(0), size(0)};
    const std::int64_t count = held(made.count);
    made.data = list(made.type, (held(made.axes, 1) - 1) * held(made.axis_stride, count) + count);
    return keep(made);
  }

  const posenc_slots* slots() {
    posenc_slots made{size(0), size(tokens), nullptr, list_type()};
    made.data = list(made.type, held(made.count));
    return keep(made);
  }

  const posenc_cache* cache() {
    posenc_cache made{nullptr,    choice(0, 7), size(2), size(4), size(heads), size(dim), choice(0, 2),
                      real(0.0F), nullptr,      nullptr, size(0), size(0),     size(0)};
    if (rarely()) made.head_scales = list<float>(held(made.heads, 1));
    if (rarely()) made.token_scales = buffer<float>(held(made.pages, 1) * held(made.page_size) * held(made.heads, 1));
    std::int64_t bytes = 0;
    if (posenc_cache_bytes(&made, &bytes, nullptr) == POSENC_OK && bytes < 1 << 20) made.data = buffer(bytes);
    return keep(made);
  }

  const posenc_norm_and_scale* options() {
    posenc_rms_norm norm{nullptr, choice(0, 2), size(dim), real(0.0F), real(0.0F)};
    norm.weights = buffer(held(norm.count) * (norm.type == POSENC_F32 ? 4 : 2));
    return keep(posenc_norm_and_scale{keep(norm), real(0.0F), rarely() ? list<float>(most) : nullptr});
  }

  const posenc_layout* layout() { return keep(posenc_layout{choice(0, 1), choice(0, 1)}); }
  const posenc_range* range() { return keep(posenc_range{size(0), size(tokens)}); }

  // One of `usual`, with any text put in at some place.
  const char* text(std::initializer_list<const char*> usual) {
    std::string made = usual.begin()[input_.ConsumeIntegralInRange<std::size_t>(0, usual.size() - 1)];
    const auto place = input_.ConsumeIntegralInRange<std::size_t>(0, made.size());
    if (rarely()) made.insert(place, input_.ConsumeRandomLengthString(64));
    const std::string* kept = keep(made);
    return kept == nullptr ? nullptr : kept->c_str();
  }

  const char* scaling() {
    return text({"{}", R"({"rope_type": "dynamic", "factor": 2, "max_position_embeddings": 8})",
                 R"({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 16})",
                 R"({"rope_type": "default", "mrope_section": [4, 6, 6]})"});
  }

  // How many elements to allocate for a size.
  static std::int64_t held(std::int64_t size, std::int64_t fallback = 0) {
    return size > 0 && size <= most ? size : fallback;
  }

  [[nodiscard]] bool is_unchanged() const { return buffers_ == copies_; }

 private:
  static constexpr std::int64_t most = 48;

  bool rarely() { return input_.ConsumeIntegral<std::uint8_t>() >= 240; }
  float any_float() { return std::bit_cast<float>(input_.ConsumeIntegral<std::uint32_t>()); }
  posenc_list_type list_type() { return input_.ConsumeBool() ? choice(POSENC_INT32, POSENC_DOUBLE) : POSENC_RANGE; }

  FuzzedDataProvider& input_;
  std::deque<std::vector<unsigned char>> buffers_;
  std::deque<std::vector<unsigned char>> copies_;
  std::vector<std::shared_ptr<void>> kept_;

 public:
  const std::int64_t tokens;
  const std::int64_t heads;
  const std::int64_t dim;
};

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

struct CHandles {
  Owned<posenc_rope> rope{posenc_rope_create(32, 1e4, POSENC_PAIRING_HALF, nullptr, nullptr), posenc_rope_free};
  Owned<posenc_rope> earlier{posenc_rope_create(32, 1e5, POSENC_PAIRING_HALF, nullptr, nullptr), posenc_rope_free};
  Owned<posenc_angles> angles{posenc_angles_create(0, 0, nullptr), posenc_angles_free};
  Owned<posenc_prompt> prompt{nullptr, posenc_prompt_free};
  Owned<posenc_model> model{nullptr, posenc_model_free};

  bool take(posenc_rope* made) {
    if (made == nullptr) return false;
    earlier.swap(rope);
    rope.reset(made);
    return true;
  }
};

// Replaces a handle. False if that failed.
bool make_a_handle(int call, CArguments& a, CHandles& handles, posenc_error* error) {
  const posenc_rope* const rope = a.maybe(handles.rope.get());
  const std::int64_t count = a.size(call == 1 ? 16 : 2);
  const std::int64_t held = CArguments::held(count);
  switch (call) {
    case 0:
      return handles.take(posenc_rope_create(a.dim, a.real(1e4), a.choice(0, 1), a.scaling(), error));
    case 1: {
      const posenc_axes axes{a.size(3), a.list<std::int64_t>(held), a.list<std::int64_t>(a.size(0) == 0 ? 0 : held)};
      return handles.take(
          posenc_rope_from_frequencies(a.list<double>(held), count, a.real(1.0), a.choice(0, 1), a.keep(axes), error));
    }
    case 2:
      return handles.take(posenc_rope_with_layout(rope, a.layout(), error));
    case 3:
      return handles.take(posenc_rope_for_length(rope, a.size(20), error));
    case 4:
      handles.angles.reset(posenc_angles_create(a.tokens, a.dim, error));
      return handles.angles != nullptr;
    case 5: {
      std::vector<posenc_segment> segments(static_cast<std::size_t>(held));
      for (posenc_segment& segment : segments) {
        const posenc_segment_kind kind = a.choice(0, 3);
        const std::int64_t side = kind == POSENC_SEGMENT_IMAGE || kind == POSENC_SEGMENT_VIDEO ? 2 : 0;
        segment = {kind,         a.size(2 - side), a.size(kind == POSENC_SEGMENT_VIDEO ? 2 : 0),
                   a.size(side), a.size(side),     a.real(0.0),
                   a.size(0)};
      }
      const posenc_prompt_rule rule{a.choice(0, 6), a.real(0.0), a.real(0.0)};
      handles.prompt.reset(posenc_prompt_create(a.keep(rule), a.maybe(segments.data()), count, error));
      return handles.prompt != nullptr;
    }
    default: {
      const posenc_read_options options{a.text({"", "llama"}), a.scaling(), a.choice(0, 1)};
      const char* const config = a.text({R"({"model_type": "llama4_text", "num_hidden_layers": 4})",
                                         R"({"model_type": "deepseek_v32", "num_hidden_layers": 2})"});
      handles.model.reset(posenc_read_text(config, a.keep(options), error));
      return handles.model != nullptr;
    }
  }
}

posenc_status use_handles(int call, CArguments& a, const CHandles& handles, posenc_error* error) {
  const posenc_rope* const rope = a.maybe(handles.rope.get());
  posenc_angles* const angles = handles.angles.get();
  const posenc_model* const model = handles.model.get();
  const std::int64_t capacity = CArguments::held(a.size(12));
  switch (call) {
      // clang-format off
    case 0: return posenc_rope_apply(rope, a.positions(), a.view(), a.view(), error);
    case 1: return posenc_rope_apply_with_norm(rope, a.positions(), a.view(), a.options(), error);
    case 2: return posenc_rope_apply_into(rope, a.positions(), a.view(), a.view(), a.options(), error);
    case 3: return posenc_rope_apply_into_cache(rope, a.positions(), a.view(), a.cache(), a.slots(), a.options(), error);
    case 4: return posenc_export_table(rope, a.positions(), a.view(1, 16), a.view(1, 16), error);
    case 5: return posenc_rope_angles(rope, a.positions(), angles, error);
    case 6: return posenc_rope_append_angles(rope, a.positions(), a.size(20), angles, error);
    case 7: return posenc_angles_clear(angles, error);
    case 8: return posenc_rotate(angles, a.range(), a.layout(), a.view(), a.view(), error);
    case 9: return posenc_rotate_with_norm(angles, a.range(), a.layout(), a.view(), a.options(), error);
    case 10: return posenc_rotate_into(angles, a.range(), a.layout(), a.view(), a.view(), a.options(), error);
    case 11:
      return posenc_rotate_into_cache(angles, a.range(), a.layout(), a.view(), a.cache(), a.slots(), a.options(), error);
    case 12: return posenc_store(a.view(), a.cache(), a.slots(), a.options(), error);
    case 13: return posenc_load(a.cache(), a.slots(), a.view(), error);
    case 14: return posenc_rope_shift(rope, a.positions(), a.view(), error);
    case 15: return posenc_rope_shift_all(rope, a.real(-3.0), a.view(), error);
    case 16: return posenc_rope_shift_cache(rope, a.positions(), a.cache(), a.slots(), error);
    case 17: return posenc_rope_shift_all_cache(rope, a.real(-3.0), a.cache(), a.slots(), error);
    case 18: return posenc_rope_invert(rope, a.positions(), a.view(), error);
    case 19: return posenc_rescale(handles.earlier.get(), rope, a.positions(), a.view(), error);
    case 20: return posenc_rescale_cache(handles.earlier.get(), rope, a.positions(), a.cache(), a.slots(), error);
    case 21: return posenc_rope_describe(rope, a.buffer<posenc_rope_info>(1), error);
    case 22: return posenc_rope_next_change(rope, a.size(20), a.buffer<std::int64_t>(1), error);
    case 23: return posenc_prompt_describe(handles.prompt.get(), a.buffer<posenc_prompt_info>(1), error);
    case 24: return posenc_model_describe(model, a.buffer<posenc_model_info>(1), error);
    case 25: return posenc_model_layer(model, a.size(1), a.buffer<posenc_layer>(1), error);
      // clang-format on
    case 26: {
      const posenc_positions* const at = a.positions();
      float* const factors = a.buffer<float>(at == nullptr ? 0 : CArguments::held(at->count));
      return posenc_model_query_temperature(model, a.size(3), at, factors, error);
    }
    case 27: {
      const posenc_list_type type = a.choice(POSENC_INT32, POSENC_DOUBLE);
      void* const numbers = a.buffer(capacity * (type == POSENC_INT32 ? 4 : 8));
      return posenc_prompt_positions(handles.prompt.get(), a.range(), numbers, type, capacity, a.size(0), error);
    }
    default: {
      const posenc_alibi_options options{a.size(12), a.real(0.0), a.real(0.0), a.real(0.0), a.size(0), a.size(0)};
      return posenc_alibi_slopes(a.keep(options), a.buffer<float>(capacity), capacity, error);
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  CHandles handles;
  for (int step = 0; step < 6 && input.remaining_bytes() > 0; ++step) {
    const int call = input.ConsumeIntegralInRange(0, 35);
    CArguments arguments(input);
    posenc_error error;
    std::memset(&error, 'x', sizeof error);
    const bool ok = call <= 28 ? use_handles(call, arguments, handles, &error) == POSENC_OK
                               : make_a_handle(call - 29, arguments, handles, &error);
    require(ok == (error.code == POSENC_OK) && ok == (std::strlen(error.message) == 0));
    require(ok || error.code == POSENC_INVALID_ARGUMENT || error.code == POSENC_BAD_MODEL);
    require(ok || arguments.is_unchanged());
  }
  return 0;
}
