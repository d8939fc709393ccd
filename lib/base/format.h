/* Numbers and times as text, in any locale. Each function writes at `out`, without a NUL, and
 * returns where it stopped. NaN and TIME_NONE write nothing; no number has trailing zeros after its
 * point. */
#ifndef BASE_FORMAT_H
#define BASE_FORMAT_H

#include "base/usec.h"

/* The room that each function needs at `out`. */
#define FORMAT_BYTES 48

/* A whole number. */
char *format_integer(char *out, int64_t integer);
/* A time as exact seconds. */
char *format_time(char *out, usec time);
/* Rounded as printf's %.Nf would, for up to 18 decimals. */
char *format_decimal(char *out, double number, int decimals);
/* Six decimals, or as many as give seven significant digits. */
char *format_number(char *out, double number);
/* The fewest digits that read back as the same number. */
char *format_exact(char *out, double number);

#endif
