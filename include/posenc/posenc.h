/* posenc's C API: C99, and valid C++11. Link posenc::c, or use pkg-config's posenc-c. docs/c.md is the guide.
 *
 * Errors    A call returns a posenc_status, or a handle that is NULL on failure, and then has written nothing else.
 *           Its last argument takes the code and the message, and may be NULL. Any other null pointer is an error,
 *           unless a comment allows it. No call throws, and there is no global or thread-local state. Running
 *           out of memory is an error too, except that inside the JSON library or a folder's listing it can abort.
 * Structs   Start from zeros: a member left 0 takes its default. Calls keep no pointer that you give them.
 * Memory    Only a call that returns a handle allocates, and so do posenc_alibi_slopes and angles that must grow.
 *           Release a handle with its _free, which takes NULL too.
 * Threads   Any number of threads may use a handle at once through a const pointer.
 * ABI       No struct, constant or function here will change or go. A later release only adds new ones.
 */
#ifndef POSENC_POSENC_H
#define POSENC_POSENC_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library that is loaded: 0.3.0 is 300, and 1.2.3 would be 10203. */
int32_t posenc_version(void);
/* The kernels that were chosen for this CPU, such as "avx2". */
const char* posenc_instruction_set(void);

/* ---- Errors ---- */

typedef int32_t posenc_status;
enum {
  POSENC_OK = 0,
  POSENC_INVALID_ARGUMENT = 1,
  POSENC_BAD_MODEL = 2, /* The model's file is missing, damaged, unknown, or in doubt under `strict`. */
  POSENC_OUT_OF_MEMORY = 3,
  POSENC_INTERNAL_ERROR = 4 /* A bug in posenc. */
};

typedef struct posenc_error {
  posenc_status code;
  char message[1020]; /* Names the cause; empty on success. A longer text loses its middle. */
} posenc_error;

/* ---- Views of your memory ---- */

/* The first three are element types. A cache may have any format. */
typedef int32_t posenc_format;
enum {
  POSENC_F32 = 0,
  POSENC_F16 = 1,
  POSENC_BF16 = 2,
  POSENC_F8_E4M3 = 3, /* value / scale, saturating at 448. */
  POSENC_F8_E5M2 = 4, /* value / scale, saturating at 57,344. */
  POSENC_I8 = 5,      /* Symmetric, with a float scale for each token and head. */
  POSENC_Q8_0 = 6,    /* ggml's blocks of 32 channels. */
  POSENC_Q4_0 = 7
};

/* [tokens, heads, dim]. Channel c of head h of token t is element t * token_stride + h * head_stride + c. */
typedef struct posenc_heads {
  void* data; /* At any alignment. A `source` is only read. */
  posenc_format type;
  int64_t tokens;
  int64_t heads;        /* Default 1, so a rank with no heads must skip the call, or pass NULL for k. */
  int64_t dim;          /* Channels of a head; it may be wider than the rotated part. */
  int64_t token_stride; /* In elements. Default heads * head_stride. */
  int64_t head_stride;  /* In elements. Default dim. */
} posenc_heads;

typedef int32_t posenc_list_type;
enum { POSENC_RANGE = 0, POSENC_INT32 = 16, POSENC_INT64 = 17, POSENC_DOUBLE = 18 };

/* A position for each token, finite and within 2^31 of 0: first, first + 1, ..., or a list. */
typedef struct posenc_positions {
  int64_t first;         /* Only for a range. */
  int64_t count;         /* Tokens. */
  const void* data;      /* Only for a list. Coordinate a of token t is data[a * axis_stride + t]. */
  posenc_list_type type; /* Default POSENC_RANGE. */
  int64_t axes;          /* Coordinates of a token in a list, up to 4. Default 1, which stands for every axis. */
  int64_t axis_stride;   /* In numbers. Default count. */
} posenc_positions;

/* A slot for each token, where slot = page * page_size + offset. A negative slot skips its token. */
typedef struct posenc_slots {
  int64_t first; /* These four are as in posenc_positions, but the type may not be POSENC_DOUBLE. */
  int64_t count;
  const void* data;
  posenc_list_type type;
} posenc_slots;

/* Some consecutive tokens of a batch or a prompt. */
typedef struct posenc_range {
  int64_t first;
  int64_t count;
} posenc_range;

