/* One step of Gemma 3, from a GGUF file or a folder: one call a layer, into a paged q8_0 cache. */
#include <posenc/posenc.h>
#include <stdio.h>
#include <stdlib.h>

enum { tokens = 24, pages = 4, page_size = 16, first_position = 40 };

static posenc_error error; /* One for each thread. */

static void require(int ok) {
  if (ok) return;
  fprintf(stderr, "%s\n", error.code == POSENC_OK ? "out of memory" : error.message);
  exit(1);
}

/* Returns the attention score of the step's last query and its first key. */
static double run_layer(const posenc_layer* layer, const posenc_attention* form, const posenc_angles* angles) {
  const int64_t dim = layer->head_dim, kv_heads = form->kv_heads, row = (form->q_heads + 2 * kv_heads) * dim;
  posenc_pool keys = {.format = POSENC_Q8_0, .pages = pages, .page_size = page_size, .heads = kv_heads, .dim = dim};
  posenc_pool values = keys;
  int64_t bytes = 0;
  require(posenc_pool_bytes(&keys, &bytes, &error) == POSENC_OK);
  keys.data = malloc((size_t)bytes);
  values.data = malloc((size_t)bytes);
  float* q = malloc((size_t)(tokens * row) * sizeof(float));
  float* weights = malloc((size_t)dim * sizeof(float));
  require(keys.data && values.data && q && weights);
  float *k = q + form->q_heads * dim, *v = k + kv_heads * dim;
  for (int64_t i = 0; i < tokens * row; ++i) q[i] = 3; /* These stand for the projection and the checkpoint. */
  for (int64_t i = 0; i < dim; ++i) weights[i] = 1 - form->q_norm.weight_offset;

  posenc_qkv qkv = {
      .tokens = tokens,
      .q = {.data = q, .heads = form->q_heads, .dim = dim, .token_stride = row, .norm = form->q_norm},
      .k = {.data = k, .heads = kv_heads, .dim = dim, .token_stride = row, .norm = form->k_norm, .cache = &keys},
      .v = {.data = v, .heads = kv_heads, .dim = dim, .token_stride = row, .norm = form->v_norm, .cache = &values},
      .cache_slots = {.first = first_position, .count = tokens}};
  qkv.q.factor = (float)form->softmax_scale;
  qkv.q.norm.weights = qkv.k.norm.weights = weights;
  qkv.q.norm.count = qkv.k.norm.count = dim;
  require(posenc_rotate_qkv(angles, NULL, &layer->layout, &qkv, &error) == POSENC_OK);

  /* Attention is the engine's. It masks the keys that are layer->sliding_window or more behind, unless that is 0. */
  const posenc_heads loaded = {.data = k, .tokens = tokens, .heads = kv_heads, .dim = dim, .token_stride = row};
  require(posenc_load_pool(&keys, &qkv.cache_slots, &loaded, &error) == POSENC_OK);
  double score = 0;
  for (int64_t c = 0; c < dim; ++c) score += q[(tokens - 1) * row + c] * k[c];
  free(keys.data);
  free(values.data);
  free(q);
  free(weights);
  return score;
}

int main(int argc, char** argv) {
  posenc_model* model = posenc_read(argc > 1 ? argv[1] : ".", NULL, &error);
  posenc_model_info info;
  require(model && posenc_model_describe(model, &info, &error) == POSENC_OK);
  for (int64_t i = 0; i < info.warning_count; ++i) fprintf(stderr, "warning: %s\n", info.warnings[i]);

  /* Layers of one group share their angles; Gemma 3 has two groups. Entry 0 is for layers without RoPE. */
  posenc_angles** groups = calloc((size_t)info.layers + 1, sizeof(posenc_angles*));
  require(groups != NULL);
  const posenc_positions at = {.first = first_position, .count = tokens};
  for (int64_t i = 0; i < info.layers; ++i) {
    posenc_layer layer;
    posenc_attention form;
    require(posenc_model_layer(model, i, &layer, &error) == POSENC_OK);
    require(posenc_model_attention(model, i, &form, &error) == POSENC_OK);
    posenc_angles** angles = &groups[layer.angles_group + 1];
    if (!*angles) { /* An engine keeps the handle, and at each step only clears and fills it. */
      *angles = posenc_angles_create(tokens, layer.head_dim, &error);
      require(*angles != NULL);
      require(posenc_rope_append_angles(layer.rope, &at, first_position + tokens, *angles, &error) == POSENC_OK);
    }
    printf("layer %d: window %d, score %.3f\n", (int)i, (int)layer.sliding_window, run_layer(&layer, &form, *angles));
  }

  for (int64_t i = 0; i <= info.layers; ++i) posenc_angles_free(groups[i]);
  free(groups);
  posenc_model_free(model);
  return 0;
}
