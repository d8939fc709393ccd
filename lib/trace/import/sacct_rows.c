/* sacct quotes nothing, so its output is not CSV: a job's name may hold the delimiter or a quote.
 * Only a log that has been through a spreadsheet is read as a table. */
#include "trace/import/sacct_rows.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define XDMOD_COLUMNS                                                                              \
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,"   \
    "Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,"     \
    "JobName"

const char *const sacct_field_names[] = {
    "JobID",       "JobIDRaw",  "User",      "Account",      "Partition",  "QOS",
    "State",       "Submit",    "Eligible",  "Start",        "End",        "Elapsed",
    "ElapsedRaw",  "Suspended", "Timelimit", "TimelimitRaw", "AllocTRES",  "ReqTRES",
    "AllocGRES",   "ReqGRES",   "NNodes",    "Priority",     "Cluster",    "NodeList",
    "Reservation", "Exclusive", "JobName",   "Constraints",  "SubmitLine", NULL};

enum { MAX_DELIMITER = 8, MAX_PIECES = 2 * MAX_COLUMNS };

struct layout {
    char delimiter[MAX_DELIMITER + 1]; /* empty for fixed width */
    const char *header, *dashes;       /* NULL where there is no such line */
    size_t count;
    struct sacct_column {
        enum sacct_field field; /* SACCT_FIELDS for one that is not read */
        bool free_text, multiline;
        size_t width;
    } columns[MAX_COLUMNS];
    bool has_multiline, may_end_in_delimiter;
    char *pieces[MAX_PIECES];
    char *row; /* a copy of the current row */
    size_t row_capacity;
    sacct_row_reader *read_row;
    void *context;
};

static bool is_word(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && !strncasecmp(word, name, length);
}

/* Words alone, among them a job id and something else that sacct prints. */
static bool is_header(const char *line)
{
    bool has_id = false, has_other = false;
    if (strchr(line, '='))
        return false;
    for (size_t length; *(line += strcspn(line, LETTERS DIGITS)); line += length) {
        length = strspn(line, LETTERS DIGITS "_");
        has_id |= is_word(line, length, "JobID") || is_word(line, length, "JobIDRaw");
        for (int field = USER; field < SACCT_FIELDS; field++)
            has_other |= is_word(line, length, sacct_field_names[field]);
    }
    return has_id && has_other;
}

static bool is_state(const char *text)
{
    return strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") >= 6;
}

static bool has_state(const char *line)
{
    while ((line = strchr(line, '|')))
        if (is_state(++line))
            return true;
    return false;
}

/* The columns of the dumps that are common without a header, known by their number. */
static const char *guess_columns(const struct sample *sample)
{
    static const char *const known[] = {XDMOD_COLUMNS, SACCT_COLUMNS,
                                        SACCT_COLUMNS SACCT_MORE_COLUMNS, SACCT_ALL_COLUMNS};
    /* A name that holds the delimiter makes a row longer, so the first row of a known width counts.
     * Slurm's states are words in capitals. */
    for (size_t row = 0; row < sample->line_count && strspn(sample->lines[row], DIGITS); row++)
        for (size_t i = 0; i < COUNT_OF(known); i++)
            if (count_fields(sample->lines[row], "|") == count_fields(known[i], ",") &&
                has_state(sample->lines[row]))
                return known[i];
    return NULL;
}

bool sacct_detect(const struct sample *sample)
{
    return sample_find_line(sample, is_header) || guess_columns(sample);
}

static void name_column(struct layout *layout, struct sacct_column *column, const char *name)
{
    static const char *const free_texts[] = {"JobName", "WorkDir", "Constraints", "Extra",
                                             "StdOut",  "StdErr",  "StdIn"};
    size_t length = strcspn(name, "%");
    column->field = JOB_ID;
    while (column->field < SACCT_FIELDS && !is_word(name, length, sacct_field_names[column->field]))
        column->field++;
    if (is_word(name, length, "AllocNodes"))
        column->field = NODES;
    /* A name that is too wide for its column is cut without a mark. */
    for (int field = 0; column->field == SACCT_FIELDS && field < SACCT_FIELDS; field++)
        if (length && length == column->width &&
            !strncasecmp(name, sacct_field_names[field], length))
            column->field = (enum sacct_field)field;
    column->multiline = is_word(name, length, "SubmitLine") || strcasestr(name, "Comment");
    bool is_list = column->field == ALLOC_GRES || column->field == REQ_GRES ||
                   is_word(name, length, "NodeList");
    column->free_text = column->multiline || (is_list && *layout->delimiter == ',');
    for (size_t i = 0; i < COUNT_OF(free_texts); i++)
        column->free_text |= is_word(name, length, free_texts[i]);
    layout->has_multiline |= column->multiline;
}

