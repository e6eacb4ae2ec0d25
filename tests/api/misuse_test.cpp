// Misuses that must not compile. They are kept out of v0_1, since a later release may come to accept one.
#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <deque>
#include <posenc/adapters/eigen.hpp>
#include <posenc/posenc.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace posenc::misuse {

using Ints = std::vector<std::int32_t>;
using Written = Heads<float>;
using Read = Heads<const float>;

template <class T>
concept Viewable = requires { typename Heads<T>; };
static_assert(Viewable<const BFloat16> && !Viewable<double> && !Viewable<std::uint16_t>);
static_assert(std::is_constructible_v<Read, float*, Shape>);
static_assert(!std::is_constructible_v<Written, const float*, Shape>);
static_assert(!std::is_constructible_v<Written, double*, Shape>);
static_assert(!std::is_constructible_v<Written, void*, Shape>);
static_assert(!std::is_constructible_v<Heads<Float16>, Eigen::bfloat16*, Shape>);
static_assert(!std::is_convertible_v<Float16, float> && !std::is_convertible_v<std::uint16_t, Float16>);

template <class... Arguments>
concept Applies = requires(const Rope& rope, const Arguments&... arguments) { rope.apply(arguments...); };
static_assert(Applies<Ints, Written> && Applies<Range, Written, Heads<Float16>>);
static_assert(!Applies<Ints, Read> && !Applies<Ints, Read, Written> && !Applies<Written, Ints>);
static_assert(!Applies<int, Written> && !Applies<std::vector<float>, Written>);
static_assert(!Applies<std::vector<std::uint32_t>, Written> && !Applies<std::vector<std::size_t>, Written>);
static_assert(!Applies<std::deque<int>, Written> && !Applies<std::vector<Ints>, Written>);
static_assert(Applies<std::vector<std::array<int, 4>>, Written> && !Applies<std::vector<std::array<int, 5>>, Written>);
static_assert(std::is_constructible_v<Positions, Ints, Ints, Ints, Ints>);
static_assert(!std::is_constructible_v<Positions, Ints, Ints, Ints, Ints, Ints>);
static_assert(!std::is_constructible_v<Positions, Ints, std::vector<double>>);
static_assert(!std::is_constructible_v<Positions, int, int>);  // {first, count}, or two positions?

// It has data() and size(), but its values are a column apart.
using StridedRow = Eigen::MatrixXi::RowXpr;
static_assert(!std::is_convertible_v<StridedRow, Positions> && !std::is_convertible_v<StridedRow, Slots>);
static_assert(std::is_convertible_v<Ints, Slots> && !std::is_convertible_v<std::vector<std::size_t>, Slots>);

// The negative of an unsigned count is a vast step forwards.
template <class Delta, class Keys>
concept Shifts = requires(const Rope& rope, Delta delta, Keys keys) { rope.shift(delta, keys); };
static_assert(Shifts<int, Written> && Shifts<double, Written>);
static_assert(!Shifts<std::size_t, Written> && !Shifts<unsigned, Written> && !Shifts<int, Read>);

template <class From, class To>
concept Stores = requires(const Rope& rope, From from, To to) { rope.apply_into(Range{}, from, to); };
static_assert(Stores<Read, Written> && !Stores<Written, Read>);

template <class Table>
concept Exports = requires(const Rope& rope, Table table) { export_table(rope, Range{}, table); };
static_assert(Exports<CosSinTable<float>> && !Exports<CosSinTable<const float>>);

template <class Encoding, class... Arguments>
concept Adds = requires(const Encoding& encoding, Arguments... arguments) { encoding.add(arguments...); };
static_assert(Adds<Learned, Range, Written> && !Adds<Learned, Range, Read> && !Adds<Sinusoidal, Range, Read>);
static_assert(Adds<Alibi, Range, Range, Written> && !Adds<Alibi, Range, Range, Read>);
static_assert(!Adds<BucketBias, Range, Range, Read>);

struct NotConst {
  double multiplier(const Spectrum& trained, std::int64_t pair);
};
static_assert(!std::is_convertible_v<NotConst, Scaling> && !std::is_convertible_v<double, Scaling>);

template <class Matrix>
concept Wraps = requires { token_rows(std::declval<Matrix>(), 4); };
static_assert(Wraps<Eigen::MatrixXf&> && Wraps<Eigen::Map<Eigen::MatrixXf>> && !Wraps<Eigen::MatrixXf>);

// An encoding cannot be left unset: it comes from create() or none().
template <class... Encodings>
constexpr bool need_making = (!std::is_default_constructible_v<Encodings> && ...);
static_assert(need_making<Rope, Sinusoidal, Learned, Alibi, RelativeBuckets, BucketBias, Shaw, QueryTemperature>);

// A temporary lends nothing.
static_assert(std::is_same_v<decltype(std::declval<Result<Rope>>().value()), Rope>);
static_assert(std::is_same_v<decltype(Rope::none().frequencies()), Frequencies>);
static_assert(std::is_same_v<decltype(Rope::none().trained_frequencies()), std::vector<double>>);
static_assert(std::is_same_v<decltype(Rope::none().axes()), Axes>);
static_assert(std::is_same_v<decltype(Sinusoidal::none().frequencies()), Frequencies>);
static_assert(std::is_same_v<decltype(Alibi::none().slopes()), std::vector<float>>);

}  // namespace posenc::misuse
