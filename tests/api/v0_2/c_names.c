/* Uses every name of posenc.h in release 0.2. Expected values come from the formulas. */
#include <string.h>

#include "c_check.h"

enum { tokens = 2, dim = 32 };

static float x[tokens][dim], y[tokens][dim];
static const posenc_heads xs = {
    .data = x, .type = POSENC_F32, .tokens = tokens, .heads = 1, .dim = dim, .token_stride = dim, .head_stride = dim};
static const posenc_heads ys = {.data = y, .tokens = tokens, .dim = dim};
static const posenc_positions at = {.first = 4, .count = tokens, .type = POSENC_RANGE};
static const posenc_layout half = {.pairing = POSENC_PAIRING_HALF, .placement = POSENC_PLACEMENT_FRONT};

/* Sets every channel of x to 2, and of y to 0. */
static void reset(void) {
  for (int i = 0; i < tokens * dim; ++i) {
    x[i / dim][i % dim] = 2;
    y[i / dim][i % dim] = 0;
  }
}

/* Whether channels `first` and `second` are the pair (size, size), rotated by `angle`. */
static int is_pair(const float* head, int first, int second, double size, double angle, double tolerance) {
  return fabs(head[first] - size * (cos(angle) - sin(angle))) <= tolerance &&
         fabs(head[second] - size * (cos(angle) + sin(angle))) <= tolerance;
}

/* The same for pair 0, whose frequency is 1 before scaling. */
static int is_rotated(const float* head, double size, double angle) {
  return is_pair(head, 0, dim / 2, size, angle, 1e-5);
}

static void errors(void) {
  CHECK(posenc_version() >= 200 && strlen(posenc_instruction_set()) > 0);
  const posenc_status status = posenc_rope_apply(NULL, &at, &xs, NULL, &error);
  CHECK(status == POSENC_INVALID_ARGUMENT && error.code == status && error.message[0] != '\0');
  CHECK(!posenc_read("no such model", NULL, &error) && error.code == POSENC_BAD_MODEL);
  CHECK(error.code != POSENC_OUT_OF_MEMORY && error.code != POSENC_INTERNAL_ERROR);
}

static void rotation(const posenc_rope* rope) {
  reset();
  OK(posenc_rope_apply(rope, &at, &xs, &ys, &error));
  CHECK(is_rotated(x[1], 2, 5));
  OK(posenc_rope_shift_all(rope, -2, &xs, &error));
  const int32_t moves[tokens] = {0, 7};
  const posenc_positions deltas = {.count = tokens, .data = moves, .type = POSENC_INT32};
  OK(posenc_rope_shift(rope, &deltas, &xs, &error));
  CHECK(is_rotated(x[0], 2, 2) && is_rotated(x[1], 2, 10));
  const int64_t reached[tokens] = {2, 10};
  const posenc_positions now = {.count = tokens, .data = reached, .type = POSENC_INT64};
  OK(posenc_rope_invert(rope, &now, &xs, &error));
  CHECK(is_rotated(x[1], 2, 0));
  OK(posenc_rope_apply_into(rope, &at, &xs, &ys, NULL, &error));
  CHECK(is_rotated(y[1], 2, 5));

  posenc_rope* slower =
      posenc_rope_create(dim, 1e4, POSENC_PAIRING_HALF, "{\"rope_type\": \"linear\", \"factor\": 2}", &error);
  OK(posenc_rescale(rope, slower, &at, &ys, &error));
  CHECK(is_rotated(y[1], 2, 2.5));
  posenc_rope_free(slower);

  const posenc_heads cosines = {.data = y[0], .tokens = tokens, .dim = dim / 2, .token_stride = dim};
  const posenc_heads sines = {.data = &y[0][dim / 2], .tokens = tokens, .dim = dim / 2, .token_stride = dim};
  OK(posenc_export_table(rope, &at, &cosines, &sines, &error));
  NEAR(y[1][0], cos(5), 1e-6);
  NEAR(y[1][dim / 2], sin(5), 1e-6);
}

