/* Every layer of a small Gemma 4, from its config: norms on Q, K and V, a K that is also V, and shared caches. */
#include <math.h>
#include <posenc/posenc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { tokens = 40, first_position = 100000, page_size = 16, pages = 4, widest = 512, row = 8 * widest };

static posenc_error error;
static float projected[tokens * row], before[tokens * row], loaded[tokens * row], weights[widest];
static uint16_t key_pool[pages * page_size * widest], value_pool[pages * page_size * widest];

static void require(int ok, const char* what) {
  if (ok) return;
  fprintf(stderr, "%s: %s\n", what, error.message);
  exit(1);
}

/* Gemma 4 by its definition. Full layers rotate a quarter of their pairs; V has no weights and no rotation. */
static double exact(const float* head, int dim, int channel, int is_v, double position) {
  double squares = 0;
  for (int c = 0; c < dim; ++c) squares += (double)head[c] * head[c];
  const double gain = 1 / sqrt(squares / dim + 1e-6);
  if (is_v) return head[channel] * gain;
  const int pair = channel % (dim / 2), other = (channel + dim / 2) % dim;
  const double angle = dim == 512 && pair >= 64 ? 0 : position * pow(dim == 512 ? 1e6 : 1e4, -2.0 * pair / dim);
  const double sine = channel < dim / 2 ? -sin(angle) : sin(angle);
  return gain * (head[channel] * weights[channel] * cos(angle) + head[other] * weights[other] * sine);
}

static void expect_part(const float* result, const posenc_part* part, int is_v, double tolerance) {
  const float* source = before + ((const float*)part->data - projected);
  const int dim = (int)part->dim;
  for (int token = 0; token < tokens; ++token) {
    for (int at = 0; at < part->heads * dim; at += 7) {
      const double expected = exact(&source[token * row + at / dim * dim], dim, at % dim, is_v, first_position + token);
      require(fabs(result[token * row + at] - expected) < tolerance, "a wrong value");
    }
  }
}

static void run_layer(const posenc_layer* layer, const posenc_attention* attention) {
  const int64_t dim = layer->head_dim, heads = attention->kv_heads;
  const posenc_pool keys = {
      .data = key_pool, .format = POSENC_F16, .pages = pages, .page_size = page_size, .heads = heads, .dim = dim};
  posenc_pool values = keys;
  values.data = value_pool;
  int32_t slot_list[tokens];
  for (int token = 0; token < tokens; ++token) slot_list[token] = 63 - token;
  memcpy(projected, before, sizeof before);

  float* const k = projected + attention->q_heads * dim;
  float* const v = layer->sliding_window == 0 ? k : k + heads * dim; /* Full layers have no projection for V. */
  posenc_qkv qkv = {
      .tokens = tokens,
      .q = {.data = projected, .heads = attention->q_heads, .dim = dim, .token_stride = row, .norm = attention->q_norm},
      .cache_slots = {.data = slot_list, .type = POSENC_INT32, .count = tokens}};
  qkv.q.norm.weights = weights;
  qkv.q.norm.count = dim;
  if (attention->shares_cache_of < 0) {
    qkv.k = (posenc_part){.data = k, .heads = heads, .dim = dim, .token_stride = row, .norm = attention->k_norm};
    qkv.v = (posenc_part){.data = v, .heads = heads, .dim = dim, .token_stride = row, .norm = attention->v_norm};
    qkv.k.norm.weights = weights;
    qkv.k.norm.count = dim;
    qkv.k.cache = &keys;
    qkv.v.cache = &values;
  }
  const posenc_positions at = {.first = first_position, .count = tokens};
  require(posenc_rope_apply_qkv(layer->rope, &at, &qkv, &error) == POSENC_OK, "the fused call");

  expect_part(projected, &qkv.q, 0, 1e-5);
  if (attention->shares_cache_of >= 0) return;
  const posenc_heads into = {.data = loaded, .tokens = tokens, .heads = heads, .dim = dim, .token_stride = row};
  expect_part(k, &qkv.k, 0, 1e-5);
  require(posenc_load_pool(&keys, &qkv.cache_slots, &into, &error) == POSENC_OK, "loading keys");
  expect_part(loaded, &qkv.k, 0, 2e-3);
  require(posenc_load_pool(&values, &qkv.cache_slots, &into, &error) == POSENC_OK, "loading values");
  expect_part(loaded, &qkv.v, 1, 2e-3);

  /* Weights without their count would be dropped in silence. */
  qkv.k.norm.count = 0;
  require(posenc_rope_apply_qkv(layer->rope, &at, &qkv, &error) == POSENC_INVALID_ARGUMENT, "weights without a count");
}

int main(int argc, char** argv) {
  for (int i = 0; i < tokens * row; ++i) before[i] = (float)sin(i * 0.37);
  for (int c = 0; c < widest; ++c) weights[c] = (float)(1 + 0.25 * cos(c));

  posenc_model* model = posenc_read(argc > 1 ? argv[1] : "gemma-4", NULL, &error);
  posenc_model_info info;
  require(model && posenc_model_describe(model, &info, &error) == POSENC_OK && info.layers == 4, "reading");
  for (int64_t index = 0; index < info.layers; ++index) {
    posenc_layer layer;
    posenc_attention attention;
    require(posenc_model_layer(model, index, &layer, &error) == POSENC_OK, "the layer");
    require(posenc_model_attention(model, index, &attention, &error) == POSENC_OK, "its attention");
    require(attention.softmax_scale == 1 && layer.head_dim == (index % 2 == 0 ? 256 : 512), "its settings");
    require(attention.shares_cache_of == (index < 2 ? -1 : index - 2), "its cache");
    run_layer(&layer, &attention);
  }
  posenc_model_free(model);
  return 0;
}
