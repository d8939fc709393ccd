#include "base/hostlist.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HOST_BYTES = 256, MAX_DIGITS = 9 };

struct expansion {
    bool (*visit)(void *context, const char *name);
    void *context;
    const char *end; /* of the current host in the list */
    char name[MAX_HOST_BYTES + MAX_DIGITS + 2];
};

/* The number of its digits; 0 if there is no number. */
static int scan_number(const char **text, long *number)
{
    size_t digits = strspn(*text, "0123456789");
    *number = strtol(*text, NULL, 10);
    *text += digits;
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Visits every name that starts with the `used` bytes so far and goes on as `pattern`. */
static enum hostlist_result expand(struct expansion *expansion, const char *pattern, size_t used)
{
    for (; pattern < expansion->end && *pattern != '[' && used < MAX_HOST_BYTES; pattern++)
        expansion->name[used++] = *pattern;
    expansion->name[used] = '\0';
    if (pattern == expansion->end)
        return expansion->visit(expansion->context, expansion->name) ? HOSTLIST_OK
                                                                     : HOSTLIST_STOPPED;
    const char *close = memchr(pattern, ']', (size_t)(expansion->end - pattern));
    if (!close || used >= MAX_HOST_BYTES)
        return HOSTLIST_MALFORMED;
    while (pattern++ < close) {
        long first, last;
        int width = scan_number(&pattern, &first), last_width = width;
        last = first;
        if (*pattern == '-') {
            pattern++;
            last_width = scan_number(&pattern, &last);
        }
        if (!width || !last_width || last < first || (*pattern != ',' && pattern != close))
            return HOSTLIST_MALFORMED;
        for (long number = first; number <= last; number++) {
            int digits = snprintf(expansion->name + used, MAX_DIGITS + 1, "%0*ld", width, number);
            enum hostlist_result result = expand(expansion, close + 1, used + (size_t)digits);
            if (result != HOSTLIST_OK)
                return result;
        }
    }
    return HOSTLIST_OK;
}

enum hostlist_result hostlist_expand(const char *list,
                                     bool (*visit)(void *context, const char *name), void *context)
{
    struct expansion expansion = {visit, context, .end = list};
    enum hostlist_result result;
    do {
        const char *host = expansion.end + (*expansion.end == ',');
        bool in_brackets = false;
        for (expansion.end = host; *expansion.end && (in_brackets || *expansion.end != ',');
             expansion.end++)
            in_brackets = *expansion.end == '[' || (in_brackets && *expansion.end != ']');
        result = expand(&expansion, host, 0);
    } while (result == HOSTLIST_OK && *expansion.end);
    return result;
}