typedef int32_t posenc_page_order;
enum {
  POSENC_PAGE_ORDER_SLOT_HEAD_CHANNEL = 0, /* NHD. */
  POSENC_PAGE_ORDER_HEAD_SLOT_CHANNEL = 1, /* HND. */
  POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT = 2  /* Transposed; not for q8_0 and q4_0. */
};

/* The keys or the values of one layer. A contiguous cache is one page. */
typedef struct posenc_cache {
  void* data;
  posenc_format format;
  int64_t pages;     /* Default 1. */
  int64_t page_size; /* Slots in a page. */
  int64_t heads;     /* Default 1. */
  int64_t dim;       /* At most 4,096; for q8_0 and q4_0, a multiple of 32. */
  posenc_page_order order;
  float scale;               /* fp8 only: a value is its code times this. Default 1. */
  const float* head_scales;  /* fp8 only: [heads], in place of scale; or NULL. */
  float* token_scales;       /* i8 only: [pages, page_size, heads]. If NULL, a scale follows each head's channels. */
  int64_t page_stride_bytes; /* From a page to the next. Default: no gap. */
  int64_t row_stride_bytes;  /* From one head of one token to the next in memory. Default: no gap. */
  int64_t channel_group;     /* Transposed only: a page is [heads, dim / group, page_size, group]. Default 1. */
} posenc_cache;

/* QK-norm: channel c of each head x becomes x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]). */
typedef struct posenc_rms_norm {
  const void* weights; /* Shared by all heads. If NULL, each is 1. */
  posenc_format type;  /* Of the weights. */
  int64_t count;       /* Of the weights, if there are any. It must be the head's dim. */
  float epsilon;       /* Default 1e-6. */
  float weight_offset; /* 1 where a model multiplies by 1 + w, as Gemma 3 does in Transformers. */
} posenc_rms_norm;

/* What a call does beside rotating. Wherever a call takes `options`, NULL means none. */
typedef struct posenc_norm_and_scale {
  const posenc_rms_norm* norm; /* Before the rotation; or NULL. */
  float factor;                /* On the result, such as the softmax scale for queries. Default 1. */
  const float* token_factors;  /* [tokens], a further factor for each; or NULL. */
} posenc_norm_and_scale;

/* ---- RoPE: at position p, pair i of each head rotates by p * frequency[i] radians, times the magnitude ---- */

typedef struct posenc_rope posenc_rope;

typedef int32_t posenc_pairing;
enum {
  POSENC_PAIRING_HALF = 0,       /* x0 x1 x2 y0 y1 y2: Llama, Qwen and Gemma in Transformers. */
  POSENC_PAIRING_INTERLEAVED = 1 /* x0 y0 x1 y1 x2 y2: GPT-J, and Llama in GGUF or llama2.c. */
};

/* Where the rotated channels lie in a wider head. MLA has them at the back. */
typedef int32_t posenc_placement;
enum { POSENC_PLACEMENT_FRONT = 0, POSENC_PLACEMENT_BACK = 1 };

typedef struct posenc_layout {
  posenc_pairing pairing;
  posenc_placement placement;
} posenc_layout;

/* Several coordinates for each token: pair i rotates by coordinate axis_of_pair[i]. */
typedef struct posenc_axes {
  int64_t count;                    /* Up to 4. Default 1. */
  const int64_t* axis_of_pair;      /* [pairs]; may be NULL if there is one axis. */
  const int64_t* frequency_of_pair; /* [pairs]: pair i takes this pair's frequency. If NULL, its own. */
} posenc_axes;

/* The rope owns the lists. */
typedef struct posenc_rope_info {
  int64_t dim;                 /* Rotated channels, two for each pair. 0 in a layer that does not rotate. */
  int64_t axes;                /* Coordinates of a token. */
  const int64_t* axis_of_pair; /* [dim / 2]; NULL if there is one axis. */
  const double* frequencies;   /* [dim / 2], in radians per token, at the pinned length. */
  double magnitude;
  posenc_layout layout;
  int32_t depends_on_length; /* If 1, the rope must be pinned with posenc_rope_for_length before use. */
} posenc_rope_info;

/* Rotates `dim` channels (even, at most 4,096), with frequency[i] = base^(-2i / dim) before scaling. `scaling` is NULL,
 * or the JSON of a config.json's rope_scaling or rope_parameters, whose rope_theta, if it has one, replaces `base`.
 * A length that the file has outside the block must be added to it. A key that posenc does not know is an error. */
