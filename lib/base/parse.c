#include "base/parse.h"

#include "base/c_locale.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* digits x 10^exponent. Digits past the 19th are dropped, and make it inexact. */
struct decimal {
    uint64_t digits;
    int exponent;
    bool negative, inexact;
};

enum { EXPONENT_CAP = 100000000 };

static const uint64_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
/* The powers of ten that are exact in a double. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *scan_digits(const char *text, struct decimal *decimal, bool fraction)
{
    const char *start = text;
    uint64_t digits = decimal->digits;
    for (unsigned digit; (digit = (unsigned)*text - '0') <= 9 && digits < 1000000000000000000;
         text++)
        digits = digits * 10 + digit;
    decimal->digits = digits;
    decimal->exponent -= fraction ? (int)(text - start) : 0;
    for (; is_digit(*text); text++) {
        decimal->inexact |= *text != '0';
        decimal->exponent += !fraction;
    }
    return text;
}

static inline const char *scan_exponent(const char *text, struct decimal *decimal)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *next = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*next))
        return text;
    int exponent = 0;
    for (; is_digit(*next); next++)
        if (exponent < EXPONENT_CAP)
            exponent = exponent * 10 + (*next - '0');
    decimal->exponent += text[1] == '-' ? -exponent : exponent;
    return next;
}

/* Where the number ends, or NULL if there is none. */
static inline __attribute__((always_inline)) const char *scan_decimal(const char *text,
                                                                      struct decimal *decimal)
{
    *decimal = (struct decimal){.negative = *text == '-'};
    text += *text == '-' || *text == '+';
    if (!is_digit(text[0]) && !(text[0] == '.' && is_digit(text[1])))
        return NULL;
    text = scan_digits(text, decimal, false);
    if (*text == '.')
        text = scan_digits(text + 1, decimal, true);
    return *text ? scan_exponent(text, decimal) : text;
}

/* The magnitude times 10^shift, to the nearest whole number; false on overflow. */
static inline bool to_whole(struct decimal decimal, int shift, int64_t *whole, bool *exact)
{
    uint64_t digits = decimal.digits;
    int exponent = digits ? decimal.exponent + shift : 0;
    bool round_up = false;
    *exact = !decimal.inexact;
    if (exponent >= 0 && exponent < (int)(sizeof scales / sizeof *scales))
        return !__builtin_mul_overflow(digits, scales[exponent], whole);
    for (; exponent > 0; exponent--)
        if (__builtin_mul_overflow(digits, 10, &digits))
            return false;
    for (; exponent < 0 && (digits || round_up); exponent++) {
        *exact &= digits % 10 == 0;
        round_up = digits % 10 >= 5;
        digits /= 10;
    }
    return !__builtin_add_overflow(digits, (int)round_up, whole);
}

static double library_number(const char *text)
{
    locale_t locale = c_locale_enter();
    double number = strtod(text, NULL);
    c_locale_leave(locale);
    return number;
}

static inline const char *add_digits(const char *text, uint64_t *digits)
{
    for (unsigned digit; (digit = (unsigned)*text - '0') <= 9; text++)
        *digits = *digits * 10 + digit;
    return text;
}

/* Reads text such as 21125.171, as nearly all cells are: `digits`, of which `places` follow the
 * point. With at most nine digits before it and six after, they are exact as a double and as
 * microseconds. False for any other text. */
static inline bool scan_short(const char *text, uint64_t *digits, int *places)
{
    *digits = 0;
    const char *point = add_digits(text, digits), *fraction = point + (*point == '.');
    const char *end = add_digits(fraction, digits);
    *places = (int)(end - fraction);
    return !*end && point > text && point - text <= 9 && end - fraction <= 6;
}

static bool parse_any_number(const char *text, double *number)
{
    struct decimal decimal;
    const char *end = scan_decimal(text, &decimal);
    if (!end || *end)
        return false;
    double value = (double)decimal.digits;
    /* With both operands exact, one operation rounds correctly. */
    if (decimal.digits <= (uint64_t)1 << 53 && abs(decimal.exponent) <= 22)
        value = decimal.exponent < 0 ? value / powers[-decimal.exponent]
                                     : value * powers[decimal.exponent];
    else
        value = fabs(library_number(text));
    if (!isfinite(value))
        return false;
    *number = decimal.negative && value != 0 ? -value : value;
    return true;
}

bool parse_number(const char *text, double *number)
{
    uint64_t digits;
    int places;
    if (!scan_short(text, &digits, &places))
        return parse_any_number(text, number);
    *number = places ? (double)(int64_t)digits / powers[places] : (double)(int64_t)digits;
    return true;
}

bool parse_integer(const char *text, int64_t *integer)
{
    struct decimal decimal;
    const char *end = scan_decimal(text, &decimal);
    int64_t whole;
    bool exact;
    if (!end || *end || !to_whole(decimal, 0, &whole, &exact) || !exact)
        return false;
    *integer = decimal.negative ? -whole : whole;
    return true;
}