/* Numbers are never cut: one that is too wide pushes the rest of its row to the right. */
static void cut_fixed(struct layout *layout, char *line)
{
    for (size_t i = 0; i < layout->count; i++) {
        char *stop = line + strnlen(line, layout->columns[i].width);
        stop += strcspn(stop, " ");
        char *next = stop + (*stop != '\0');
        *stop = '\0';
        layout->pieces[i] = line;
        line = next;
    }
}

static bool name_columns(struct import *import, struct layout *layout, const char *names,
                         const char *separator)
{
    char *copy = arena_text(&import->arena, names, strlen(names));
    if (!copy)
        return fail_memory(import->diag);
    layout->count = layout->dashes ? count_fields(layout->dashes, NULL)
                                   : split_line(copy, separator, layout->pieces, MAX_COLUMNS);
    if (layout->count > MAX_COLUMNS)
        return import_fail(import, "more than the limit of 4,096 columns");
    const char *dashes = layout->dashes;
    for (size_t i = 0; dashes && i < layout->count; i++) {
        dashes += strspn(dashes, " ");
        dashes += layout->columns[i].width = strspn(dashes, "-");
    }
    if (dashes)
        cut_fixed(layout, copy);
    layout->may_end_in_delimiter = !layout->header;
    for (; layout->count > 1 && !*trim_spaces(layout->pieces[layout->count - 1]); layout->count--)
        layout->may_end_in_delimiter = true;
    for (size_t i = 0; i < layout->count; i++)
        name_column(layout, &layout->columns[i], trim_spaces(layout->pieces[i]));
    return true;
}

/* The marks after the first word of the line. */
static void find_delimiter(struct layout *layout, const char *line)
{
    line += strspn(line, " ");
    line += strspn(line, LETTERS DIGITS "_.+ ");
    size_t length = strcspn(line, LETTERS DIGITS " ");
    if (*line == '|' && !layout->header)
        length = 1;
    snprintf(layout->delimiter, sizeof layout->delimiter, "%.*s", (int)length, line);
}

static bool read_header(struct import *import, struct layout *layout)
{
    const struct sample *sample = &import->sample;
    const char *line;
    while ((line = import_line(import)) && !is_header(line))
        continue;
    if (!line || !(layout->header = arena_text(&import->arena, line, strlen(line))))
        return import_fail(import, "no header of sacct");
    find_delimiter(layout, layout->header);
    for (size_t i = 0; !*layout->delimiter && i < sample->line_count && !layout->dashes; i++)
        if (*sample->lines[i] == '-' && !sample->lines[i][strspn(sample->lines[i], "- ")])
            layout->dashes = sample->lines[i];
    if (!*layout->delimiter && !layout->dashes)
        return import_fail(import, "no delimiter and no line of dashes; export with: %s",
                           SACCT_LINE);
    return name_columns(import, layout, layout->header, layout->delimiter);
}

static bool find_layout(struct import *import, struct layout *layout)
{
    if (sample_find_line(&import->sample, is_header))
        return read_header(import, layout);
    const char *columns = import->options->columns;
    if (!columns && !(columns = guess_columns(&import->sample)))
        return stream_fail(import->stream, 1,
                           "no header; name the columns with --columns, or export with: %s",
                           SACCT_LINE);
    if (!import->options->columns)
        diag_warn(import->diag, "no header, so the columns are taken to be %s", columns);
    find_delimiter(layout, import->sample.lines[0]);
    if (!*layout->delimiter || *layout->delimiter == '[') /* the latter starts an array's range */
        memcpy(layout->delimiter, "|", 2);
    return name_columns(import, layout, columns, ",");
}

