// Models that do not rotate. The expected settings are those of each model's code in Transformers.
#include <tuple>

#include "common.hpp"

namespace posenc::testing {
namespace {

TEST(Added, Alibi) {
  const ModelPositions bloom = read_as("bloom", R"("n_embed": 768, "n_head": 12, "n_layer": 3)").value();
  ASSERT_EQ(bloom.layers.size(), 3U);
  EXPECT_EQ(bloom.layers[0].rope.dim(), 0);
  EXPECT_EQ(bloom.added.alibi.value().heads, 12);
  EXPECT_EQ(bloom.added.alibi.value().scale, 1);
  EXPECT_EQ(read_as("falcon", R"("alibi": true)").value().added.alibi.value().scale, 0.125);
  EXPECT_FALSE(read_as("falcon").value().added.alibi);
  EXPECT_EQ(read_as("mpt", R"("attn_config": {"alibi_bias_max": 16})").value().added.alibi.value().max_bias, 16);
}

TEST(Added, Learned) {
  for (const auto& [family, members, offset, rows, window] : {
           std::tuple{"gpt2", "", 0, 1024, 1024},
           {"bert", "", 0, 512, 512},
           {"opt", "", 2, 2050, 2048},
           {"bart", "", 2, 1026, 1024},
           {"roberta", R"("max_position_embeddings": 514, "pad_token_id": 1)", 2, 514, 512},
           {"esm", R"("pad_token_id": 1)", 2, 1026, 1024},
           {"whisper", "", 0, 448, 448},
       }) {
    const ModelPositions model = read_as(family, members).value();
    const LearnedOptions learned = model.added.learned.value();
    EXPECT_EQ(std::tuple(learned.offset, learned.rows, model.configured_length), std::tuple(offset, rows, window))
        << family;
  }
}

TEST(Added, Sinusoidal) {
  const auto form = [](const AddedPositions& added) {
    const SinusoidalOptions& options = added.sinusoidal.value();
    return std::tuple(options.dim, options.layout, options.exponent, options.offset);
  };
  using enum SinusoidalExponent;
  constexpr SinusoidalLayout split = SinusoidalLayout::sines_first;
  EXPECT_EQ(form(read_as("marian", R"("d_model": 512)").value().added), std::tuple(512, split, paper, 0));
  EXPECT_EQ(form(read_as("m2m_100").value().added), std::tuple(1024, split, fairseq, 2));
  EXPECT_EQ(form(read_as("whisper").value().encoder.value()), std::tuple(384, split, fairseq, 0));
  EXPECT_EQ(form(read_as("distilbert", R"("sinusoidal_pos_embds": true)").value().added),
            std::tuple(768, SinusoidalLayout::interleaved, paper, 0));
}

TEST(Added, T5LooksBothWaysOnlyInItsEncoder) {
  const ModelPositions t5 = read_as("t5", R"("num_layers": 4, "num_decoder_layers": 2,
      "relative_attention_num_buckets": 64, "relative_attention_max_distance": 256)")
                                .value();
  const auto form = [](const AddedPositions& added) {
    const RelativeBucketsOptions& options = added.buckets.value();
    return std::tuple(options.buckets, options.max_distance, options.bidirectional);
  };
  EXPECT_EQ(t5.layers.size(), 2U);
  EXPECT_EQ(form(t5.added), std::tuple(64, 256, false));
  EXPECT_EQ(form(t5.encoder.value()), std::tuple(64, 256, true));
}

}  // namespace
}  // namespace posenc::testing