posenc_rope* posenc_rope_create(int64_t dim, double base, posenc_pairing pairing, const char* scaling,
                                posenc_error* error);
/* From [pairs] frequencies of your own. The magnitude is usually 1, and `axes` may be NULL. */
posenc_rope* posenc_rope_from_frequencies(const double* frequencies, int64_t pairs, double magnitude,
                                          posenc_pairing pairing, const posenc_axes* axes, posenc_error* error);
/* A new rope, for MLA or for an engine that permutes its Q and K weights. */
posenc_rope* posenc_rope_with_layout(const posenc_rope* rope, const posenc_layout* layout, posenc_error* error);
/* A new rope, pinned to a sequence of `length` tokens. One that does not depend on the length is just copied. */
posenc_rope* posenc_rope_for_length(const posenc_rope* rope, int64_t length, posenc_error* error);
void posenc_rope_free(posenc_rope* rope);

posenc_status posenc_rope_describe(const posenc_rope* rope, posenc_rope_info* info, posenc_error* error);
/* The least length above `length` that has other frequencies, or INT64_MAX. Pin again and rescale the keys there. */
posenc_status posenc_rope_next_change(const posenc_rope* rope, int64_t length, int64_t* change, posenc_error* error);

/* Rotates in place. k may be NULL, or differ from q in heads, dim and type. These calls fail on a bad view, position or
 * slot, on counts of tokens that differ, on heads narrower than the rope, and on views that overlap. */
posenc_status posenc_rope_apply(const posenc_rope* rope, const posenc_positions* positions, const posenc_heads* q,
                                const posenc_heads* k, posenc_error* error);
/* Normalises, rotates and scales in f32, with one rounding: in place, into another view, or into a cache. */
posenc_status posenc_rope_apply_with_norm(const posenc_rope* rope, const posenc_positions* positions,
                                          const posenc_heads* heads, const posenc_norm_and_scale* options,
                                          posenc_error* error);
posenc_status posenc_rope_apply_into(const posenc_rope* rope, const posenc_positions* positions,
                                     const posenc_heads* source, const posenc_heads* destination,
                                     const posenc_norm_and_scale* options, posenc_error* error);
posenc_status posenc_rope_apply_into_cache(const posenc_rope* rope, const posenc_positions* positions,
                                           const posenc_heads* source, const posenc_cache* cache,
                                           const posenc_slots* slots, const posenc_norm_and_scale* options,
                                           posenc_error* error);

/* Writes magnitude * cos and magnitude * sin of positions[r] to token r, for a kernel of your own. Both views have the
 * same type, one head, and a channel for each pair. With a token_stride, they can be the halves of one array. */
posenc_status posenc_export_table(const posenc_rope* rope, const posenc_positions* positions,
                                  const posenc_heads* cosines, const posenc_heads* sines, posenc_error* error);

/* ---- Angles: the cosines and sines of a step, computed once and used in every layer ---- */

typedef struct posenc_angles posenc_angles;

/* Empty, with room for `tokens` tokens of a rope of width `dim`. Filling it with more makes it grow. */
posenc_angles* posenc_angles_create(int64_t tokens, int64_t dim, posenc_error* error);
void posenc_angles_free(posenc_angles* angles);
/* Replaces the contents with the angles of these positions. */
posenc_status posenc_rope_angles(const posenc_rope* rope, const posenc_positions* positions, posenc_angles* angles,
                                 posenc_error* error);
/* For a ragged batch: clear, and then append each sequence with its own length. The rope need not be pinned. */
posenc_status posenc_angles_clear(posenc_angles* angles, posenc_error* error);
posenc_status posenc_rope_append_angles(const posenc_rope* rope, const posenc_positions* positions, int64_t length,
                                        posenc_angles* angles, posenc_error* error);

/* As the four posenc_rope_apply calls, bit for bit. `tokens` picks one thread's part of the angles; NULL is all. */
posenc_status posenc_rotate(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                            const posenc_heads* q, const posenc_heads* k, posenc_error* error);
posenc_status posenc_rotate_with_norm(const posenc_angles* angles, const posenc_range* tokens,
                                      const posenc_layout* layout, const posenc_heads* heads,
                                      const posenc_norm_and_scale* options, posenc_error* error);
