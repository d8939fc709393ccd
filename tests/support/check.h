/* Unit tests. A file in tests/unit defines functions with TEST and needs no main; its program
 * prints one "ok" or "not ok" line for each. Arguments name the tests to run. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include "base/diag.h"

#include <math.h>
#include <stdnoreturn.h>
#include <string.h>

struct test {
    const char *name;
    void (*run)(void);
    struct test *next;
};

void check_register(struct test *test);
/* Ends the running test as failed. */
noreturn void check_failed(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
/* Runs a part of the test. If the part fails, the test fails too, but goes on. */
void check_part(void (*run)(const void *argument), const void *argument);
/* Text to show if the test fails, such as the seed of the current case. */
void check_context(const char *format, ...) PRINTF_LIKE(1, 2);

void check_equal(const char *file, int line, const char *what, long long got, long long expected);
void check_near(const char *file, int line, const char *what, double got, double expected,
                double tolerance);
void check_text(const char *file, int line, const char *what, const char *got,
                const char *expected);

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct test test = {#name, name, NULL};                                             \
        check_register(&test);                                                                     \
    }                                                                                              \
    static void name(void)

#define FAIL(...) check_failed(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
/* For a call that reports to `diag`. */
#define CHECK_OK(call, diag) ((call) ? (void)0 : FAIL("%s: %s", #call, (diag)->error))
#define CHECK_EQUAL(got, expected)                                                                 \
    check_equal(__FILE__, __LINE__, #got, (long long)(got), (long long)(expected))
#define CHECK_NEAR(got, expected, tolerance)                                                       \
    check_near(__FILE__, __LINE__, #got, got, expected, tolerance)
#define CHECK_TEXT(got, expected) check_text(__FILE__, __LINE__, #got, got, expected)

#endif