/* The fields, supposing that the column `holder` takes all the surplus pieces. */
static void assign(const struct layout *layout, size_t holder, size_t surplus,
                   struct sacct_row *row)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].field != SACCT_FIELDS)
            row->fields[layout->columns[i].field] = layout->pieces[i + (i > holder ? surplus : 0)];
}

static bool is_plausible_time(const char *text)
{
    return !text || !*text || (strspn(text, DIGITS) && strlen(text) >= 9) ||
           !strcmp(text, "Unknown") || !strcmp(text, "None");
}

static bool are_plausible_run_times(const char *elapsed, const char *seconds)
{
    usec time = 0, same_time = 0;
    return (!elapsed || (strchr(elapsed, ':') && parse_duration(elapsed, &time))) &&
           (!seconds || parse_plain_seconds(seconds, &same_time)) &&
           (!elapsed || !seconds || time == same_time);
}

static bool is_plausible(const struct sacct_row *row)
{
    const char *const *fields = row->fields, *tres = fields[ALLOC_TRES];
    const char *id = fields[JOB_ID] ? fields[JOB_ID] : fields[JOB_ID_RAW];
    return (!id || (strspn(id, DIGITS) && !strchr(id, ':'))) &&
           (!fields[STATE] || is_state(fields[STATE])) && (!fields[SUBMIT] || *fields[SUBMIT]) &&
           is_plausible_time(fields[SUBMIT]) && is_plausible_time(fields[START]) &&
           is_plausible_time(fields[END]) &&
           are_plausible_run_times(fields[ELAPSED], fields[ELAPSED_RAW]) &&
           (!tres || !*tres || strchr(tres, '='));
}

/* The free-text column that holds the delimiter. Where there are several, only one reading of the
 * other fields may make sense. */
static bool find_holder(struct import *import, const struct layout *layout, size_t surplus,
                        size_t *holder)
{
    struct sacct_row chosen = {0};
    size_t candidates = 0, readings = 0;
    for (size_t i = 0; i < layout->count; i++) {
        struct sacct_row row = {0};
        if (!layout->columns[i].free_text)
            continue;
        assign(layout, i, surplus, &row);
        bool plausible = is_plausible(&row);
        if (!candidates++ || (plausible && !readings))
            *holder = i;
        if (plausible && memcmp(row.fields, chosen.fields, JOB_NAME * sizeof *row.fields) != 0) {
            chosen = row;
            readings++;
        }
    }
    if (!candidates)
        return import_fail(import, "long row: expected %zu fields, got %zu", layout->count,
                           layout->count + surplus);
    return candidates == 1 || readings == 1 ||
           import_fail(import,
                       "the row is ambiguous: several columns of free text could hold its extra "
                       "\"%s\"; export without them, or with --delimiter='^|^'",
                       layout->delimiter);
}

/* Copies the row, with the lines that a field of it runs on to. */
static bool copy_row(struct import *import, struct layout *layout, const char *line)
{
    size_t used = 0, length = strlen(line), fields = 1;
    for (;;) {
        if (used + length > MAX_LINE_BYTES ||
            !array_reserve(layout->row, layout->row_capacity, used + length + 2))
            return import_fail(import, "the row is longer than the limit of 16 MiB");
        memcpy(layout->row + used, line, length + 1);
        used += length;
        fields += count_fields(line, layout->delimiter) - 1;
        if (fields >= layout->count || !(line = stream_line(import->stream, &length)))
            return true;
        layout->row[used++] = '\n';
    }
}

/* The length of the key with its `=`, if the piece is an item of a TRES list; else 0. */
static size_t tres_key_length(const char *piece)
{
    static const char *const keys[] = {
        "billing=", "cpu=", "energy=", "mem=", "node=", "pages=", "vmem="};
    size_t length = strcspn(piece, "= ");
    bool known = memchr(piece, '/', length);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        known |= starts_with(piece, keys[i]);
    return known && piece[length] == '=' && strspn(piece + length + 1, DIGITS) ? length + 1 : 0;
}

/* Where the TRES list that starts at pieces[first] ends. A key that comes again starts the next. */
static size_t tres_list_end(char *const *pieces, size_t first, size_t count)
{
    for (size_t end = first; end < count; end++) {
        size_t length = tres_key_length(pieces[end]);
        if (!length)
            return end;
        for (size_t i = first; i < end; i++)
            if (!strncmp(pieces[i], pieces[end], length))
                return end - (i == first && end - 1 > i &&
                              starts_with(pieces[end - 1], "billing=") &&
                              starts_with(pieces[end - 2], "node="));
    }
    return count;
}

