// Encodings that are added to the attention scores.
#include "relative.hpp"

#include "posenc/relative/bucket_bias.hpp"
#include "posenc/relative/shaw.hpp"
#include "positions.hpp"

namespace posenc::python {

POSENC_CHOICES(AlibiForm, "'symmetric', 'causal'");

namespace {

// An encoding whose C++ class does not give its settings back, with the keywords that made it.
template <class Encoding>
struct Described : Encoding {
  nb::dict settings;
  nb::object table;  // A copy, for pickling; or None.
};

template <class Encoding>
void construct(Described<Encoding>* self, Result<Encoding> made, const nb::dict& settings,
               const Array* table = nullptr) {
  Encoding encoding = checked(std::move(made));
  nb::object copy = nb::none();
  if (table != nullptr) {  // Not the caller's array, which may change later.
    std::vector<float> values(detail::to_size(table->size()));
    const Heads<float> rows(values.data(), {.tokens = table->shape(0), .dim = table->shape(1)});
    check(with_heads(table->matrix(),
                     [&](const auto& view) { return Rope::none().apply_into(Range{0, rows.tokens()}, view, rows); }));
    copy = nb::cast(to_numpy(std::move(values), {table->shape(0), table->shape(1)}));
  }
  new (self) Described<Encoding>{std::move(encoding), settings, copy};
}

template <class Encoding>
nb::class_<Described<Encoding>> described(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Described<Encoding>> type(module, name, doc);
  type.def("__repr__",
           [name](const Described<Encoding>& self) { return nb::str("<{} {}>").format(name, self.settings); });
  type.def("__reduce__", [](nb::handle self) {
    const auto& made = nb::cast<const Described<Encoding>&>(self);
    return remake(self, made.table.is_none() ? nb::tuple() : nb::make_tuple(made.table), made.settings);
  });
  return type;
}

// The positions of a tile's queries and keys.
struct TilePositions {
  PositionRows queries;
  PositionRows keys;

