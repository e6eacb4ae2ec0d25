/* The ABI as released: every layout, constant and function. It holds if this compiles and links. Lines may be added,
 * and none may change. The offsets are those of 64-bit Linux and Windows. */
#include <posenc/posenc.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression) */
#define HOLDS(condition) (void)sizeof(char[(condition) ? 1 : -1])
#define SIZE(name, bytes) HOLDS(sizeof(void*) != 8 || sizeof(name) == (bytes))
#define MEMBER(name, type, member, offset)       \
  (void)sizeof((type*)0 == &((name*)0)->member); \
  HOLDS(sizeof(void*) != 8 || offsetof(name, member) == (offset))
#define FUNCTION(name, result, parameters)       \
  {                                              \
    result(*volatile pointer) parameters = name; \
    missing += !pointer;                         \
  }

typedef char message_text[1020];

static void layouts(void) {
  SIZE(posenc_error, 1024);
  MEMBER(posenc_error, int32_t, code, 0);
  MEMBER(posenc_error, message_text, message, 4);
  SIZE(posenc_heads, 56);
  MEMBER(posenc_heads, void*, data, 0);
  MEMBER(posenc_heads, int32_t, type, 8);
  MEMBER(posenc_heads, int64_t, tokens, 16);
  MEMBER(posenc_heads, int64_t, heads, 24);
  MEMBER(posenc_heads, int64_t, dim, 32);
  MEMBER(posenc_heads, int64_t, token_stride, 40);
  MEMBER(posenc_heads, int64_t, head_stride, 48);
  SIZE(posenc_positions, 48);
  MEMBER(posenc_positions, int64_t, first, 0);
  MEMBER(posenc_positions, int64_t, count, 8);
  MEMBER(posenc_positions, const void*, data, 16);
  MEMBER(posenc_positions, int32_t, type, 24);
  MEMBER(posenc_positions, int64_t, axes, 32);
  MEMBER(posenc_positions, int64_t, axis_stride, 40);
  SIZE(posenc_slots, 32);
  MEMBER(posenc_slots, int64_t, first, 0);
  MEMBER(posenc_slots, int64_t, count, 8);
  MEMBER(posenc_slots, const void*, data, 16);
  MEMBER(posenc_slots, int32_t, type, 24);
  SIZE(posenc_range, 16);
  MEMBER(posenc_range, int64_t, first, 0);
  MEMBER(posenc_range, int64_t, count, 8);
  SIZE(posenc_cache, 96);
  MEMBER(posenc_cache, void*, data, 0);
  MEMBER(posenc_cache, int32_t, format, 8);
  MEMBER(posenc_cache, int64_t, pages, 16);
  MEMBER(posenc_cache, int64_t, page_size, 24);
  MEMBER(posenc_cache, int64_t, heads, 32);
  MEMBER(posenc_cache, int64_t, dim, 40);
  MEMBER(posenc_cache, int32_t, order, 48);
  MEMBER(posenc_cache, float, scale, 52);
  MEMBER(posenc_cache, const float*, head_scales, 56);
  MEMBER(posenc_cache, float*, token_scales, 64);
  MEMBER(posenc_cache, int64_t, page_stride_bytes, 72);
  MEMBER(posenc_cache, int64_t, row_stride_bytes, 80);
  MEMBER(posenc_cache, int64_t, channel_group, 88);
  SIZE(posenc_pool, 128);
  MEMBER(posenc_pool, void*, data, 0);
  MEMBER(posenc_pool, int32_t, format, 8);
  MEMBER(posenc_pool, int32_t, order, 12);
  MEMBER(posenc_pool, int64_t, pages, 16);
  MEMBER(posenc_pool, int64_t, page_size, 24);
  MEMBER(posenc_pool, int64_t, heads, 32);
  MEMBER(posenc_pool, int64_t, dim, 40);
  MEMBER(posenc_pool, float, scale, 48);
  MEMBER(posenc_pool, const float*, scales, 56);
  MEMBER(posenc_pool, int64_t, scale_count, 64);
  MEMBER(posenc_pool, float*, token_scales, 72);
  MEMBER(posenc_pool, int64_t, page_stride_bytes, 80);
  MEMBER(posenc_pool, int64_t, slot_stride_bytes, 88);
  MEMBER(posenc_pool, int64_t, head_stride_bytes, 96);
  MEMBER(posenc_pool, int64_t, group_stride_bytes, 104);
  MEMBER(posenc_pool, int64_t, channel_group, 112);
  MEMBER(posenc_pool, int64_t, hadamard, 120);
  SIZE(posenc_norm, 56);
  MEMBER(posenc_norm, int32_t, kind, 0);
  MEMBER(posenc_norm, int32_t, type, 4);
  MEMBER(posenc_norm, const void*, weights, 8);
  MEMBER(posenc_norm, const void*, bias, 16);
  MEMBER(posenc_norm, int64_t, count, 24);
  MEMBER(posenc_norm, float, epsilon, 32);
  MEMBER(posenc_norm, float, weight_offset, 36);
  MEMBER(posenc_norm, int32_t, after_rotation, 40);
  MEMBER(posenc_norm, int32_t, across_heads, 44);
  MEMBER(posenc_norm, int32_t, per_head, 48);
  SIZE(posenc_part, 136);
  MEMBER(posenc_part, void*, data, 0);
  MEMBER(posenc_part, int32_t, type, 8);
  MEMBER(posenc_part, int64_t, heads, 16);
  MEMBER(posenc_part, int64_t, dim, 24);
  MEMBER(posenc_part, int64_t, token_stride, 32);
  MEMBER(posenc_part, int64_t, head_stride, 40);
  MEMBER(posenc_part, posenc_norm, norm, 48);
  MEMBER(posenc_part, float, factor, 104);
  MEMBER(posenc_part, int32_t, cache_only, 108);
  MEMBER(posenc_part, const float*, token_factors, 112);
  MEMBER(posenc_part, const posenc_pool*, cache, 120);
  MEMBER(posenc_part, const posenc_pool*, destination, 128);
  SIZE(posenc_qkv, 448);
  MEMBER(posenc_qkv, int64_t, tokens, 0);
  MEMBER(posenc_qkv, posenc_part, q, 8);
  MEMBER(posenc_qkv, posenc_part, k, 144);
  MEMBER(posenc_qkv, posenc_part, v, 280);
  MEMBER(posenc_qkv, posenc_slots, cache_slots, 416);
  SIZE(posenc_rms_norm, 32);
  MEMBER(posenc_rms_norm, const void*, weights, 0);
  MEMBER(posenc_rms_norm, int32_t, type, 8);
  MEMBER(posenc_rms_norm, int64_t, count, 16);
  MEMBER(posenc_rms_norm, float, epsilon, 24);
  MEMBER(posenc_rms_norm, float, weight_offset, 28);
  SIZE(posenc_norm_and_scale, 24);
  MEMBER(posenc_norm_and_scale, const posenc_rms_norm*, norm, 0);
  MEMBER(posenc_norm_and_scale, float, factor, 8);
  MEMBER(posenc_norm_and_scale, const float*, token_factors, 16);
  SIZE(posenc_layout, 8);
  MEMBER(posenc_layout, int32_t, pairing, 0);
  MEMBER(posenc_layout, int32_t, placement, 4);
  SIZE(posenc_axes, 24);
  MEMBER(posenc_axes, int64_t, count, 0);
  MEMBER(posenc_axes, const int64_t*, axis_of_pair, 8);
  MEMBER(posenc_axes, const int64_t*, frequency_of_pair, 16);
  SIZE(posenc_rope_info, 56);
  MEMBER(posenc_rope_info, int64_t, dim, 0);
  MEMBER(posenc_rope_info, int64_t, axes, 8);
  MEMBER(posenc_rope_info, const int64_t*, axis_of_pair, 16);
  MEMBER(posenc_rope_info, const double*, frequencies, 24);
  MEMBER(posenc_rope_info, double, magnitude, 32);
  MEMBER(posenc_rope_info, posenc_layout, layout, 40);
  MEMBER(posenc_rope_info, int32_t, depends_on_length, 48);
  SIZE(posenc_alibi_options, 48);
  MEMBER(posenc_alibi_options, int64_t, heads, 0);
  MEMBER(posenc_alibi_options, double, max_bias, 8);
  MEMBER(posenc_alibi_options, double, scale, 16);
  MEMBER(posenc_alibi_options, double, factor, 24);
  MEMBER(posenc_alibi_options, int64_t, shard, 32);
  MEMBER(posenc_alibi_options, int64_t, shards, 40);
  SIZE(posenc_prompt_rule, 24);
  MEMBER(posenc_prompt_rule, int32_t, style, 0);
  MEMBER(posenc_prompt_rule, double, positions_per_second, 8);
  MEMBER(posenc_prompt_rule, double, seconds_per_chunk, 16);
  SIZE(posenc_segment, 56);
  MEMBER(posenc_segment, int32_t, kind, 0);
  MEMBER(posenc_segment, int64_t, tokens, 8);
  MEMBER(posenc_segment, int64_t, frames, 16);
  MEMBER(posenc_segment, int64_t, rows, 24);
  MEMBER(posenc_segment, int64_t, columns, 32);
  MEMBER(posenc_segment, double, seconds_per_frame, 40);
  MEMBER(posenc_segment, int64_t, audio_tokens, 48);
  SIZE(posenc_prompt_info, 32);
  MEMBER(posenc_prompt_info, int64_t, tokens, 0);
  MEMBER(posenc_prompt_info, int64_t, axes, 8);
  MEMBER(posenc_prompt_info, double, next_position, 16);
  MEMBER(posenc_prompt_info, int32_t, fractional, 24);
  SIZE(posenc_read_options, 24);
  MEMBER(posenc_read_options, const char*, family, 0);
  MEMBER(posenc_read_options, const char*, scaling, 8);
  MEMBER(posenc_read_options, int32_t, strict, 16);
  SIZE(posenc_model_info, 144);
  MEMBER(posenc_model_info, const char*, family, 0);
  MEMBER(posenc_model_info, int64_t, layers, 8);
  MEMBER(posenc_model_info, int64_t, trained_length, 16);
  MEMBER(posenc_model_info, int64_t, configured_length, 24);
  MEMBER(posenc_model_info, const char* const*, warnings, 32);
  MEMBER(posenc_model_info, int64_t, warning_count, 40);
  MEMBER(posenc_model_info, const char* const*, doubts, 48);
  MEMBER(posenc_model_info, int64_t, doubt_count, 56);
  MEMBER(posenc_model_info, posenc_prompt_rule, prompt_rule, 64);
  MEMBER(posenc_model_info, posenc_alibi_options, alibi, 88);
  MEMBER(posenc_model_info, int32_t, added, 136);
  MEMBER(posenc_model_info, int32_t, permuted_weights, 140);
  SIZE(posenc_layer, 128);
  MEMBER(posenc_layer, const posenc_rope*, rope, 0);
  MEMBER(posenc_layer, posenc_layout, layout, 8);
  MEMBER(posenc_layer, int64_t, head_dim, 16);
  MEMBER(posenc_layer, double, softmax_scale_factor, 24);
  MEMBER(posenc_layer, int64_t, sliding_window, 32);
  MEMBER(posenc_layer, int64_t, attention_chunk, 40);
  MEMBER(posenc_layer, int64_t, angles_group, 48);
  MEMBER(posenc_layer, const char*, type, 56);
  MEMBER(posenc_layer, const char*, scaling, 64);
  MEMBER(posenc_layer, double, factor, 72);
  MEMBER(posenc_layer, double, base, 80);
  MEMBER(posenc_layer, double, trained_base, 88);
  MEMBER(posenc_layer, const posenc_rope*, indexer_rope, 96);
  MEMBER(posenc_layer, int64_t, indexer_head_dim, 104);
  MEMBER(posenc_layer, int64_t, indexer_angles_group, 112);
  MEMBER(posenc_layer, int32_t, has_query_temperature, 120);

  SIZE(posenc_attention, 296);
  MEMBER(posenc_attention, int64_t, q_heads, 0);
  MEMBER(posenc_attention, int64_t, kv_heads, 8);
  MEMBER(posenc_attention, int64_t, v_head_dim, 16);
  MEMBER(posenc_attention, double, softmax_scale, 24);
  MEMBER(posenc_attention, posenc_norm, q_norm, 32);
  MEMBER(posenc_attention, posenc_norm, k_norm, 88);
  MEMBER(posenc_attention, posenc_norm, v_norm, 144);
  MEMBER(posenc_attention, int64_t, q_lora_rank, 200);
  MEMBER(posenc_attention, int64_t, kv_lora_rank, 208);
  MEMBER(posenc_attention, int64_t, qk_nope_head_dim, 216);
  MEMBER(posenc_attention, int64_t, qk_rope_head_dim, 224);
  MEMBER(posenc_attention, posenc_norm, latent_norm, 232);
  MEMBER(posenc_attention, int64_t, shares_cache_of, 288);
}