static void norms_and_angles(const posenc_rope* rope) {
  uint16_t weights[dim];
  for (int c = 0; c < dim; ++c) weights[c] = 0x4000; /* 2 in bf16. */
  const posenc_rms_norm norm = {
      .weights = weights, .type = POSENC_BF16, .count = dim, .epsilon = 12, .weight_offset = 1};
  const float factors[tokens] = {1, 4};
  const posenc_norm_and_scale options = {.norm = &norm, .factor = 0.5F, .token_factors = factors};
  reset();
  OK(posenc_rope_apply_with_norm(rope, &at, &xs, &options, &error));
  CHECK(is_rotated(x[1], 3, 5)); /* 2 / sqrt(4 + 12) * (1 + 2) * 0.5 * 4 */

  posenc_angles* angles = posenc_angles_create(tokens, dim, &error);
  OK(posenc_rope_angles(rope, &at, angles, &error));
  reset();
  OK(posenc_rotate_into(angles, NULL, &half, &xs, &ys, NULL, &error));
  OK(posenc_rotate_with_norm(angles, NULL, &half, &xs, &options, &error));
  CHECK(is_rotated(y[1], 2, 5) && is_rotated(x[1], 3, 5));

  const posenc_positions other = {.first = 90, .count = 1};
  const posenc_range last_two = {.first = 1, .count = 2};
  OK(posenc_angles_clear(angles, &error));
  OK(posenc_rope_append_angles(rope, &at, 6, angles, &error));
  OK(posenc_rope_append_angles(rope, &other, 91, angles, &error));
  reset();
  OK(posenc_rotate(angles, &last_two, &half, &xs, NULL, &error));
  CHECK(is_rotated(x[0], 2, 5) && is_rotated(x[1], 2, 90));

  const posenc_cache cache = {.data = y, .page_size = tokens, .dim = dim};
  const posenc_slots slots = {.first = 0, .count = tokens};
  reset();
  OK(posenc_rotate_into_cache(angles, &last_two, &half, &xs, &cache, &slots, NULL, &error));
  CHECK(is_rotated(y[1], 2, 90));
  posenc_angles_free(angles);
}

static void lengths(void) {
  const char* block = "{\"rope_type\": \"dynamic\", \"factor\": 2, \"max_position_embeddings\": 64}";
  posenc_rope* rope = posenc_rope_create(4, 100, POSENC_PAIRING_HALF, block, &error);
  posenc_rope* pinned = posenc_rope_for_length(rope, 128, &error);
  posenc_rope_info info;
  int64_t change = 0;
  OK(posenc_rope_next_change(rope, 10, &change, &error));
  OK(posenc_rope_describe(pinned, &info, &error));
  CHECK(change == 65 && info.depends_on_length == 1 && info.dim == 4 && info.magnitude == 1);
  NEAR(info.frequencies[1], 0.1 / 3, 1e-12);
  posenc_rope_free(rope);
  posenc_rope_free(pinned);
}

static void axes_and_layouts(void) {
  const double frequencies[2] = {0.25, 1}, coordinates[6] = {0, 0.5, -1, 0, 12, -1};
  const int64_t in_order[2] = {0, 1}, swapped[2] = {1, 0};
  const posenc_axes axes = {.count = 2, .axis_of_pair = in_order, .frequency_of_pair = swapped};
  const posenc_pairing pairing = POSENC_PAIRING_INTERLEAVED;
  const posenc_placement placement = POSENC_PLACEMENT_BACK;
  const posenc_layout layout = {pairing, placement};
  posenc_rope* front = posenc_rope_from_frequencies(frequencies, 2, 1.5, POSENC_PAIRING_HALF, &axes, &error);
  posenc_rope* back = posenc_rope_with_layout(front, &layout, &error);
  posenc_rope_free(front);
  posenc_rope_info info;
  OK(posenc_rope_describe(back, &info, &error));
  CHECK(info.axes == 2 && info.axis_of_pair[1] == 1 && info.layout.placement == placement);

  const posenc_list_type type = POSENC_DOUBLE;
  const posenc_positions where = {.count = tokens, .data = coordinates, .type = type, .axes = 2, .axis_stride = 3};
  reset();
  OK(posenc_rope_apply(back, &where, &xs, NULL, &error));
  CHECK(x[1][0] == 2 && is_pair(x[1], 28, 29, 3, 0.5, 1e-5) && is_pair(x[1], 30, 31, 3, 3, 1e-5));
  posenc_rope_free(back);
}