posenc_status posenc_rotate_into(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                                 const posenc_heads* source, const posenc_heads* destination,
                                 const posenc_norm_and_scale* options, posenc_error* error);
posenc_status posenc_rotate_into_cache(const posenc_angles* angles, const posenc_range* tokens,
                                       const posenc_layout* layout, const posenc_heads* source,
                                       const posenc_cache* cache, const posenc_slots* slots,
                                       const posenc_norm_and_scale* options, posenc_error* error);

/* ---- One call for a layer: normalise, rotate, scale and store Q, K and V. Here no size has a default. ---- */

/* The keys or the values of one layer. It is a posenc_cache with more members, whose sizes must all be given. */
typedef struct posenc_pool {
  void* data;
  posenc_format format;
  posenc_page_order order;
  int64_t pages;
  int64_t page_size; /* Slots in a page. */
  int64_t heads;
  int64_t dim;         /* At most 4,096; for q8_0 and q4_0, a multiple of 32. */
  float scale;         /* fp8 only: a value is its code times this. Default 1. */
  const float* scales; /* fp8 only, in place of scale, and read by each call: one for all heads, or one for each. */
  int64_t scale_count;
  float* token_scales;       /* i8 only: [pages, page_size, heads]. If NULL, a scale follows each head's channels. */
  int64_t page_stride_bytes; /* Each stride's default leaves no gap, in the given order. */
  int64_t slot_stride_bytes;
  int64_t head_stride_bytes;
  int64_t group_stride_bytes; /* Transposed only, like the next. */
  int64_t channel_group;      /* A page is [heads, dim / group, page_size, group]. If 0, [heads, dim, page_size]. */
  int64_t hadamard; /* If not 0, runs of this many channels are stored times the Hadamard matrix, as in llama.cpp. */
} posenc_pool;

typedef int32_t posenc_norm_kind;
enum {
  POSENC_NORM_NONE = 0,
  POSENC_NORM_RMS = 1,  /* x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]) */
  POSENC_NORM_LAYER = 2 /* (x[c] - mean(x)) / sqrt(variance(x) + epsilon) * weights[c] + bias[c] */
};

/* Of each head x. Under POSENC_PLACEMENT_BACK, weights for just the channels before the rotated ones normalise those
 * alone, as MLA needs. */
typedef struct posenc_norm {
  posenc_norm_kind kind;
  posenc_format type;     /* Of the weights and the bias. */
  const void* weights;    /* If NULL, each is 1. */
  const void* bias;       /* POSENC_NORM_LAYER only; or NULL. */
  int64_t count;          /* Of the weights: dim, or with across_heads or per_head, heads * dim. */
  float epsilon;          /* Default 1e-6, or for POSENC_NORM_LAYER 1e-5. */
  float weight_offset;    /* 1 where a model multiplies by 1 + w, as Gemma 3 does in Transformers. */
  int32_t after_rotation; /* As in Llama 4 and Hunyuan. POSENC_NORM_RMS only. */
  int32_t across_heads;   /* One mean over all heads of a token, as in OLMo 2. */
  int32_t per_head;       /* Each head has its own weights, as in Cohere. */
} posenc_norm;

/* One of Q, K and V, as [tokens, heads, dim]. All zeros leaves it out. */
typedef struct posenc_part {
  void* data;
  posenc_format type;
  int64_t heads;
  int64_t dim;
  int64_t token_stride; /* Both in elements. The default leaves no gap. */
  int64_t head_stride;
  posenc_norm norm;
  float factor;                   /* On the result, such as the softmax scale for Q. Default 1. */
  int32_t cache_only;             /* If not 0, only the cache is written, and `data` stays as it was. */
  const float* token_factors;     /* [tokens], a further factor for each; or NULL. */
  const posenc_pool* cache;       /* Token t is stored in its slot, unless that is negative; or NULL. */
  const posenc_pool* destination; /* Token t goes to slot t of this and not in place, as for an fp8 Q; or NULL. */
} posenc_part;

/* Q and K are rotated in place, also if their slot is negative. V is only read, and may be the very view that K is.
 * If K's cache has a Hadamard transform, every result of Q and K gets it. */