static bool add_amount(struct decimal amount, usec unit, usec *total)
{
    double value = (double)amount.digits * pow(10, amount.digits ? amount.exponent : 0);
    usec part = usec_round(value * (double)unit);
    *total += part;
    return part < TIME_NEVER && *total < TIME_NEVER;
}

/* 0 for an unknown word. */
static usec unit_named(const char *word, size_t length)
{
    static const struct {
        const char *spellings[6];
        usec unit;
    } units[] = {
        {{"ms"}, SECOND / 1000},
        {{"s", "sec", "secs", "second", "seconds"}, SECOND},
        {{"m", "min", "mins", "minute", "minutes"}, 60 * SECOND},
        {{"h", "hr", "hrs", "hour", "hours"}, HOUR},
        {{"d", "day", "days"}, DAY},
        {{"w", "week", "weeks"}, 7 * DAY},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        for (const char *const *spelling = units[i].spellings; *spelling; spelling++)
            if (strlen(*spelling) == length && !strncasecmp(*spelling, word, length))
                return units[i].unit;
    return 0;
}

/* -1 unless there are one to nine digits. */
static int64_t scan_count(const char **text)
{
    int64_t count = 0;
    int digits = 0;
    for (; is_digit(**text) && digits < 10; ++*text, digits++)
        count = count * 10 + (**text - '0');
    return digits >= 1 && digits <= 9 ? count : -1;
}

/* MM:SS, HH:MM:SS, D-HH:MM or D-HH:MM:SS, as Slurm reads them. Adds to *total. */
static bool add_clock(const char *text, usec *total)
{
    int64_t days = 0, parts[3] = {scan_count(&text)};
    bool has_days = *text == '-';
    if (has_days) {
        text++;
        days = parts[0];
        parts[0] = scan_count(&text);
    }
    int count = 1;
    for (; count < 3 && *text == ':'; count++) {
        text++;
        parts[count] = scan_count(&text);
        if (parts[count] < 0 || parts[count] > 59)
            return false;
    }
    if (count < 2 || days < 0 || parts[0] < 0 || (has_days && parts[0] > 23))
        return false;
    double seconds = count == 2 && !has_days
                         ? parts[0] * 60 + parts[1]
                         : ((days * 24 + parts[0]) * 60 + parts[1]) * 60 + parts[2];
    struct decimal fraction = {0};
    if (*text == '.' && is_digit(text[1]) && (count == 3 || !has_days))
        text = scan_digits(text + 1, &fraction, true);
    *total += from_seconds(seconds);
    return !*text && add_amount(fraction, SECOND, total);
}

/* Amounts with ever smaller units, perhaps ending in a clock: `1h30m`, `2 days, 03:00:00`. */
static bool parse_units(const char *text, usec *total)
{
    *total = 0;
    for (usec previous = TIME_NEVER; is_digit(*text) || *text == '.';) {
        struct decimal amount;
        const char *word = scan_decimal(text, &amount);
        if (!word)
            return false;
        if (*word == ':' || *word == '-')
            return previous >= DAY && add_clock(text, total);
        word += *word == ' ';
        size_t length = 0;
        while ((word[length] | 0x20) >= 'a' && (word[length] | 0x20) <= 'z')
            length++;
        usec unit = unit_named(word, length);
        if (!unit || unit >= previous || !add_amount(amount, unit, total))
            return false;
        text = word + length;
        if (!*text)
            return true;
        text += strspn(text, ", ");
        previous = unit;
    }
    return false;
}

static bool parse_any_seconds(const char *text, usec *time)
{
    struct decimal decimal;
    const char *end = scan_decimal(text, &decimal);
    usec magnitude;
    bool exact;
    if (!end || *end || !to_whole(decimal, 6, &magnitude, &exact) || magnitude >= TIME_NEVER)
        return false;
    *time = decimal.negative ? -magnitude : magnitude;
    return true;
}

bool parse_plain_seconds(const char *text, usec *time)
{
    uint64_t digits;
    int places;
    if (!scan_short(text, &digits, &places))
        return parse_any_seconds(text, time);
    *time = (usec)(digits * scales[6 - places]);
    return true;
}

bool parse_seconds(const char *text, usec *time)
{
    if (parse_plain_seconds(text, time))
        return true;
    bool negative = *text == '-';
    usec magnitude;
    if (!parse_units(text + negative, &magnitude) || magnitude >= TIME_NEVER)
        return false;
    *time = negative ? -magnitude : magnitude;
    return true;
}

bool parse_duration(const char *text, usec *duration)
{
    usec time;
    if (!parse_seconds(text, &time) || time < 0 || time > MAX_SPAN)
        return false;
    *duration = time;
    return true;
}
