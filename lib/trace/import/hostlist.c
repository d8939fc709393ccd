/* Slurm's host lists. Ranges keep their zero padding, and several in one name multiply. */
#include "trace/import/slurm.h"

enum { MAX_HOST_BYTES = 256, MAX_DIGITS = 9 };

struct expansion {
    struct import *import;
    host_visitor *visit;
    void *context;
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

/* Visits every name that starts with the `used` bytes so far and goes on as `pattern`. */
static bool expand(struct expansion *expansion, const char *pattern, size_t used)
{
    for (; pattern < expansion->end && *pattern != '[' && used < MAX_HOST_BYTES; pattern++)
        expansion->name[used++] = *pattern;
    expansion->name[used] = '\0';
    if (pattern == expansion->end)
        return expansion->visit(expansion->import, expansion->name, expansion->context);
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

bool hostlist_visit(struct import *import, const char *list, host_visitor *visit, void *context)
{
    struct expansion expansion = {import, visit, context, list, .end = list};
    do {
        const char *host = expansion.end + (*expansion.end == ',');
        bool in_brackets = false;
        for (expansion.end = host; *expansion.end && (in_brackets || *expansion.end != ',');
             expansion.end++)
            in_brackets = *expansion.end == '[' || (in_brackets && *expansion.end != ']');
        if (!expand(&expansion, host, 0))
            return false;
    } while (*expansion.end);
    return true;
}

static bool is_out_of_service(const char *state)
{
    return state &&
           (strcasestr(state, "dr") || strcasestr(state, "fail") || !strncasecmp(state, "down", 4));
}

static bool import_host(struct import *import, const char *name, void *context)
{
    struct imported_node *node = context;
    node->name = name;
    return import_node(import, node);
}

bool import_hosts(struct import *import, const char *list, struct imported_node *node)
{
    struct imported_node named = *node;
    if (!import_wants_cluster(import, node->cluster))
        return import_skip(import, OTHER_CLUSTER);
    if (!hostlist_visit(import, list, import_host, &named))
        return false;
    if (node->gpus.count && is_out_of_service(node->state))
        import_note(import, "list GPUs that are down or drained now; they are included");
    import_note_slices(import, &node->gpus);
    import->account->kept++;
    return true;
}
