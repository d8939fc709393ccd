/* Slurm's host lists. Ranges keep their zero padding, and several in one name multiply. */
#include "trace/import/slurm.h"

enum { MAX_HOST_BYTES = 256, MAX_DIGITS = 9 };

struct expansion {
    struct import *import;
    struct imported_node *node;
    const char *list, *end; /* the whole list, and the end of the current host */
    char name[MAX_HOST_BYTES + MAX_DIGITS + 2];
};

static bool refuse(const struct expansion *expansion)
{
    return import_fail(expansion->import, "expected hosts such as gpu[01-04,07], got \"%s\"",
                       escaped(expansion->list).text);
}

/* The number of its digits; 0 if there is no number. */
static int scan_number(const char **text, long *number)
{
    size_t digits = strspn(*text, "0123456789");
    *number = strtol(*text, NULL, 10);
    *text += digits;
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Imports every name that starts with the `used` bytes so far and goes on as `pattern`. */
static bool expand(struct expansion *expansion, const char *pattern, size_t used)
{
    for (; pattern < expansion->end && *pattern != '[' && used < MAX_HOST_BYTES; pattern++)
        expansion->name[used++] = *pattern;
    expansion->name[used] = '\0';
    if (pattern == expansion->end)
        return import_node(expansion->import, expansion->node);
    const char *close = memchr(pattern, ']', (size_t)(expansion->end - pattern));
    if (!close || used >= MAX_HOST_BYTES)
        return refuse(expansion);
    while (pattern++ < close) {
        long first, last;
        int width = scan_number(&pattern, &first), last_width = width;
        last = first;
        if (*pattern == '-') {
            pattern++;
            last_width = scan_number(&pattern, &last);
        }
        if (!width || !last_width || last < first || (*pattern != ',' && pattern != close))
            return refuse(expansion);
        for (long number = first; number <= last; number++) {
            int digits = snprintf(expansion->name + used, MAX_DIGITS + 1, "%0*ld", width, number);
            if (!expand(expansion, close + 1, used + (size_t)digits))
                return false;
        }
    }
    return true;
}

static bool is_out_of_service(const char *state)
{
    return state &&
           (strcasestr(state, "dr") || strcasestr(state, "fail") || !strncasecmp(state, "down", 4));
}

bool import_hosts(struct import *import, const char *list, struct imported_node *node)
{
    struct expansion expansion = {import, node, list, .end = list};
    struct imported_node named = *node;
    named.name = expansion.name;
    expansion.node = &named;
    do {
        const char *host = expansion.end + (*expansion.end == ',');
        bool in_brackets = false;
        for (expansion.end = host; *expansion.end && (in_brackets || *expansion.end != ',');
             expansion.end++)
            in_brackets = *expansion.end == '[' || (in_brackets && *expansion.end != ']');
        if (!expand(&expansion, host, 0))
            return false;
    } while (*expansion.end);
    if (node->gpus.count && is_out_of_service(node->state))
        import_note(import, "list GPUs that are down or drained now; they are included");
    import->account->kept++;
    return true;
}
