/* Helios's cluster_gpu_number.csv: the GPUs of each virtual cluster on each day. Alone it gives the
 * day with the most GPUs. With --outages it gives every day: a virtual cluster has a node for each
 * step between its sizes, which is down on the days when the cluster was smaller. */
#include "trace/import/format.h"

enum { DATE, TOTAL };
static const char *const columns[] = {"date", "total", NULL};

enum { MAX_DAYS = 10000, MAX_CELLS = 1000000, MAX_SIZES = 256 };

struct day {
    usec date;
    double total;
    double *gpus; /* by column */
};

struct capacities {
    const char **names; /* by column; NULL for the date and the total */
    int column_count;
    struct day *days;
    size_t day_count, day_capacity;
};

static bool read_names(struct import *import, struct table *table, const int *at,
                       struct capacities *all)
{
    all->column_count = table_column_count(table);
    all->names = arena_array(&import->arena, const char *, (size_t)all->column_count);
    for (int i = 0; all->names && i < all->column_count; i++) {
        const char *name = table_column_as_typed(table, i);
        if (i != at[DATE] && i != at[TOTAL])
            all->names[i] = arena_text(&import->arena, name, strlen(name));
    }
    return !import->arena.failed || fail_memory(import->diag);
}

static bool read_day(struct import *import, struct table *table, const int *at, void *context)
{
    struct capacities *all = context;
    if (!all->names && !read_names(import, table, at, all))
        return false;
    if (all->day_count == MAX_DAYS || all->day_count * (size_t)all->column_count > MAX_CELLS)
        return import_fail(import, "more than the limit of 10,000 days or 1,000,000 cells");
    struct day day = {.gpus = arena_array(&import->arena, double, (size_t)all->column_count)};
    if (!day.gpus || !array_reserve(all->days, all->day_capacity, all->day_count + 1))
        return fail_memory(import->diag);
    if (!import_not_serial(import, "date", table_text(table, at[DATE])) ||
        !table_time(table, at[DATE], NON_NEGATIVE | REQUIRED, &day.date))
        return false;
    for (int i = 0; i < all->column_count; i++) {
        if (all->names[i] && !table_number(table, i, NON_NEGATIVE, &day.gpus[i]))
            return false;
        day.total += day.gpus[i];
    }
    all->days[all->day_count++] = day;
    import->account->kept++;
    return true;
}

static bool add_node(struct import *import, const char *name, const char *partition, double gpus)
{
    struct imported_node node = {name, partition, .cpus = NAN, .memory_gb = NAN};
    return gpu_counts_add(import, &node.gpus, "", 0, gpus) && import_node(import, &node);
}

static bool import_peak_day(struct import *import, const struct capacities *all)
{
    const struct day *peak = all->days;
    bool changes = false;
    for (const struct day *day = all->days; day < all->days + all->day_count; day++) {
        peak = day->total > peak->total ? day : peak;
        for (int i = 0; i < all->column_count; i++)
            changes |= day->gpus[i] != all->days->gpus[i];
    }
    if (changes)
        diag_warn(import->diag,
                  "sizes change from day to day; this is the day with the most GPUs, on which some "
                  "jobs may not fit. --outages FILE gives every day");
    for (int i = 0; i < all->column_count; i++)
        if (peak->gpus[i] > 0 && !add_node(import, all->names[i], all->names[i], peak->gpus[i]))
            return false;
    return true;
}

/* A day's sizes hold until the next listed day, and those of the last day for one day. */
static void write_outages(const struct capacities *all, int column, double size, const char *node,
                          struct writer *writer)
{
    for (size_t first = 0, next; first < all->day_count; first = next + 1) {
        for (next = first; next < all->day_count && all->days[next].gpus[column] < size;)
            next++;
        usec end = next < all->day_count ? all->days[next].date : all->days[next - 1].date + DAY;
        if (next == first || end == all->days[first].date)
            continue;
        write_text(writer, node);
        write_time(writer, all->days[first].date);
        write_time(writer, end);
        write_end_row(writer);
    }
}

static bool import_steps(struct import *import, const struct capacities *all, int column)
{
    double below = 0;
    for (int step = 1;; step++) {
        double size = INFINITY;
        for (const struct day *day = all->days; day < all->days + all->day_count; day++)
            size = day->gpus[column] > below ? fmin(size, day->gpus[column]) : size;
        if (isinf(size))
            return true;
        char name[300];
        snprintf(name, sizeof name, "%.256s-%d", all->names[column], step);
        if (step > MAX_SIZES)
            return import_fail(import, "more than the limit of %d sizes of a virtual cluster",
                               MAX_SIZES);
        if (!add_node(import, name, all->names[column], size - below))
            return false;
        write_outages(all, column, size, name, import->options->outages);
        below = size;
    }
}

static int by_date(const void *left, const void *right)
{
    const struct day *a = left, *b = right;
    return (a->date > b->date) - (a->date < b->date);
}

static bool import_every_day(struct import *import, struct capacities *all)
{
    static const char header[] = "node,start_time,end_time\n";
    write_raw(import->options->outages, header, sizeof header - 1);
    qsort(all->days, all->day_count, sizeof *all->days, by_date);
    for (int i = 0; i < all->column_count; i++)
        if (!import_steps(import, all, i))
            return false;
    return true;
}

static bool read_capacities(struct import *import)
{
    static const struct table_schema schema = {"helios-cluster", columns, .max_rows = 0};
    struct capacities all = {0};
    bool read = import_table(import, &schema, read_day, &all);
    if (read && all.day_count)
        read = import->options->outages ? import_every_day(import, &all)
                                        : import_peak_day(import, &all);
    free(all.days);
    return read && (import->nodes.names.count ||
                    stream_fail(import->stream, 0, "no virtual cluster has a GPU"));
}

const struct format helios_cluster_format = {"helios-cluster",
                                             "cluster",
                                             "Helios's cluster_gpu_number.csv",
                                             columns,
                                             .read = read_capacities,
                                             .gives_outages = true};