static void caches(const posenc_rope* rope) {
  static float pool[1024], token_scales[4];
  const float head_scales[1] = {0.25F};
  const posenc_format formats[8] = {POSENC_F32,     POSENC_F16, POSENC_BF16, POSENC_F8_E4M3,
                                    POSENC_F8_E5M2, POSENC_I8,  POSENC_Q8_0, POSENC_Q4_0};
  const int64_t head_bytes[8] = {128, 64, 64, 32, 32, 32, 34, 18};
  const double steps[8] = {1e-5, 2e-3, 0.02, 0.25, 0.5, 0.03, 0.03, 0.4}; /* Between codes, at the largest value. */
  const int64_t list[tokens] = {3, 0};
  const posenc_slots slots = {.count = tokens, .data = list, .type = POSENC_INT64};
  for (int i = 0; i < 8; ++i) {
    const posenc_page_order order = i % 2 ? POSENC_PAGE_ORDER_HEAD_SLOT_CHANNEL : POSENC_PAGE_ORDER_SLOT_HEAD_CHANNEL;
    posenc_cache cache = {.data = pool, .format = formats[i], .pages = 2, .page_size = 2, .heads = 1, .dim = dim};
    cache.order = order;
    if (formats[i] == POSENC_F8_E4M3) cache.scale = 0.5F;
    if (formats[i] == POSENC_F8_E5M2) cache.head_scales = head_scales;
    if (formats[i] == POSENC_I8) cache.token_scales = token_scales;
    int64_t bytes = 0;
    OK(posenc_cache_bytes(&cache, &bytes, &error));
    CHECK(bytes == 4 * head_bytes[i]);
    reset();
    OK(posenc_rope_apply_into_cache(rope, &at, &xs, &cache, &slots, NULL, &error));
    OK(posenc_load(&cache, &slots, &ys, &error));
    CHECK(is_pair(y[1], 0, dim / 2, 2, 5, steps[i]));
  }

  const posenc_cache gaps = {
      .data = pool, .pages = 2, .page_size = 2, .dim = dim, .page_stride_bytes = 1024, .row_stride_bytes = 256};
  const int64_t moves[tokens] = {1, 2};
  const posenc_positions deltas = {.count = tokens, .data = moves, .type = POSENC_INT64};
  posenc_rope* faster = posenc_rope_create(dim, 1e4, POSENC_PAIRING_HALF, "{\"rope_theta\": 100}", &error);
  reset();
  OK(posenc_store(&xs, &gaps, &slots, NULL, &error));
  OK(posenc_rope_shift_cache(rope, &deltas, &gaps, &slots, &error));
  OK(posenc_rope_shift_all_cache(rope, 3, &gaps, &slots, &error));
  OK(posenc_rescale_cache(rope, faster, &at, &gaps, &slots, &error));
  CHECK(is_rotated(&pool[256 + 64], 2, 4) && is_pair(pool, 8, 24, 2, 0.5, 1e-5));
  posenc_rope_free(faster);

  const posenc_cache transposed = {
      .data = pool, .page_size = 4, .dim = dim, .order = POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT, .channel_group = 8};
  x[0][9] = 77;
  OK(posenc_store(&xs, &transposed, &slots, NULL, &error));
  CHECK(pool[(1 * 4 + 3) * 8 + 1] == 77);
}

static void alibi(void) {
  const posenc_alibi_options options = {.heads = 4, .max_bias = 4, .scale = 3, .factor = 2, .shard = 1, .shards = 2};
  float slopes[2];
  OK(posenc_alibi_slopes(&options, slopes, 2, &error));
  CHECK(slopes[0] == 1.5F / 8 && slopes[1] == 1.5F / 16);
}

static void prompts(void) {
  const posenc_prompt_style styles[7] = {POSENC_PROMPT_STYLE_CONSECUTIVE,  POSENC_PROMPT_STYLE_QWEN2_VL,
                                         POSENC_PROMPT_STYLE_QWEN2_5_VL,   POSENC_PROMPT_STYLE_QWEN3_VL,
                                         POSENC_PROMPT_STYLE_QWEN2_5_OMNI, POSENC_PROMPT_STYLE_QWEN3_OMNI,
                                         POSENC_PROMPT_STYLE_IMAGES_ONLY};
  const posenc_segment_kind kind = POSENC_SEGMENT_IMAGE;
  const posenc_segment picture[2] = {{.kind = POSENC_SEGMENT_TEXT, .tokens = 5},
                                     {.kind = kind, .rows = 2, .columns = 3}};
  posenc_prompt_info info;
  for (int i = 0; i < 7; ++i) {
    const posenc_prompt_rule rule = {.style = styles[i]};
    posenc_prompt* prompt = posenc_prompt_create(&rule, picture, 2, &error);
    OK(posenc_prompt_describe(prompt, &info, &error));
    CHECK(info.tokens == 11 && info.axes == (i == 0 ? 1 : 3) && info.next_position == (i == 0 ? 11 : 8));
    CHECK(info.fractional == (styles[i] == POSENC_PROMPT_STYLE_QWEN3_OMNI));
    const posenc_range last = {10, 1};
    double at_last[3] = {0, 0, 0};
    OK(posenc_prompt_positions(prompt, &last, at_last, POSENC_DOUBLE, 3, 0, &error));
    CHECK(i == 0 ? at_last[0] == 10 : at_last[0] == 5 && at_last[1] == 6 && at_last[2] == 7);
    posenc_prompt_free(prompt);
  }

  const posenc_prompt_rule omni = {
      .style = POSENC_PROMPT_STYLE_QWEN2_5_OMNI, .positions_per_second = 25, .seconds_per_chunk = 2};
  const posenc_segment film[2] = {
      {.kind = POSENC_SEGMENT_AUDIO, .tokens = 3},
      {.kind = POSENC_SEGMENT_VIDEO, .frames = 2, .rows = 1, .columns = 1, .seconds_per_frame = 2, .audio_tokens = 0}};
  posenc_prompt* prompt = posenc_prompt_create(&omni, film, 2, &error);
  int32_t coordinates[3][5];
  OK(posenc_prompt_positions(prompt, NULL, coordinates, POSENC_INT32, 15, 5, &error));
  CHECK(coordinates[0][3] == 3 && coordinates[0][4] == 53 && coordinates[1][4] == 3);
  posenc_prompt_free(prompt);
}