typedef struct posenc_qkv {
  int64_t tokens;
  posenc_part q;
  posenc_part k;
  posenc_part v;
  posenc_slots cache_slots; /* Needed only with a cache. */
} posenc_qkv;

/* By positions, by shared angles, or by rows of a table as posenc_export_table writes it; `axes` may be NULL. An error
 * names the part. Memory that is written may share no byte with anything else in the call. */
posenc_status posenc_rope_apply_qkv(const posenc_rope* rope, const posenc_positions* positions, const posenc_qkv* qkv,
                                    posenc_error* error);
posenc_status posenc_rotate_qkv(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                                const posenc_qkv* qkv, posenc_error* error);
posenc_status posenc_rotate_qkv_by_table(const posenc_heads* cosines, const posenc_heads* sines,
                                         const posenc_positions* positions, const posenc_axes* axes,
                                         const posenc_layout* layout, const posenc_qkv* qkv, posenc_error* error);

/* As the calls on a posenc_cache below. `norm` is the layer's norm on K, or NULL. If it comes after the rotation and
 * has weights, as in Hunyuan, they are undone before the keys move; the rope of such a model refuses a shift without
 * it. */
posenc_status posenc_pool_bytes(const posenc_pool* pool, int64_t* bytes, posenc_error* error);
posenc_status posenc_load_pool(const posenc_pool* pool, const posenc_slots* slots, const posenc_heads* destination,
                               posenc_error* error);
posenc_status posenc_rope_shift_pool(const posenc_rope* rope, const posenc_positions* deltas, const posenc_pool* pool,
                                     const posenc_slots* slots, const posenc_norm* norm, posenc_error* error);
posenc_status posenc_rope_shift_all_pool(const posenc_rope* rope, double delta, const posenc_pool* pool,
                                         const posenc_slots* slots, const posenc_norm* norm, posenc_error* error);
posenc_status posenc_rescale_pool(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                                  const posenc_pool* pool, const posenc_slots* slots, const posenc_norm* norm,
                                  posenc_error* error);

/* ---- Caches, without rotation ---- */

/* The bytes that cache->data must point to; it may still be NULL. token_scales is apart. */
posenc_status posenc_cache_bytes(const posenc_cache* cache, int64_t* bytes, posenc_error* error);
/* Token t goes to slot t of `slots`, or comes from it. No other byte is written, so threads may share a page. */
posenc_status posenc_store(const posenc_heads* source, const posenc_cache* cache, const posenc_slots* slots,
                           const posenc_norm_and_scale* options, posenc_error* error);
posenc_status posenc_load(const posenc_cache* cache, const posenc_slots* slots, const posenc_heads* destination,
                          posenc_error* error);

/* ---- Keys that are already rotated. In a cache they are quantised again, and no slot may be named twice. ---- */

/* Moves token t from its position p to p + deltas[t], from a list; with _all, every token by one delta. */
posenc_status posenc_rope_shift(const posenc_rope* rope, const posenc_positions* deltas, const posenc_heads* keys,
                                posenc_error* error);
posenc_status posenc_rope_shift_all(const posenc_rope* rope, double delta, const posenc_heads* keys,
                                    posenc_error* error);
posenc_status posenc_rope_shift_cache(const posenc_rope* rope, const posenc_positions* deltas,
                                      const posenc_cache* cache, const posenc_slots* slots, posenc_error* error);
posenc_status posenc_rope_shift_all_cache(const posenc_rope* rope, double delta, const posenc_cache* cache,
                                          const posenc_slots* slots, posenc_error* error);
/* The inverse of posenc_rope_apply: rotates back, and divides by the magnitude. */
posenc_status posenc_rope_invert(const posenc_rope* rope, const posenc_positions* positions, const posenc_heads* heads,
                                 posenc_error* error);
/* Changes keys that `from` rotated into those that `to` would have made. Both need the same dim, layout and axes. */
posenc_status posenc_rescale(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                             const posenc_heads* keys, posenc_error* error);
posenc_status posenc_rescale_cache(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                                   const posenc_cache* cache, const posenc_slots* slots, posenc_error* error);

/* ---- ALiBi: score -= slope[head] * |key position - query position| ---- */