static void constants(void) {
  SIZE(posenc_status, 4);
  SIZE(posenc_format, 4);
  SIZE(posenc_list_type, 4);
  SIZE(posenc_page_order, 4);
  SIZE(posenc_pairing, 4);
  SIZE(posenc_placement, 4);
  SIZE(posenc_prompt_style, 4);
  SIZE(posenc_segment_kind, 4);
  SIZE(posenc_norm_kind, 4);
  HOLDS(POSENC_NORM_NONE == 0);
  HOLDS(POSENC_NORM_RMS == 1);
  HOLDS(POSENC_NORM_LAYER == 2);
  HOLDS(POSENC_OK == 0);
  HOLDS(POSENC_INVALID_ARGUMENT == 1);
  HOLDS(POSENC_BAD_MODEL == 2);
  HOLDS(POSENC_OUT_OF_MEMORY == 3);
  HOLDS(POSENC_INTERNAL_ERROR == 4);
  HOLDS(POSENC_F32 == 0);
  HOLDS(POSENC_F16 == 1);
  HOLDS(POSENC_BF16 == 2);
  HOLDS(POSENC_F8_E4M3 == 3);
  HOLDS(POSENC_F8_E5M2 == 4);
  HOLDS(POSENC_I8 == 5);
  HOLDS(POSENC_Q8_0 == 6);
  HOLDS(POSENC_Q4_0 == 7);
  HOLDS(POSENC_RANGE == 0);
  HOLDS(POSENC_INT32 == 16);
  HOLDS(POSENC_INT64 == 17);
  HOLDS(POSENC_DOUBLE == 18);
  HOLDS(POSENC_PAGE_ORDER_SLOT_HEAD_CHANNEL == 0);
  HOLDS(POSENC_PAGE_ORDER_HEAD_SLOT_CHANNEL == 1);
  HOLDS(POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT == 2);
  HOLDS(POSENC_PAIRING_HALF == 0);
  HOLDS(POSENC_PAIRING_INTERLEAVED == 1);
  HOLDS(POSENC_PLACEMENT_FRONT == 0);
  HOLDS(POSENC_PLACEMENT_BACK == 1);
  HOLDS(POSENC_PROMPT_STYLE_CONSECUTIVE == 0);
  HOLDS(POSENC_PROMPT_STYLE_QWEN2_VL == 1);
  HOLDS(POSENC_PROMPT_STYLE_QWEN2_5_VL == 2);
  HOLDS(POSENC_PROMPT_STYLE_QWEN3_VL == 3);
  HOLDS(POSENC_PROMPT_STYLE_QWEN2_5_OMNI == 4);
  HOLDS(POSENC_PROMPT_STYLE_QWEN3_OMNI == 5);
  HOLDS(POSENC_PROMPT_STYLE_IMAGES_ONLY == 6);
  HOLDS(POSENC_SEGMENT_TEXT == 0);
  HOLDS(POSENC_SEGMENT_IMAGE == 1);
  HOLDS(POSENC_SEGMENT_VIDEO == 2);
  HOLDS(POSENC_SEGMENT_AUDIO == 3);
  HOLDS(POSENC_ADDED_LEARNED == 1);
  HOLDS(POSENC_ADDED_SINUSOIDAL == 2);
  HOLDS(POSENC_ADDED_ALIBI == 4);
  HOLDS(POSENC_ADDED_BUCKETS == 8);
}

