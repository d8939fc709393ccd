#include "model/limits.h"

#include "model/fields.h"
#include "model/jobs.h"

#include <string.h>

enum { MAX_ROWS = 1000000 };

static const char *const columns[] = {"user",
                                      "entity",
                                      "class",
                                      "partition",
                                      "gpus",
                                      "cpus",
                                      "memory_gb",
                                      "running_jobs",
                                      "nodes",
                                      "wall_time",
                                      "gpu_type",
                                      "exempt_classes",
                                      "exempt_partitions",
                                      NULL};
enum {
    FIRST_AMOUNT = SCOPE_COUNT,
    WALL_TIME = FIRST_AMOUNT + LIMITED_COUNT,
    GPU_TYPE,
    EXEMPT_CLASSES,
    EXEMPT_PARTITIONS
};

int64_t limit_of_gpus(double gpus)
{
    return gpus < 1e12 ? llrint(gpus * WHOLE_GPU) : UNLIMITED;
}

/* A row for a name that no job has would limit nothing. */
static void check_scope(struct table *table, int column)
{
    const char *name = table_text(table, column);
    if (strpbrk(name, "|,;"))
        table_warn(table, column, "\"%s\" is read as one name; give each name a row",
                   escaped(name).text);
    else if (*name && table_is_missing(table, column))
        table_warn(table, column,
                   "\"%s\" is read as a name; leave the cell empty to count all jobs",
                   escaped(name).text);
}

static bool read_scopes(struct limits *limits, struct table *table, struct limit *limit)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        int column = table_column(table, columns[scope]);
        check_scope(table, column);
        limit->scope[scope] = SCOPE_EACH;
        if (strcmp(table_text(table, column), "*") != 0 &&
            !field_name(table, column, &limits->names, &limit->scope[scope]))
            return false;
    }
    int classes = table_column(table, columns[EXEMPT_CLASSES]),
        partitions = table_column(table, columns[EXEMPT_PARTITIONS]);
    field_check_list(table, classes);
    field_check_list(table, partitions);
    return field_name(table, classes, &limits->names, &limit->exempt_classes) &&
           field_name(table, partitions, &limits->names, &limit->exempt_partitions);
}

static bool read_amounts(struct table *table, struct limit *limit)
{
    static const double units[] = {WHOLE_GPU, MILLI_PER_CPU, MB_PER_GB, 1, 1};
    for (int i = 0; i < LIMITED_COUNT; i++) {
        int column = table_column(table, columns[FIRST_AMOUNT + i]);
        double amount = INFINITY;
        if (!table_number(table, column, NON_NEGATIVE, &amount))
            return false;
        if (i >= LIMITED_JOBS && amount != floor(amount))
            return table_fail(table, column, "expected a whole number, got \"%s\"",
                              escaped(table_text(table, column)).text);
        if (i == LIMITED_NODES && limit->typed && isfinite(amount))
            return table_fail(table, column, "a limit on nodes cannot have a gpu_type");
        limit->most[i] = amount < 1e12 ? llrint(amount * units[i]) : UNLIMITED;
    }
    limit->wall_time = TIME_NEVER;
    return table_duration(table, table_column(table, columns[WALL_TIME]), POSITIVE,
                          &limit->wall_time);
}

/* A row for a type that this cluster lacks limits nothing, so that one table serves many clusters.
 */
static void read_types(struct table *table, const struct cluster *cluster, struct limit *limit)
{
    int column = table_column(table, columns[GPU_TYPE]);
    const char *name = table_text(table, column);
    limit->typed = *name;
    limit->types = limit->typed ? cluster_types(cluster, name) : 0;
    if (limit->typed && !limit->types)
        table_warn(table, column, "the cluster has no \"%s\", so the row limits nothing",
                   escaped(name).text);
}

static bool check_header(struct table *table)
{
    for (int i = FIRST_AMOUNT; i <= WALL_TIME; i++)
        if (table_column(table, columns[i]) != NO_COLUMN)
            return true;
    return table_fail(table, NO_COLUMN,
                      "missing column \"gpus\", \"cpus\", \"memory_gb\", \"running_jobs\", "
                      "\"nodes\" or \"wall_time\"");
}

/* A misspelt column would silently lift a limit, or widen it to all jobs. */
static void warn_of_unknown_columns(struct table *table, struct diag *diag)
{
    for (int column = 0; column < table_column_count(table); column++) {
        bool known = !*table_column_name(table, column);
        for (const char *const *name = columns; *name; name++)
            known |= table_column(table, *name) == column;
        if (!known)
            diag_warn(diag, "%s: a limits table has no column \"%s\"; it is ignored",
                      table_name(table), escaped(table_column_name(table, column)).text);
    }
}

bool limits_read(struct limits *limits, struct table_source source, const struct cluster *cluster,
                 struct diag *diag)
{
    static const char *const required[] = {NULL};
    static const struct table_schema schema = {"limits", required, MAX_ROWS, .optional = columns};
    *limits = (struct limits){0};
    struct table *table = table_open(source, &schema, diag);
    bool ok = table && check_header(table);
    if (ok)
        warn_of_unknown_columns(table, diag);
    while (ok && table_next(table)) {
        struct limit limit = {.line = (uint32_t)table_line(table)};
        read_types(table, cluster, &limit);
        ok =
            read_scopes(limits, table, &limit) && read_amounts(table, &limit) &&
            (array_reserve(limits->rows, limits->capacity, limits->count + 1) || fail_memory(diag));
        if (ok)
            limits->rows[limits->count++] = limit;
    }
    ok = ok && !table_failed(table);
    table_close(table);
    return ok;
}

void limits_free(struct limits *limits)
{
    mem_free(limits->rows);
    intern_table_free(&limits->names);
    *limits = (struct limits){0};
}
