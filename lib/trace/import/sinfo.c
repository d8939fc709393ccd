/* Slurm's node list, split by blanks or by a delimiter. A node has a row for each partition. */
#include "trace/import/slurm.h"

#include "model/fields.h"

/* The first five are in the order of SINFO_LINE. */
enum { HOSTS, PARTITION, GRES, CPUS, MEMORY, STATE, HOST_NAMES, CLUSTER, FIELDS };
static const char *const names[] = {"NODELIST", "PARTITION", "GRES",    "CPUS", "MEMORY",
                                    "STATE",    "HOSTNAMES", "CLUSTER", NULL};

enum { MAX_WORDS = 128, MOST_UNTYPED_GPUS = 256 };

struct layout {
    int at[FIELDS];
    size_t count;
    /* Where the header shows a column to be padded: the offsets between which a cell must lie. */
    struct extent {
        size_t start, end;
    } extents[FIELDS];
    bool is_padded;
    char cluster[256]; /* of the last line CLUSTER: NAME */
    bool ends_in_reason;
    const char *separator; /* NULL for blanks */
};

static bool is_header(const char *line)
{
    return (strcasestr(line, "NODELIST") || strcasestr(line, "HOSTNAMES")) && !strchr(line, '=') &&
           !strcasestr(line, "JOBID");
}

static bool detect(const struct sample *sample)
{
    const char *line = sample->lines[0];
    return sample_find_line(sample, is_header) ||
           (count_fields(line, NULL) == STATE &&
            (strstr(line, " gpu:") || strstr(line, " (null) ")));
}

/* A `+` follows the least of several values. */
static bool read_amount(struct import *import, const char *name, const char *text, double *amount)
{
    char number[64];
    size_t length = strlen(text);
    snprintf(number, sizeof number, "%.*s", (int)(length - (length && text[length - 1] == '+')),
             text);
    return import_number(import, name, number, amount);
}

/* Whether the list ends in a GPU's name or type. */
static bool lacks_count(const char *gres)
{
    const char *last = strrchr(gres, ',') ? strrchr(gres, ',') + 1 : gres,
               *colon = strrchr(last, ':');
    return (!strcmp(last, "gpu") || starts_with(last, "gpu:")) && !strchr(last, ')') &&
           (!colon || colon[1 + strspn(colon + 1, "0123456789")]);
}

/* `fields` are NULL where there is no such column. */
static bool read_fields(struct import *import, const char *const *fields)
{
    const char *hosts = fields[HOSTS] ? fields[HOSTS] : fields[HOST_NAMES];
    if (!hosts || (!fields[GRES] && !import->options->gpus_per_node))
        return stream_fail(import->stream, 1, "missing column \"%s\"; list the nodes with: %s",
                           names[hosts ? GRES : HOSTS], SINFO_LINE);
    if (!*hosts)
        return import_skip(import, "list no node");
    struct imported_node node = {
        .partitions = fields[PARTITION], .cpus = NAN, .memory_gb = NAN, .cluster = fields[CLUSTER]};
    char state[32];
    if (fields[STATE]) {
        snprintf(state, sizeof state, "%.*s", (int)strcspn(fields[STATE], "*~#!%$@^-"),
                 fields[STATE]);
        node.state = state;
    }
    if ((fields[GRES] && !parse_gres(import, "GRES", fields[GRES], &node.gpus)) ||
        (fields[CPUS] && !read_amount(import, "CPUS", fields[CPUS], &node.cpus)) ||
        (fields[MEMORY] && !read_amount(import, "MEMORY", fields[MEMORY], &node.memory_gb)))
        return false;
    node.memory_gb /= MB_PER_GB;
    if (fields[GRES] && lacks_count(fields[GRES]))
        import_note(import, "name a GPU without a count; it counts as one");
    return import_hosts(import, hosts, &node);
}

static bool read_table_row(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    const char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = at[i + 1] == NO_COLUMN ? NULL : table_text(table, at[i + 1]);
    return read_fields(import, fields);
}

static size_t split_words(char *line, const char *separator, char **words)
{
    size_t count = split_line(line, separator, words, MAX_WORDS);
    for (size_t i = 0; i < count && i < MAX_WORDS; i++)
        words[i] = trim_spaces(words[i]);
    return count;
}

/* A heading is followed by its column's padding, or in a column that is set right preceded by it.
 */
static struct extent find_extent(const char *line, size_t length, char *const *words, size_t count,
                                 size_t column)
{
    size_t start = (size_t)(words[column] - line), end = start + strlen(words[column]);
    size_t next = column + 1 < count ? (size_t)(words[column + 1] - line) - 1 : length;
    size_t previous =
        column ? (size_t)(words[column - 1] - line) + strlen(words[column - 1]) + 1 : 0;
    if (next > end)
        return (struct extent){start, next};
    return previous < start ? (struct extent){previous, end} : (struct extent){0};
}