typedef struct posenc_alibi_options {
  int64_t heads;   /* Of the whole model. */
  double max_bias; /* The gentlest slope is 2^-max_bias. Default 8. */
  double scale;    /* On every slope. Default 1. */
  double factor;   /* Position interpolation: divides every slope. Default 1. */
  int64_t shard;   /* Which of the equal runs of heads this tensor-parallel rank has. */
  int64_t shards;  /* Default 1. */
} posenc_alibi_options;

/* Writes heads / shards slopes; `capacity` is the room in `slopes`. */
posenc_status posenc_alibi_slopes(const posenc_alibi_options* options, float* slopes, int64_t capacity,
                                  posenc_error* error);

/* ---- Prompts with images, video and audio. Sizes count the language model's tokens. ---- */

typedef struct posenc_prompt posenc_prompt;

typedef int32_t posenc_prompt_style;
enum {
  POSENC_PROMPT_STYLE_CONSECUTIVE = 0, /* One axis. The others have three: time, height and width. */
  POSENC_PROMPT_STYLE_QWEN2_VL = 1,
  POSENC_PROMPT_STYLE_QWEN2_5_VL = 2,
  POSENC_PROMPT_STYLE_QWEN3_VL = 3,
  POSENC_PROMPT_STYLE_QWEN2_5_OMNI = 4,
  POSENC_PROMPT_STYLE_QWEN3_OMNI = 5,
  POSENC_PROMPT_STYLE_IMAGES_ONLY = 6 /* A video of several frames is refused. */
};

typedef struct posenc_prompt_rule {
  posenc_prompt_style style;
  double positions_per_second; /* Default 1. */
  double seconds_per_chunk;    /* Default 2. */
} posenc_prompt_rule;

typedef int32_t posenc_segment_kind;
enum { POSENC_SEGMENT_TEXT = 0, POSENC_SEGMENT_IMAGE = 1, POSENC_SEGMENT_VIDEO = 2, POSENC_SEGMENT_AUDIO = 3 };

/* The members of other kinds must be 0. */
typedef struct posenc_segment {
  posenc_segment_kind kind;
  int64_t tokens;           /* Text, with every marker around an image; and audio. */
  int64_t frames;           /* Video: temporal patches. */
  int64_t rows;             /* Image and video. */
  int64_t columns;          /* Image and video. */
  double seconds_per_frame; /* Video: Transformers' second_per_grid_ts. Default 1. */
  int64_t audio_tokens;     /* Video: those of its sound, in the Omni models. */
} posenc_segment;

typedef struct posenc_prompt_info {
  int64_t tokens;
  int64_t axes;
  double next_position; /* Generated token k, from 0, is at next_position + k on every axis. */
  int32_t fractional;   /* If 1, the coordinates need POSENC_DOUBLE. */
} posenc_prompt_info;

posenc_prompt* posenc_prompt_create(const posenc_prompt_rule* rule, const posenc_segment* segments, int64_t count,
                                    posenc_error* error);
void posenc_prompt_free(posenc_prompt* prompt);
posenc_status posenc_prompt_describe(const posenc_prompt* prompt, posenc_prompt_info* info, posenc_error* error);
/* Writes the coordinates of `tokens` (NULL is all) to a buffer of `capacity` numbers, as posenc_positions reads them.
 * An axis_stride of 0 is the count of tokens. */
posenc_status posenc_prompt_positions(const posenc_prompt* prompt, const posenc_range* tokens, void* buffer,
                                      posenc_list_type type, int64_t capacity, int64_t axis_stride,
                                      posenc_error* error);

/* ---- Model files. The model owns every text and rope that it gives out. ---- */

typedef struct posenc_model posenc_model;

typedef struct posenc_read_options {
  const char* family;  /* Reads the model as this model_type or GGUF architecture; or NULL. */
  const char* scaling; /* The JSON of a scaling block, to use in place of the file's; or NULL. */
  int32_t strict;      /* If not 0, any doubt is an error instead of a warning. */
} posenc_read_options;

/* Encodings that are added to the embeddings or the scores. Of these, the C API computes only ALiBi's slopes. */
enum { POSENC_ADDED_LEARNED = 1, POSENC_ADDED_SINUSOIDAL = 2, POSENC_ADDED_ALIBI = 4, POSENC_ADDED_BUCKETS = 8 };