  TilePositions(nb::handle query_list, nb::handle key_list, const Batch& tile)
      : queries("query positions", query_list, tile), keys(PositionRows::of_keys(key_list, tile)) {}
};

template <class Bias>
void add_bias(const Described<Bias>& bias, Where queries, Where keys, const ArrayArgument& scores,
              std::optional<std::int64_t> first_head, bool heads_first) {
  const Batch tile("scores", scores, Access::write, order_of(heads_first));
  const TilePositions at(queries, keys, tile);
  run_on(tile, [&](const Part& part, const auto& view) {
    return bias.add(at.queries.positions(part), at.keys.positions({part.sequence}), view,
                    part.only_checks ? 0 : first_head);
  });
}

// `call` takes the positions of the queries and of the keys, then the array that it reads and the one that it adds to.
template <class Call>
void add_term(nb::handle queries, nb::handle keys, const Batch& read, const Batch& written, const Call& call) {
  const TilePositions at(queries, keys, read);
  run_on_both(read, written, [&](const Part& part, const auto&... views) {
    return call(at.queries.positions(part), at.keys.positions({part.sequence}), views...);
  });
}

template <class Bias>
void bind_add(nb::class_<Described<Bias>>& type) {
  type.def("add", add_bias<Bias>, "queries"_a, "keys"_a, "scores"_a, "first_head"_a = nb::none(), nb::kw_only(),
           "heads_first"_a = false,
           "Adds the bias in place to scores of [queries, heads, keys], or with heads_first [heads, queries, keys]; a\n"
           "batch axis may come before. They have all heads or, if first_head is given, those from there on.");
}

void bind_alibi(nb::module_& module) {
  const AlibiOptions defaults;
  auto alibi = described<Alibi>(module, "Alibi", "ALiBi: score -= slope[head] * |key position - query position|.");
  alibi
      .def(
          "__init__",
          [](Described<Alibi>* self, std::int64_t heads, double max_bias, double scale, double factor, AlibiForm form,
             std::int64_t shard, std::int64_t shards) {
            const AlibiOptions options{heads, max_bias, scale, factor, form, shard, shards};
            construct(self, Alibi::create(options), keywords(options));
          },
          "heads"_a, "max_bias"_a = defaults.max_bias, "scale"_a = defaults.scale, "factor"_a = defaults.factor,
          "form"_a = defaults.form, "shard"_a = defaults.shard, "shards"_a = defaults.shards)
      .def_prop_ro(
          "slopes",
          [](const Described<Alibi>& self) {
            return to_numpy(std::vector(self.slopes().begin(), self.slopes().end()), {std::ssize(self.slopes())});
          },
          nb::rv_policy::reference, "One per head of this shard, times scale / factor.");
  bind_add(alibi);
}

void bind_buckets(nb::module_& module) {
  const RelativeBucketsOptions defaults;
  described<RelativeBuckets>(module, "RelativeBuckets", "T5's map from a distance to a row of its bias table.")
      .def(
          "__init__",
          [](Described<RelativeBuckets>* self, std::int64_t buckets, std::int64_t max_distance, bool bidirectional) {
            const RelativeBucketsOptions options{buckets, max_distance, bidirectional};
            construct(self, RelativeBuckets::create(options), keywords(options));
          },
          "buckets"_a = defaults.buckets, "max_distance"_a = defaults.max_distance,
          "bidirectional"_a = defaults.bidirectional)
      .def(
          "bucket", [](const Described<RelativeBuckets>& self, std::int64_t distance) { return self.bucket(distance); },
          "distance"_a, "The bucket of key position - query position.");

  auto bias = described<BucketBias>(module, "BucketBias",
                                    "T5's bias: score += table[bucket(key position - query position)][head].");
  bias.def(
      "__init__",
      [](Described<BucketBias>* self, const ArrayArgument& table, std::int64_t buckets, std::int64_t max_distance,
         bool bidirectional) {
        const RelativeBucketsOptions options{buckets, max_distance, bidirectional};
        const Array rows("table", table, Access::weights);
        construct(self, with_heads(rows.matrix(), [&](const auto& view) { return BucketBias::create(view, options); }),
                  keywords(options), &rows);
      },
      "table"_a, "buckets"_a = defaults.buckets, "max_distance"_a = defaults.max_distance,
      "bidirectional"_a = defaults.bidirectional, "`table` is [buckets, heads]. Its values are read once, now.");
  bind_add(bias);
}

void bind_shaw(nb::module_& module) {
  described<Shaw>(
      module, "Shaw",
      "Shaw's relative embeddings: a key has row clamp(key - query position, -left, right) + left of a table.")
      .def(
          "__init__",
          [](Described<Shaw>* self, const ArrayArgument& table, std::int64_t left, std::int64_t right, double scale) {
            const Array rows("table", table, Access::weights);
            construct(
                self,
                with_heads(rows.matrix(), [&](const auto& view) { return Shaw::create(view, {left, right, scale}); }),
                make_dict("left"_a = left, "right"_a = right, "scale"_a = scale), &rows);
          },
          "table"_a, "left"_a, "right"_a, "scale"_a = ShawOptions().scale,
          "`table` is [left + right + 1, head width]. Its values are read once, now.")
      .def_prop_ro("dim", [](const Described<Shaw>& self) { return self.dim(); })
      .def(
          "add_key_term",
          [](const Described<Shaw>& self, Where queries, Where keys, const ArrayArgument& q,
             const ArrayArgument& scores, bool heads_first) {
            add_term(queries, keys, Batch("q", q, Access::read, order_of(heads_first)),
                     Batch("scores", scores, Access::write, order_of(heads_first)),
                     [&](const auto&... all) { return self.add_key_term(all...); });
          },
          "queries"_a, "keys"_a, "q"_a, "scores"_a, nb::kw_only(), "heads_first"_a = false,
          "scores[query, head, key] += scale * dot(q[query, head], the key's embedding).")
      .def(
          "add_value_term",
          [](const Described<Shaw>& self, Where queries, Where keys, const ArrayArgument& weights,
             const ArrayArgument& output, bool heads_first) {
            add_term(queries, keys, Batch("weights", weights, Access::read, order_of(heads_first)),
                     Batch("output", output, Access::write, order_of(heads_first)),
                     [&](const auto&... all) { return self.add_value_term(all...); });
          },
          "queries"_a, "keys"_a, "weights"_a, "output"_a, nb::kw_only(), "heads_first"_a = false,
          "output[query, head] += the sum over the keys of weights[query, head, key] * the key's embedding.");
}

}  // namespace

nb::dict keywords(const AlibiOptions& options) {
  return make_dict("heads"_a = options.heads, "max_bias"_a = options.max_bias, "scale"_a = options.scale,
                   "factor"_a = options.factor, "form"_a = options.form, "shard"_a = options.shard,
                   "shards"_a = options.shards);
}

nb::dict keywords(const RelativeBucketsOptions& options) {
  return make_dict("buckets"_a = options.buckets, "max_distance"_a = options.max_distance,
                   "bidirectional"_a = options.bidirectional);
}

void bind_relative(nb::module_& module) {
  bind_alibi(module);
  bind_buckets(module);
  bind_shaw(module);
}

}  // namespace posenc::python
