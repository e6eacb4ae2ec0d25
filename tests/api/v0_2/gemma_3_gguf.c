/* Gemma 3's attention, from a GGUF file: a prefill and then single steps, through sliding and full layers, with QK-norm
 * and a paged f16 cache. Every score is compared with the formula. */
#include <string.h>

#include "c_check.h"

enum { layers = 12, q_heads = 2, dim = 256, row = (q_heads + 2) * dim, page_size = 16, pages = 3 };
enum { start = 100000, prefill = 37, length = 41 };

static void put(FILE* file, uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) fputc((int)(value >> 8 * i & 255), file);
}

static void put_text(FILE* file, const char* text) {
  put(file, strlen(text), 8);
  fputs(text, file);
}

static void put_key(FILE* file, const char* key, uint32_t type) {
  put_text(file, key);
  put(file, type, 4);
}

static void put_integer(FILE* file, const char* key, uint32_t value) {
  put_key(file, key, 4);
  put(file, value, 4);
}

static void put_float(FILE* file, const char* key, float value) {
  uint32_t bits;
  memcpy(&bits, &value, 4);
  put_key(file, key, 6);
  put(file, bits, 4);
}

/* The settings of Gemma 3 4B, with fewer layers and no tensors. */
static void write_gguf(const char* path) {
  FILE* file = fopen(path, "wb");
  CHECK(file);
  fputs("GGUF", file);
  put(file, 3, 4);
  put(file, 0, 8);
  put(file, 10, 8);
  put_key(file, "general.architecture", 8);
  put_text(file, "gemma3");
  put_integer(file, "gemma3.block_count", layers);
  put_integer(file, "gemma3.context_length", 131072);
  put_integer(file, "gemma3.embedding_length", 2560);
  put_integer(file, "gemma3.attention.head_count", 8);
  put_integer(file, "gemma3.attention.key_length", dim);
  put_integer(file, "gemma3.attention.sliding_window", 1024);
  put_float(file, "gemma3.rope.freq_base", 1e6F);
  put_key(file, "gemma3.rope.scaling.type", 8);
  put_text(file, "linear");
  put_float(file, "gemma3.rope.scaling.factor", 8);
  CHECK(fclose(file) == 0);
}

/* Stands for the QKV projection. */
static float projected(int layer, int token, int channel) {
  return (float)((layer * 31 + token * 17 + channel * channel) % 23 - 11);
}

static float weights[dim];

static void normalise(int layer, int token, int head, double* out) {
  double squares = 0;
  for (int c = 0; c < dim; ++c) squares += pow(projected(layer, token, head * dim + c), 2);
  for (int c = 0; c < dim; ++c) {
    out[c] = projected(layer, token, head * dim + c) / sqrt(squares / dim + 1e-6) * weights[c];
  }
}

static double expected_score(int layer, int query, int head, int key) {
  double q[dim], k[dim], score = 0;
  normalise(layer, query, head, q);
  normalise(layer, key, q_heads, k);
  for (int x = 0, y = dim / 2; y < dim; ++x, ++y) {
    const double frequency = layer % 6 == 5 ? pow(1e6, -2.0 * x / dim) / 8 : pow(1e4, -2.0 * x / dim);
    const double angle = (query - key) * frequency;
    score += (q[x] * k[x] + q[y] * k[y]) * cos(angle) + (q[x] * k[y] - q[y] * k[x]) * sin(angle);
  }
  return score / 16;
}

static uint16_t key_pool[layers][pages * page_size * dim], value_pool[layers][pages * page_size * dim];
static int32_t slot_of[length];

