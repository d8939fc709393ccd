/* Reads a table of advance reservations, and indexes them by node. */
#include "base/order.h"
#include "base/suggest.h"
#include "model/fields.h"
#include "model/reservations.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_WINDOWS = 10000000 }; /* summed over nodes */

struct reservation_reader {
    struct reservations *reservations;
    struct table *table;
    struct intern_table nodes;
    size_t window_count;
};

static bool add_id(struct reservation_reader *reader, uint32_t id)
{
    struct reservations *reservations = reader->reservations;
    if (id == NO_NAME ||
        !array_reserve(reservations->ids, reservations->id_capacity, reservations->id_count + 1))
        return table_fail(reader->table, NO_COLUMN, "out of memory");
    reservations->ids[reservations->id_count++] = id;
    return true;
}

/* Sorts the ids that were added from `first` on, and drops repeats. */
static struct id_range close_range(struct reservations *reservations, size_t first)
{
    size_t count = reservations->id_count - first, kept = 0;
    if (count)
        qsort(reservations->ids + first, count, sizeof *reservations->ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (!kept || reservations->ids[first + i] != reservations->ids[first + kept - 1])
            reservations->ids[first + kept++] = reservations->ids[first + i];
    reservations->id_count = first + kept;
    return (struct id_range){first, kept};
}

static bool fail_unknown_node(struct reservation_reader *reader, int column, const char *name,
                              size_t length)
{
    struct suggestion suggestion = {.typed =
                                        arena_text(&reader->reservations->arena, name, length)};
    if (!suggestion.typed)
        return table_fail(reader->table, NO_COLUMN, "out of memory");
    if (strpbrk(suggestion.typed, "[,; "))
        return table_fail(reader->table, column,
                          "the cluster has no node \"%s\"; write each name in full, as in n1|n2",
                          escaped(suggestion.typed).text);
    for (uint32_t id = 0; id < reader->nodes.count; id++)
        suggestion_offer(&suggestion, interned_text(&reader->nodes, id));
    return table_fail(reader->table, column, "the cluster has no node \"%s\"; did you mean \"%s\"?",
                      escaped(suggestion.typed).text,
                      escaped(suggestion.nearest ? suggestion.nearest : "").text);
}

static bool add_nodes(struct reservation_reader *reader, int column, const char *name,
                      size_t length)
{
    uint32_t node = intern_find(&reader->nodes, name, length);
    bool all = node == NO_NAME && length == 3 && !strncasecmp(name, "all", length);
    if (node == NO_NAME && !all)
        return fail_unknown_node(reader, column, name, length);
    if ((reader->window_count += all ? reader->nodes.count : 1) > MOST_WINDOWS)
        return table_fail(reader->table, column,
                          "the table is past the limit of 10,000,000 reserved nodes");
    for (uint32_t id = 0; all && id < reader->nodes.count; id++)
        if (!add_id(reader, id))
            return false;
    return all || add_id(reader, node);
}

static bool add_user(struct reservation_reader *reader, const char *name, size_t length)
{
    return add_id(reader, intern(&reader->reservations->users, name, length));
}

static bool add_entity(struct reservation_reader *reader, const char *name, size_t length)
{
    struct reservations *reservations = reader->reservations;
    const char *typed = arena_text(&reservations->arena, name, length);
    const char *path = typed ? entities_whole_path(reservations->tree, typed) : NULL;
    return add_id(reader, path ? intern(&reservations->entities, path, strlen(path)) : NO_NAME);
}

/* Without `add_name` the list is one of nodes. */
static bool read_list(struct reservation_reader *reader, const char *heading,
                      bool (*add_name)(struct reservation_reader *, const char *, size_t),
                      struct id_range *range)
{
    int column = table_column(reader->table, heading);
    const char *list = table_text(reader->table, column), *item;
    size_t first = reader->reservations->id_count, length;
    if (add_name)
        field_check_list(reader->table, column);
    while (next_item(&list, &item, &length))
        if (!(add_name ? add_name(reader, item, length) : add_nodes(reader, column, item, length)))
            return false;
    *range = close_range(reader->reservations, first);
    return add_name || range->count ||
           table_fail(reader->table, column, "expected nodes such as n1|n2, or all");
}

static bool read_window(struct table *table, struct reservation *row)
{
    int end = table_column(table, "end_time");
    if (!table_time(table, table_column(table, "start_time"), NON_NEGATIVE | REQUIRED,
                    &row->start) ||
        !table_time(table, end, NON_NEGATIVE | REQUIRED, &row->end))
        return false;
    if (row->end <= row->start)
        return table_fail(table, end, "it is not after start_time");
    return row->end - row->start <= MAX_SPAN ||
           table_fail(table, end, "the reservation is past the limit of a 100-year span");
}

static bool read_row(struct reservation_reader *reader)
{
    struct reservations *reservations = reader->reservations;
    struct table *table = reader->table;
    int name = table_column(table, "reservation"), magnetic = table_column(table, "magnetic");
    size_t known = reservations->names.count;
    struct reservation row = {.magnetic = true};
    if (!field_required(table, name) || !field_name(table, name, &reservations->names, &row.name) ||
        !read_window(table, &row) || !read_list(reader, "nodes", NULL, &row.nodes) ||
        !read_list(reader, "users", add_user, &row.users) ||
        !read_list(reader, "entities", add_entity, &row.entities) ||
        (*table_text(table, magnetic) && !field_flag(table, magnetic, &row.magnetic)))
        return false;
    if (!array_reserve(reservations->rows, reservations->capacity, reservations->count + 1) ||
        !array_reserve(reservations->last_of_name, reservations->name_capacity, known + 1))
        return table_fail(table, NO_COLUMN, "out of memory");
    row.next_of_name = row.name == known ? NO_NAME : reservations->last_of_name[row.name];
    reservations->last_of_name[row.name] = (uint32_t)reservations->count;
    reservations->rows[reservations->count++] = row;
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct reservation *a = ((const struct reserved_window *)left)->reservation;
    const struct reservation *b = ((const struct reserved_window *)right)->reservation;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a, b);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(*(const usec *)left, *(const usec *)right);
}

