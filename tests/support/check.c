#include "check.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static struct test *tests, **last_test = &tests;
static jmp_buf *escape;
static bool failed;
static char context[512];

void check_register(struct test *test)
{
    *last_test = test;
    last_test = &test->next;
}

void check_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void check_failed(const char *file, int line, const char *format, ...)
{
    printf("# %s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(*context ? "\n# in: %s\n" : "%s\n", context);
    failed = true;
    longjmp(*escape, 1);
}

void check_equal(const char *file, int line, const char *what, long long got, long long expected)
{
    if (got != expected)
        check_failed(file, line, "%s is %lld, expected %lld", what, got, expected);
}

void check_near(const char *file, int line, const char *what, double got, double expected,
                double tolerance)
{
    if (!(fabs(got - expected) <= tolerance))
        check_failed(file, line, "%s is %.12g, expected %.12g within %g", what, got, expected,
                     tolerance);
}

void check_text(const char *file, int line, const char *what, const char *got, const char *expected)
{
    if (!got || strcmp(got, expected) != 0)
        check_failed(file, line, "%s is \"%s\", expected \"%s\"", what, got ? got : "(null)",
                     expected);
}

void check_part(void (*run)(const void *argument), const void *argument)
{
    jmp_buf here, *outer = escape;
    escape = &here;
    if (!setjmp(here))
        run(argument);
    escape = outer;
}

static void run_test(const void *test)
{
    ((const struct test *)test)->run();
}

static bool passes(const struct test *test)
{
    *context = '\0';
    failed = false;
    check_part(run_test, test);
    return !failed;
}

static struct sigaction earlier_action;

/* The fault then happens again, under the handler that was there before. */
static void report_crash(int signal)
{
    static const char intro[] = "# crashed in: ";
    struct iovec parts[] = {
        {(char *)intro, sizeof intro - 1}, {context, strlen(context)}, {(char *)"\n", 1}};
    ssize_t written = writev(STDOUT_FILENO, parts, 3);
    (void)written;
    sigaction(signal, &earlier_action, NULL);
}

int main(int argc, char **argv)
{
    int status = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, &earlier_action);
    for (const struct test *test = tests; test; test = test->next) {
        bool wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted |= !strcmp(argv[i], test->name);
        if (!wanted)
            continue;
        bool passed = passes(test);
        printf("%s %s\n", passed ? "ok" : "not ok", test->name);
        status |= !passed;
    }
    return status;
}