static void run_layer(int index, const posenc_layer* layer, const posenc_angles* angles, int first, int count) {
  static float qkv[prefill][row], cached[length][dim];
  for (int t = 0; t < count; ++t) {
    for (int c = 0; c < row; ++c) qkv[t][c] = projected(index, first + t, c);
  }
  const posenc_heads q = {.data = qkv, .tokens = count, .heads = q_heads, .dim = dim, .token_stride = row};
  const posenc_heads k = {.data = &qkv[0][row - 2 * dim], .tokens = count, .dim = dim, .token_stride = row};
  const posenc_heads v = {.data = &qkv[0][row - dim], .tokens = count, .dim = dim, .token_stride = row};
  posenc_cache keys = {.format = POSENC_F16, .pages = pages, .page_size = page_size, .dim = dim}, values = keys;
  keys.data = key_pool[index];
  values.data = value_pool[index];
  const posenc_slots to = {.count = count, .data = &slot_of[first], .type = POSENC_INT32};

  const posenc_rms_norm norm = {.weights = weights, .count = dim};
  const posenc_norm_and_scale on_q = {.norm = &norm, .factor = (float)layer->softmax_scale_factor / 16};
  const posenc_norm_and_scale on_k = {.norm = &norm};
  OK(posenc_rotate_with_norm(angles, NULL, &layer->layout, &q, &on_q, &error));
  OK(posenc_rotate_into_cache(angles, NULL, &layer->layout, &k, &keys, &to, &on_k, &error));
  OK(posenc_store(&v, &values, &to, NULL, &error));

  const int last = first + count - 1;
  const posenc_slots all = {.count = last + 1, .data = slot_of, .type = POSENC_INT32};
  const posenc_heads loaded = {.data = cached, .tokens = last + 1, .dim = dim};
  OK(posenc_load(&keys, &all, &loaded, &error));
  for (int head = 0; head < q_heads; ++head) {
    for (int key = 0; key <= last; ++key) {
      double score = 0;
      for (int c = 0; c < dim; ++c) score += qkv[count - 1][head * dim + c] * cached[key][c];
      NEAR(score, expected_score(index, last, head, key), 3e-3); /* f16 rounds each key. */
    }
  }
  OK(posenc_load(&values, &all, &loaded, &error));
  for (int t = 0; t <= last; ++t) CHECK(cached[t][7] == projected(index, t, row - dim + 7));
}

int main(void) {
  write_gguf("gemma_3_from_c.gguf");
  posenc_model* model = posenc_read("gemma_3_from_c.gguf", NULL, &error);
  remove("gemma_3_from_c.gguf");
  posenc_model_info info;
  CHECK(model);
  OK(posenc_model_describe(model, &info, &error));
  CHECK(info.layers == layers && info.configured_length == 131072 && info.doubt_count == 0);

  posenc_layer layer[layers];
  posenc_rope* ropes[2] = {NULL, NULL};
  posenc_angles* angles[2] = {NULL, NULL};
  for (int i = 0; i < layers; ++i) {
    OK(posenc_model_layer(model, i, &layer[i], &error));
    const int64_t group = layer[i].angles_group;
    CHECK(group == (i % 6 == 5) && layer[i].sliding_window == (group ? 0 : 1024) && layer[i].head_dim == dim);
    if (ropes[group]) continue;
    ropes[group] = posenc_rope_for_length(layer[i].rope, start + length, &error);
    angles[group] = posenc_angles_create(prefill, dim, &error);
    CHECK(ropes[group] && angles[group]);
  }

  for (int c = 0; c < dim; ++c) weights[c] = 0.5F + (float)c / dim;
  for (int t = 0; t < length; ++t) slot_of[t] = (pages - 1 - t / page_size) * page_size + t % page_size;
  for (int first = 0, count = prefill; first < length; first += count, count = 1) {
    const posenc_positions at = {.first = start + first, .count = count};
    for (int group = 0; group < 2; ++group) OK(posenc_rope_angles(ropes[group], &at, angles[group], &error));
    for (int i = 0; i < layers; ++i) run_layer(i, &layer[i], angles[layer[i].angles_group], first, count);
  }

  for (int group = 0; group < 2; ++group) {
    posenc_rope_free(ropes[group]);
    posenc_angles_free(angles[group]);
  }
  posenc_model_free(model);
  return 0;
}