static posenc_model_info info;
static posenc_layer layer;

static posenc_model* read_layer(const char* text, const posenc_read_options* options, int64_t index) {
  posenc_model* model = posenc_read_text(text, options, &error);
  CHECK(model);
  OK(posenc_model_describe(model, &info, &error));
  OK(posenc_model_layer(model, index, &layer, &error));
  return model;
}

static void rotary_models(void) {
  const char* llama = "{\"num_hidden_layers\": 2, \"rope_theta\": 1e4, \"max_position_embeddings\": 4096}";
  posenc_read_options options = {.family = "llama",
                                 .scaling = "{\"rope_type\": \"linear\", \"factor\": 2, \"rope_theta\": 5e5}"};
  posenc_model* model = read_layer(llama, &options, 1);
  CHECK(strcmp(info.family, "llama") == 0 && info.layers == 2 && info.added == 0 && !info.permuted_weights);
  CHECK(info.trained_length == 4096 && info.configured_length >= 4096);
  CHECK(info.warning_count >= 1 && info.doubt_count >= 1 && strlen(info.warnings[0]) > 0 && strlen(info.doubts[0]) > 0);
  CHECK(info.prompt_rule.style == POSENC_PROMPT_STYLE_CONSECUTIVE);
  CHECK(strcmp(layer.scaling, "linear") == 0 && layer.factor == 2 && layer.base == 5e5 && layer.trained_base == 1e4);
  CHECK(layer.rope && layer.layout.pairing == POSENC_PAIRING_HALF && layer.head_dim == 128);
  CHECK(layer.softmax_scale_factor == 1 && layer.sliding_window == 0 && layer.angles_group == 0);
  posenc_model_free(model);
  options.strict = 1;
  CHECK(!posenc_read_text(llama, &options, &error) && error.code == POSENC_BAD_MODEL);

  model = read_layer(
      "{\"model_type\": \"llama4_text\", \"num_hidden_layers\": 4, \"layer_types\": "
      "[\"chunked_attention\", \"chunked_attention\", \"chunked_attention\", \"full_attention\"]}",
      NULL, 0);
  CHECK(layer.attention_chunk == 8192 && strcmp(layer.type, "chunked_attention") == 0);
  OK(posenc_model_layer(model, 3, &layer, &error));
  const posenc_positions late = {.first = 8191, .count = 1};
  float factor = 0;
  OK(posenc_model_query_temperature(model, 3, &late, &factor, &error));
  CHECK(layer.has_query_temperature && layer.angles_group == -1);
  NEAR(factor, 1 + 0.1 * log(2), 1e-6);
  posenc_model_free(model);

  model = read_layer("{\"model_type\": \"deepseek_v32\"}", NULL, 0);
  CHECK(layer.indexer_rope && layer.indexer_head_dim == 128 && layer.indexer_angles_group >= 0);
  posenc_model_free(model);
}

static void other_models(void) {
  const char* texts[4] = {"{\"model_type\": \"gpt2\"}", "{\"model_type\": \"marian\"}", "{\"model_type\": \"t5\"}",
                          "{\"model_type\": \"bloom\", \"n_head\": 8}"};
  const int32_t added[4] = {POSENC_ADDED_LEARNED, POSENC_ADDED_SINUSOIDAL, POSENC_ADDED_BUCKETS, POSENC_ADDED_ALIBI};
  for (int i = 0; i < 4; ++i) {
    posenc_model_free(read_layer(texts[i], NULL, 0));
    CHECK(info.added == added[i]);
  }
  CHECK(info.alibi.heads == 8);
}

int main(void) {
  posenc_rope* rope = posenc_rope_create(dim, 1e4, POSENC_PAIRING_HALF, NULL, &error);
  CHECK(rope);
  errors();
  rotation(rope);
  norms_and_angles(rope);
  lengths();
  axes_and_layouts();
  caches(rope);
  alibi();
  prompts();
  rotary_models();
  other_models();
  posenc_rope_free(rope);
  return 0;
}