static int missing_functions(void) {
  int missing = 0;
  FUNCTION(posenc_version, int32_t, (void));
  FUNCTION(posenc_instruction_set, const char*, (void));
  FUNCTION(posenc_rope_create, posenc_rope*, (int64_t, double, int32_t, const char*, posenc_error*));
  FUNCTION(posenc_rope_from_frequencies, posenc_rope*,
           (const double*, int64_t, double, int32_t, const posenc_axes*, posenc_error*));
  FUNCTION(posenc_rope_with_layout, posenc_rope*, (const posenc_rope*, const posenc_layout*, posenc_error*));
  FUNCTION(posenc_rope_for_length, posenc_rope*, (const posenc_rope*, int64_t, posenc_error*));
  FUNCTION(posenc_rope_free, void, (posenc_rope*));
  FUNCTION(posenc_rope_describe, int32_t, (const posenc_rope*, posenc_rope_info*, posenc_error*));
  FUNCTION(posenc_rope_next_change, int32_t, (const posenc_rope*, int64_t, int64_t*, posenc_error*));
  FUNCTION(posenc_rope_apply, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, const posenc_heads*, posenc_error*));
  FUNCTION(
      posenc_rope_apply_with_norm, int32_t,
      (const posenc_rope*, const posenc_positions*, const posenc_heads*, const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_rope_apply_into, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, const posenc_heads*,
            const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_rope_apply_into_cache, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, const posenc_cache*, const posenc_slots*,
            const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_export_table, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_angles_create, posenc_angles*, (int64_t, int64_t, posenc_error*));
  FUNCTION(posenc_angles_free, void, (posenc_angles*));
  FUNCTION(posenc_rope_angles, int32_t, (const posenc_rope*, const posenc_positions*, posenc_angles*, posenc_error*));
  FUNCTION(posenc_angles_clear, int32_t, (posenc_angles*, posenc_error*));
  FUNCTION(posenc_rope_append_angles, int32_t,
           (const posenc_rope*, const posenc_positions*, int64_t, posenc_angles*, posenc_error*));
  FUNCTION(posenc_rotate, int32_t,
           (const posenc_angles*, const posenc_range*, const posenc_layout*, const posenc_heads*, const posenc_heads*,
            posenc_error*));
  FUNCTION(posenc_rotate_with_norm, int32_t,
           (const posenc_angles*, const posenc_range*, const posenc_layout*, const posenc_heads*,
            const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_rotate_into, int32_t,
           (const posenc_angles*, const posenc_range*, const posenc_layout*, const posenc_heads*, const posenc_heads*,
            const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_rotate_into_cache, int32_t,
           (const posenc_angles*, const posenc_range*, const posenc_layout*, const posenc_heads*, const posenc_cache*,
            const posenc_slots*, const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_rope_apply_qkv, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_qkv*, posenc_error*));
  FUNCTION(posenc_rotate_qkv, int32_t,
           (const posenc_angles*, const posenc_range*, const posenc_layout*, const posenc_qkv*, posenc_error*));
  FUNCTION(posenc_rotate_qkv_by_table, int32_t,
           (const posenc_heads*, const posenc_heads*, const posenc_positions*, const posenc_axes*, const posenc_layout*,
            const posenc_qkv*, posenc_error*));
  FUNCTION(posenc_pool_bytes, int32_t, (const posenc_pool*, int64_t*, posenc_error*));
  FUNCTION(posenc_load_pool, int32_t, (const posenc_pool*, const posenc_slots*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rope_shift_pool, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_pool*, const posenc_slots*, const posenc_norm*,
            posenc_error*));
  FUNCTION(posenc_rope_shift_all_pool, int32_t,
           (const posenc_rope*, double, const posenc_pool*, const posenc_slots*, const posenc_norm*, posenc_error*));
  FUNCTION(posenc_rescale_pool, int32_t,
           (const posenc_rope*, const posenc_rope*, const posenc_positions*, const posenc_pool*, const posenc_slots*,
            const posenc_norm*, posenc_error*));
  FUNCTION(posenc_cache_bytes, int32_t, (const posenc_cache*, int64_t*, posenc_error*));
  FUNCTION(
      posenc_store, int32_t,
      (const posenc_heads*, const posenc_cache*, const posenc_slots*, const posenc_norm_and_scale*, posenc_error*));
  FUNCTION(posenc_load, int32_t, (const posenc_cache*, const posenc_slots*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rope_shift, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rope_shift_all, int32_t, (const posenc_rope*, double, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rope_shift_cache, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_cache*, const posenc_slots*, posenc_error*));
  FUNCTION(posenc_rope_shift_all_cache, int32_t,
           (const posenc_rope*, double, const posenc_cache*, const posenc_slots*, posenc_error*));
  FUNCTION(posenc_rope_invert, int32_t,
           (const posenc_rope*, const posenc_positions*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rescale, int32_t,
           (const posenc_rope*, const posenc_rope*, const posenc_positions*, const posenc_heads*, posenc_error*));
  FUNCTION(posenc_rescale_cache, int32_t,
           (const posenc_rope*, const posenc_rope*, const posenc_positions*, const posenc_cache*, const posenc_slots*,
            posenc_error*));
  FUNCTION(posenc_alibi_slopes, int32_t, (const posenc_alibi_options*, float*, int64_t, posenc_error*));
  FUNCTION(posenc_prompt_create, posenc_prompt*,
           (const posenc_prompt_rule*, const posenc_segment*, int64_t, posenc_error*));
  FUNCTION(posenc_prompt_free, void, (posenc_prompt*));
  FUNCTION(posenc_prompt_describe, int32_t, (const posenc_prompt*, posenc_prompt_info*, posenc_error*));
  FUNCTION(posenc_prompt_positions, int32_t,
           (const posenc_prompt*, const posenc_range*, void*, int32_t, int64_t, int64_t, posenc_error*));
  FUNCTION(posenc_read, posenc_model*, (const char*, const posenc_read_options*, posenc_error*));
  FUNCTION(posenc_read_text, posenc_model*, (const char*, const posenc_read_options*, posenc_error*));
  FUNCTION(posenc_model_free, void, (posenc_model*));
  FUNCTION(posenc_model_describe, int32_t, (const posenc_model*, posenc_model_info*, posenc_error*));
  FUNCTION(posenc_read_ignoring, posenc_model*,
           (const char*, const posenc_read_options*, const char* const*, posenc_error*));
  FUNCTION(posenc_read_text_ignoring, posenc_model*,
           (const char*, const posenc_read_options*, const char* const*, posenc_error*));
  FUNCTION(posenc_model_attention, int32_t, (const posenc_model*, int64_t, posenc_attention*, posenc_error*));
  FUNCTION(posenc_model_layer, int32_t, (const posenc_model*, int64_t, posenc_layer*, posenc_error*));
  FUNCTION(posenc_model_query_temperature, int32_t,
           (const posenc_model*, int64_t, const posenc_positions*, float*, posenc_error*));
  return missing;
}
/* NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression) */

int main(void) {
  layouts();
  constants();
  return missing_functions();
}
