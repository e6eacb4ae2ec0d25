/* Checks for the C programs of this folder. Each ends the program if it fails. */
#ifndef C_CHECK_H
#define C_CHECK_H

#include <math.h>
#include <posenc/posenc.h>
#include <stdio.h>
#include <stdlib.h>

static posenc_error error;

static void check(int holds, const char* text, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\nthe last message: %s\n", file, line, text, error.message);
  exit(1);
}

#define CHECK(condition) check((condition) ? 1 : 0, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == POSENC_OK)
#define NEAR(value, expected, tolerance) CHECK(fabs((double)(value) - (double)(expected)) <= (tolerance))

#endif
