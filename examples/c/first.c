#include <posenc/posenc.h>
#include <stdio.h>

int main(void) {
  static float queries[16][32][128];
  posenc_heads q = {.data = queries, .type = POSENC_F32, .tokens = 16, .heads = 32, .dim = 128};
  posenc_positions at = {.first = 100000, .count = 16};
  posenc_error error;
  posenc_rope* rope = posenc_rope_create(128, 500000, POSENC_PAIRING_HALF, NULL, &error);
  if (!rope || posenc_rope_apply(rope, &at, &q, NULL, &error) != POSENC_OK) puts(error.message);
  posenc_rope_free(rope);
  return error.code;
}