typedef struct posenc_model_info {
  const char* family;
  int64_t layers;
  int64_t trained_length;      /* The window that the scaling starts from. */
  int64_t configured_length;   /* The window that the file declares. */
  const char* const* warnings; /* Settings that were ignored, or look like mistakes. Show them to the user. */
  int64_t warning_count;
  const char* const* doubts; /* Those of the warnings that mean that the result may be wrong. */
  int64_t doubt_count;
  posenc_prompt_rule prompt_rule;
  posenc_alibi_options alibi; /* With POSENC_ADDED_ALIBI. */
  int32_t added;              /* A sum of POSENC_ADDED_ flags; 0 in a rotary model. */
  int32_t permuted_weights;   /* If 1, the Hugging Face checkpoint of this model has the other pairing. */
} posenc_model_info;

typedef struct posenc_layer {
  const posenc_rope* rope; /* Not pinned. In a layer without RoPE its dim is 0, and it rotates nothing. */
  posenc_layout layout;
  int64_t head_dim;
  double softmax_scale_factor;     /* What the scaling puts on the softmax scale; multiply the model's own by it. */
  int64_t sliding_window;          /* A query sees only keys with |query - key| < this. 0 if there is no window. */
  int64_t attention_chunk;         /* A query sees only keys with the same position / this. 0 if there are no chunks. */
  int64_t angles_group;            /* Layers with the same number, from 0, can share angles. -1 without RoPE. */
  const char* type;                /* Such as "sliding_attention"; may be empty. */
  const char* scaling;             /* Such as "yarn"; empty if there is none. */
  double factor;                   /* The scaling's. */
  double base;                     /* Before scaling. */
  double trained_base;             /* Differs from base if `scaling` in the options has its own rope_theta. */
  const posenc_rope* indexer_rope; /* Of sparse attention's indexer, as in DeepSeek V3.2; else NULL. */
  int64_t indexer_head_dim;
  int64_t indexer_angles_group;
  int32_t has_query_temperature; /* If 1, as in Llama 4, see posenc_model_query_temperature. */
} posenc_layer;

/* A layer's heads, softmax scale and QK-norms. */
typedef struct posenc_attention {
  int64_t q_heads;
  int64_t kv_heads; /* Under MLA, those that the latent expands to. */
  int64_t v_head_dim;
  double softmax_scale; /* The whole constant factor on the scores, softmax_scale_factor included. */
  posenc_norm q_norm;   /* Without weights: set `weights`, `type` and `count` if the checkpoint has them. */
  posenc_norm k_norm;
  posenc_norm v_norm;
  int64_t q_lora_rank; /* MLA's widths; all 0 in other attention. */
  int64_t kv_lora_rank;
  int64_t qk_nope_head_dim;
  int64_t qk_rope_head_dim;
  posenc_norm latent_norm; /* Of MLA's latent for K and V. */
  int64_t shares_cache_of; /* The earlier layer whose keys and values this one reads, or -1. */
} posenc_attention;

/* From a GGUF file, a config.json, a params.json or a model's folder. The path is UTF-8; `options` may be NULL. */
posenc_model* posenc_read(const char* path, const posenc_read_options* options, posenc_error* error);
/* From the text of a config.json or a params.json. */
posenc_model* posenc_read_text(const char* text, const posenc_read_options* options, posenc_error* error);
/* An unread key that may change positions is an error, unless `ignored_keys` has it. That list ends with NULL. */
posenc_model* posenc_read_ignoring(const char* path, const posenc_read_options* options,
                                   const char* const* ignored_keys, posenc_error* error);
posenc_model* posenc_read_text_ignoring(const char* text, const posenc_read_options* options,
                                        const char* const* ignored_keys, posenc_error* error);
void posenc_model_free(posenc_model* model);
posenc_status posenc_model_describe(const posenc_model* model, posenc_model_info* info, posenc_error* error);
posenc_status posenc_model_layer(const posenc_model* model, int64_t index, posenc_layer* layer, posenc_error* error);
/* Fails, and says why, if the layer has no self-attention or posenc has not checked it against the model's code. */
posenc_status posenc_model_attention(const posenc_model* model, int64_t index, posenc_attention* attention,
                                     posenc_error* error);
/* Writes the factor on the query of each position in layer `index`, for posenc_norm_and_scale.token_factors. */
posenc_status posenc_model_query_temperature(const posenc_model* model, int64_t index,
                                             const posenc_positions* positions, float* factors, posenc_error* error);

#ifdef __cplusplus
}
#endif

#endif