/* Of two columns with one name, as %all has, the first counts. */
static void read_header(char *line, struct layout *layout)
{
    char *words[MAX_WORDS];
    size_t length = strlen(line);
    layout->separator = strchr(line, '|') ? "|" : NULL;
    layout->is_padded = !layout->separator && strstr(line, "  ");
    size_t count = split_words(line, layout->separator, words);
    layout->count = count < MAX_WORDS ? count : MAX_WORDS;
    for (int field = 0; field < FIELDS; field++) {
        layout->at[field] = NO_COLUMN;
        layout->extents[field] = (struct extent){0};
        for (size_t i = 0; i < layout->count && layout->at[field] == NO_COLUMN; i++)
            if (!strcasecmp(words[i], names[field]))
                layout->at[field] = (int)i;
        if (layout->at[field] != NO_COLUMN && layout->is_padded)
            layout->extents[field] =
                find_extent(line, length, words, layout->count, (size_t)layout->at[field]);
    }
    layout->ends_in_reason = !strcasecmp(words[layout->count - 1], "REASON");
}

/* sinfo cuts a cell to its column's width without a mark. -O leaves no blank after it. */
static bool fills_column(const struct layout *layout, const char *line, const char *const *fields,
                         int field)
{
    struct extent extent = layout->extents[field];
    if (!fields[field] || !extent.end || (size_t)(fields[field] - line) != extent.start)
        return false;
    size_t end = extent.start + strlen(fields[field]);
    return end == extent.end || end == extent.end + 1;
}

/* The blanks that show the last column's width may have been stripped. */
static bool looks_cut(const char *gres)
{
    return lacks_count(gres) || (starts_with(gres, "gpu:") && !strchr(gres + 4, ':') &&
                                 strtol(gres + 4, NULL, 10) > MOST_UNTYPED_GPUS);
}

static bool check_widths(struct import *import, const struct layout *layout, const char *line,
                         const char *const *fields)
{
    if (fields[GRES] && strcmp(fields[GRES], "(null)") != 0 &&
        (fills_column(layout, line, fields, GRES) ||
         (layout->is_padded && looks_cut(fields[GRES]))))
        return import_fail(
            import, "GRES \"%s\" fills its column, so it may be cut short; list the nodes with: %s",
            escaped(fields[GRES]).text, SINFO_LINE);
    if (fills_column(layout, line, fields, HOSTS) ||
        fills_column(layout, line, fields, HOST_NAMES) ||
        fills_column(layout, line, fields, PARTITION))
        import_note(import,
                    "fill the column of their nodes or partition, so names may be cut short");
    return true;
}

static bool read_words(struct import *import, char *line, const struct layout *layout)
{
    char *words[MAX_WORDS];
    const char *fields[FIELDS];
    size_t count = split_words(line, layout->separator, words);
    count -= count == layout->count + 1 && count <= MAX_WORDS && !*words[count - 1];
    if (count < layout->count || (count > layout->count && !layout->ends_in_reason))
        return import_fail(import,
                           "%s row: expected %zu fields, got %zu; sinfo -O cuts and joins them, so "
                           "list the nodes with: %s",
                           count < layout->count ? "short" : "long", layout->count, count,
                           SINFO_LINE);
    for (int i = 0; i < FIELDS; i++)
        fields[i] = layout->at[i] == NO_COLUMN ? NULL : words[layout->at[i]];
    if (!check_widths(import, layout, line, fields))
        return false;
    if (!fields[CLUSTER] || !strcmp(fields[CLUSTER], "N/A"))
        fields[CLUSTER] = layout->cluster;
    return read_fields(import, fields);
}

static bool read_sinfo(struct import *import)
{
    static const char *const required[] = {"GRES", NULL};
    static const struct table_schema schema = {"sinfo", required, .optional = names};
    const char *header = sample_find_line(&import->sample, is_header);
    if (header && strpbrk(header, ",;\""))
        return import_table(import, &schema, read_table_row, NULL);
    struct layout layout = {{HOSTS, PARTITION, GRES, CPUS, MEMORY, NO_COLUMN, NO_COLUMN, NO_COLUMN},
                            .count = STATE};
    bool in_title = header;
    for (char *line; (line = import_line(import));) {
        if (is_header(line)) {
            read_header(line, &layout);
            in_title = false;
        } else if (starts_with(line, "CLUSTER: ")) {
            snprintf(layout.cluster, sizeof layout.cluster, "%s", trim_spaces(line + 9));
        } else if (!in_title && !read_words(import, line, &layout)) {
            return false;
        }
    }
    return true;
}

const struct format sinfo_format = {"sinfo", "cluster", "Slurm's " SINFO_LINE, .detect = detect,
                                    .read = read_sinfo};
