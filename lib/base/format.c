#include "base/format.h"

#include "base/c_locale.h"
#include "base/parse.h"

#include <endian.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DECIMALS = 18 };

static const uint64_t powers[] = {1,
                                  10,
                                  100,
                                  1000,
                                  10000,
                                  100000,
                                  1000000,
                                  10000000,
                                  100000000,
                                  1000000000,
                                  10000000000,
                                  100000000000,
                                  1000000000000,
                                  10000000000000,
                                  100000000000000,
                                  1000000000000000,
                                  10000000000000000,
                                  100000000000000000,
                                  1000000000000000000,
                                  10000000000000000000U};

#define ZEROS 0x3030303030303030

/* The digits of 000 to 999, each in four bytes. */
#define TEN(a) a "0\0" a "1\0" a "2\0" a "3\0" a "4\0" a "5\0" a "6\0" a "7\0" a "8\0" a "9\0"
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are joined as strings. */
#define FIFTY(a, b, c, d, e, f) TEN(a #b) TEN(a #c) TEN(a #d) TEN(a #e) TEN(a #f)
#define HUNDRED(a) FIFTY(#a, 0, 1, 2, 3, 4) FIFTY(#a, 5, 6, 7, 8, 9)
static const char triples[] = HUNDRED(0) HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4) HUNDRED(5)
    HUNDRED(6) HUNDRED(7) HUNDRED(8) HUNDRED(9);

static inline uint64_t three_digits(uint32_t value)
{
    uint32_t text;
    memcpy(&text, triples + 4 * (size_t)value, sizeof text);
    return le32toh(text);
}

/* The text of a value below 10^6, padded with zeros, with its first digit in the lowest byte. */
static inline uint64_t six_digits(uint32_t value)
{
    return three_digits(value / 1000) | three_digits(value % 1000) << 24;
}

/* The same for a value below 10^8. */
static inline uint64_t eight_digits(uint32_t value)
{
    return three_digits(value / 1000000) >> 8 | six_digits(value % 1000000) << 16;
}

/* It writes eight bytes, whatever the count. */
static char *put_bytes(char *out, uint64_t digits, unsigned count)
{
    uint64_t text = htole64(digits);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* `count` digits, at least 1, padded with zeros. */
static __attribute__((noinline)) char *put_digits(char *out, uint64_t value, int count)
{
    for (int part; count > 8; count -= part) {
        part = (count - 1) % 8 + 1;
        out = put_bytes(out, eight_digits(value / powers[count - part]) >> 8 * (8 - part), part);
        value %= powers[count - part];
    }
    return put_bytes(out, eight_digits(value) >> 8 * (8 - count), count);
}

/* A value from 1 to below 10^8, without its leading zeros. */
static inline char *put_short(char *out, uint64_t value)
{
    uint64_t digits = eight_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits ^ ZEROS) / 8;
    return put_bytes(out, digits >> 8 * zeros, 8 - zeros);
}

static inline char *put_whole(char *out, uint64_t value)
{
    if (value < 10) {
        *out = (char)('0' + value);
        return out + 1;
    }
    if (value < powers[8])
        return put_short(out, value);
    if (value >= powers[16])
        return put_digits(put_short(out, value / powers[16]), value % powers[16], 16);
    return put_bytes(put_short(out, value / powers[8]), eight_digits(value % powers[8]), 8);
}

static char *drop_zeros(char *end)
{
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

static inline __attribute__((always_inline)) char *
put_fixed(char *out, bool negative, uint64_t whole, uint64_t fraction, int decimals)
{
    if (negative && (whole || fraction))
        *out++ = '-';
    out = put_whole(out, whole);
    if (!fraction)
        return out;
    *out++ = '.';
    if (decimals > 8)
        return drop_zeros(put_digits(out, fraction, decimals));
    uint64_t digits =
        decimals == 6 ? six_digits(fraction) : eight_digits(fraction) >> 8 * (8 - decimals);
    unsigned last_bit = 63 ^ (unsigned)__builtin_clzll(digits & ~(uint64_t)ZEROS);
    return put_bytes(out, digits, last_bit / 8 + 1);
}

static uint64_t magnitude_of(int64_t integer)
{
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

char *format_integer(char *out, int64_t integer)
{
    return put_fixed(out, integer < 0, magnitude_of(integer), 0, 0);
}

char *format_time(char *out, usec time)
{
    if (time == TIME_NONE)
        return out;
    uint64_t magnitude = magnitude_of(time);
    return put_fixed(out, time < 0, magnitude / SECOND, magnitude % SECOND, 6);
}

/* Writes as printf's %.*f does if `fixed`, else as %.*g. */
static __attribute__((noinline)) char *put_printed(char *out, double number, int precision,
                                                   bool fixed)
{
    locale_t locale = c_locale_enter();
    int length = snprintf(out, FORMAT_BYTES, fixed ? "%.*f" : "%.*g", precision, number);
    c_locale_leave(locale);
    return out + length;
}

static __attribute__((noinline)) char *put_shortest(char *out, double number)
{
    for (int digits = 15;; digits++) {
        char *end = put_printed(out, number, digits, false);
        double read_back;
        if (digits == 17 || (parse_number(out, &read_back) && read_back == number))
            return end;
    }
}

char *format_decimal(char *out, double number, int decimals)
{
    double magnitude = fabs(number);
    if (!(magnitude < 1e18))
        return isnan(number) ? out : put_shortest(out, number);
    decimals = decimals < 0 ? 0 : decimals > MAX_DECIMALS ? MAX_DECIMALS : decimals;
    uint64_t whole = (uint64_t)(int64_t)magnitude;
    if (magnitude == (double)(int64_t)whole)
        return put_fixed(out, number < 0, whole, 0, 0);
    double scaled = (magnitude - (double)whole) * (double)powers[decimals];
    uint64_t fraction = (uint64_t)(int64_t)scaled;
    double past_half = scaled - (double)fraction - 0.5;
    /* The product was rounded once. Where that could have crossed a half, printf decides. */
    if (fabs(past_half) <= scaled * 0x1p-52) {
        char *end = put_printed(out, number, decimals, true);
        end = decimals ? drop_zeros(end) : end;
        return end == out + 2 && !memcmp(out, "-0", 2) ? put_whole(out, 0) : end;
    }
    fraction += past_half > 0;
    bool carry = fraction == powers[decimals];
    return put_fixed(out, number < 0, whole + carry, carry ? 0 : fraction, decimals);
}

char *format_number(char *out, double number)
{
    double magnitude = fabs(number);
    if (magnitude > 0 && magnitude < 1e-12)
        return put_printed(out, number, 7, false);
    int decimals = 6;
    while (magnitude > 0 && decimals < MAX_DECIMALS && magnitude * (double)powers[decimals - 6] < 1)
        decimals++;
    return format_decimal(out, number, decimals);
}

char *format_exact(char *out, double number)
{
    double magnitude = fabs(number);
    if (magnitude < 1e15 && magnitude == (double)(int64_t)magnitude)
        return format_integer(out, (int64_t)number);
    for (int decimals = 1; decimals <= MAX_DECIMALS; decimals++) {
        uint64_t unit = powers[decimals];
        double scaled = magnitude * (double)unit;
        if (!(scaled < 1e15))
            break;
        uint64_t digits = (uint64_t)llrint(scaled);
        if ((double)digits / (double)unit == magnitude)
            return put_fixed(out, number < 0, digits / unit, digits % unit, decimals);
    }
    return isnan(number) ? out : put_shortest(out, number);
}
