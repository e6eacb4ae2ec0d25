/* One step of Gemma 3, from a GGUF file or a folder: normalises and rotates Q and K, and fills a paged q8_0 cache. */
#include <math.h>
#include <posenc/posenc.h>
#include <stdio.h>
#include <stdlib.h>

enum { tokens = 24, q_heads = 8, kv_heads = 4, pages = 4, page_size = 16, first_position = 40 };

static posenc_error error; /* One for each thread. */

static void require(int ok) {
  if (ok) return;
  fprintf(stderr, "%s\n", error.code == POSENC_OK ? "out of memory" : error.message);
  exit(1);
}

/* Returns the attention score of the step's last query and its first key. */
static double run_layer(const posenc_layer* layer, const posenc_angles* angles) {
  const int64_t dim = layer->head_dim, row = (q_heads + 2 * kv_heads) * dim;
  posenc_cache keys = {.format = POSENC_Q8_0, .pages = pages, .page_size = page_size, .heads = kv_heads, .dim = dim};
  posenc_cache values = keys;
  int64_t bytes = 0;
  require(posenc_cache_bytes(&keys, &bytes, &error) == POSENC_OK);
  keys.data = malloc((size_t)bytes);
  values.data = malloc((size_t)bytes);
  float* qkv = malloc((size_t)(tokens * row) * sizeof(float));
  require(keys.data && values.data && qkv);
  for (int64_t i = 0; i < tokens * row; ++i) qkv[i] = 3; /* Stands for the fused QKV projection. */

  const posenc_heads q = {.data = qkv, .tokens = tokens, .heads = q_heads, .dim = dim, .token_stride = row};
  posenc_heads k = q, v = q;
  k.data = qkv + q_heads * dim;
  v.data = qkv + (q_heads + kv_heads) * dim;
  k.heads = v.heads = kv_heads;
  const posenc_slots to = {.first = first_position, .count = tokens};

  /* An engine adds .weights and .count, from attn_q_norm and attn_k_norm. Without QK-norm, leave .norm NULL. */
  const posenc_rms_norm q_norm = {.epsilon = 1e-6F}, k_norm = {.epsilon = 1e-6F};
  const float softmax_scale = (float)(layer->softmax_scale_factor / sqrt((double)dim));
  const posenc_norm_and_scale on_q = {.norm = &q_norm, .factor = softmax_scale}, on_k = {.norm = &k_norm};
  require(posenc_rotate_with_norm(angles, NULL, &layer->layout, &q, &on_q, &error) == POSENC_OK);
  require(posenc_rotate_into_cache(angles, NULL, &layer->layout, &k, &keys, &to, &on_k, &error) == POSENC_OK);
  require(posenc_store(&v, &values, &to, NULL, &error) == POSENC_OK);

  /* Attention is the engine's. It masks the keys that are layer->sliding_window or more behind, unless that is 0. */
  require(posenc_load(&keys, &to, &k, &error) == POSENC_OK);
  double score = 0;
  for (int64_t c = 0; c < dim; ++c) score += qkv[(tokens - 1) * row + c] * ((const float*)k.data)[c];
  free(keys.data);
  free(values.data);
  free(qkv);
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
    require(posenc_model_layer(model, i, &layer, &error) == POSENC_OK);
    posenc_angles** angles = &groups[layer.angles_group + 1];
    if (!*angles) { /* An engine keeps the handle, and at each step only clears and fills it. */
      *angles = posenc_angles_create(tokens, layer.head_dim, &error);
      require(*angles != NULL);
      require(posenc_rope_append_angles(layer.rope, &at, first_position + tokens, *angles, &error) == POSENC_OK);
    }
    printf("layer %d: window %d, score %.3f\n", (int)i, (int)layer.sliding_window, run_layer(&layer, *angles));
  }

  for (int64_t i = 0; i <= info.layers; ++i) posenc_angles_free(groups[i]);
  free(groups);
  posenc_model_free(model);
  return 0;
}