/* Where the delimiter is a comma, makes each TRES list one piece again. Returns the new count. */
static size_t rejoin_tres_lists(char **pieces, size_t count)
{
    enum { MOST_ITEMS = 64 };
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        size_t end = tres_list_end(pieces, i, count < i + MOST_ITEMS ? count : i + MOST_ITEMS);
        pieces[kept++] = pieces[i];
        while (++i < end)
            pieces[i][-1] = ',';
    }
    return kept;
}

static bool cut_delimited(struct import *import, struct layout *layout, char *line)
{
    size_t count = split_line(line, layout->delimiter, layout->pieces, MAX_PIECES), holder = 0;
    if (count > MAX_PIECES)
        return import_fail(import, "more than the limit of 4,096 columns");
    if (!strcmp(layout->delimiter, ","))
        count = rejoin_tres_lists(layout->pieces, count);
    if (count < layout->count)
        return import_fail(import, "short row: expected %zu fields, got %zu", layout->count, count);
    count -= count > layout->count && !*layout->pieces[count - 1] && layout->may_end_in_delimiter;
    size_t surplus = count - layout->count, width = strlen(layout->delimiter);
    if (surplus && !find_holder(import, layout, surplus, &holder))
        return false;
    for (size_t i = holder + 1; i <= holder + surplus; i++) /* undo those cuts */
        layout->pieces[i][-(ptrdiff_t)width] = *layout->delimiter;
    memmove(&layout->pieces[holder + 1], &layout->pieces[holder + 1 + surplus],
            (surplus ? layout->count - holder - 1 : 0) * sizeof *layout->pieces);
    return true;
}

static bool read_line(struct import *import, struct layout *layout, char *line)
{
    if (layout->dashes && !strcmp(line, layout->dashes))
        return true;
    if (layout->header && !strcmp(line, layout->header))
        return import_skip(import, "repeat the header");
    struct sacct_row row = {.fixed_width = layout->dashes};
    if (!layout->dashes && layout->has_multiline &&
        count_fields(line, layout->delimiter) < layout->count) {
        if (layout->columns[layout->count - 1].multiline && !strspn(line, DIGITS))
            return import_skip(import, "continue the text of the row above");
        if (!copy_row(import, layout, line))
            return false;
        line = layout->row;
    }
    if (layout->dashes)
        cut_fixed(layout, line);
    else if (!cut_delimited(import, layout, line))
        return false;
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].field != SACCT_FIELDS)
            row.fields[layout->columns[i].field] = trim_spaces(layout->pieces[i]);
    return layout->read_row(import, &row, layout->context);
}

static bool read_table_row(struct import *import, struct table *table, const int *at, void *context)
{
    const struct layout *layout = context;
    struct sacct_row row = {0};
    for (int field = 0; field < SACCT_FIELDS; field++)
        if (at[field + 1] != NO_COLUMN)
            row.fields[field] = table_text(table, at[field + 1]);
    return layout->read_row(import, &row, layout->context);
}

/* A spreadsheet or a script has quoted the header, or has written CSV. */
static bool is_table(const struct sample *sample, const char *const *required)
{
    const char *header = sample_find_line(sample, is_header);
    char separator = header ? table_header_separator(header, required) : 0;
    if (!separator || strchr(header, '"'))
        return separator;
    return separator != '|' && strstr(sample->text, (char[]){separator, '"', 0});
}

bool sacct_read_rows(struct import *import, sacct_row_reader *read_row, void *context)
{
    static const char *const required[] = {"JobID", NULL};
    static const struct table_schema schema = {"sacct", required, .optional = sacct_field_names};
    struct layout *layout = arena_array(&import->arena, struct layout, 1);
    if (!layout)
        return fail_memory(import->diag);
    layout->read_row = read_row;
    layout->context = context;
    if (is_table(&import->sample, required))
        return import_table(import, &schema, read_table_row, layout);
    bool read = find_layout(import, layout);
    for (char *line; read && (line = import_line(import));)
        read = read_line(import, layout, line);
    free(layout->row);
    return read;
}