/* A counting sort by node, which leaves first_window[n] at the start of node n's windows. */
static void index_windows(struct reservations *reservations, size_t node_count)
{
    const struct reservation *end = reservations->rows + reservations->count;
    size_t *first = reservations->first_window;
    for (const struct reservation *row = reservations->rows; row < end; row++)
        for (size_t i = 0; i < row->nodes.count; i++)
            first[reservations->ids[row->nodes.first + i]]++;
    for (size_t n = 0; n < node_count; n++)
        first[n + 1] += first[n];
    for (const struct reservation *row = reservations->rows; row < end; row++)
        for (size_t i = 0; i < row->nodes.count; i++)
            reservations->windows[--first[reservations->ids[row->nodes.first + i]]] =
                (struct reserved_window){row, row->end};
    for (size_t n = 0; n < node_count; n++) {
        struct reserved_window *windows = reservations->windows + first[n];
        qsort(windows, first[n + 1] - first[n], sizeof *windows, by_start);
        for (size_t i = 1; i < first[n + 1] - first[n]; i++)
            windows[i].latest_end = usec_max(windows[i].latest_end, windows[i - 1].latest_end);
    }
}

static bool build_index(const struct reservation_reader *reader)
{
    struct reservations *reservations = reader->reservations;
    struct arena *arena = &reservations->arena;
    reservations->windows = arena_array(arena, struct reserved_window, reader->window_count);
    reservations->first_window = arena_array(arena, size_t, reader->nodes.count + 1);
    reservations->edges = arena_array(arena, usec, 2 * reservations->count);
    reservations->entity_above = arena_array(arena, uint32_t, reservations->entities.count);
    if (arena->failed)
        return false;
    index_windows(reservations, reader->nodes.count);
    for (size_t r = 0; r < reservations->count; r++) {
        reservations->edges[2 * r] = reservations->rows[r].start;
        reservations->edges[2 * r + 1] = reservations->rows[r].end;
    }
    qsort(reservations->edges, 2 * reservations->count, sizeof(usec), by_time);
    for (uint32_t id = 0; id < reservations->entities.count; id++) {
        const char *path = interned_text(&reservations->entities, id);
        reservations->entity_above[id] =
            reservations_find_entity(reservations, path, strlen(path) - 1);
    }
    return true;
}

bool reservations_read(struct reservations *reservations, struct table_source source,
                       const struct cluster *cluster, const struct entities *tree,
                       struct diag *diag)
{
    static const char *const required[] = {"reservation", "start_time", "end_time", "nodes", NULL};
    static const char *const optional[] = {"users", "entities", "magnetic", NULL};
    static const struct table_schema schema = {"reservations", required, .max_rows = 1000000,
                                               .optional = optional};
    *reservations = (struct reservations){.tree = tree};
    struct reservation_reader reader = {reservations, .table = table_open(source, &schema, diag)};
    if (!reader.table)
        return false;
    bool ok = true;
    for (const struct node *node = cluster->nodes;
         ok && node < cluster->nodes + cluster->node_count; node++)
        ok = intern(&reader.nodes, node->name, strlen(node->name)) != NO_NAME || fail_memory(diag);
    while (ok && table_next(reader.table))
        ok = read_row(&reader);
    ok = ok && !table_failed(reader.table) &&
         (!reservations->count || build_index(&reader) || fail_memory(diag));
    intern_table_free(&reader.nodes);
    table_close(reader.table);
    return ok;
}

void reservations_free(struct reservations *reservations)
{
    mem_free(reservations->rows);
    mem_free(reservations->last_of_name);
    mem_free(reservations->ids);
    intern_table_free(&reservations->names);
    intern_table_free(&reservations->users);
    intern_table_free(&reservations->entities);
    arena_free(&reservations->arena);
    *reservations = (struct reservations){0};
}
