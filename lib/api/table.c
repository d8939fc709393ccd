#include "api/table.h"

#include "table/reader.h"
#include "table/slurp.h"

#include <string.h>

static bool copy_text(gs_table *table, const char *name, const char *text, size_t bytes)
{
    struct diag *diag = &table->handle.diag;
    if (!require(diag, name, "name") || !require(diag, text, "text"))
        return false;
    table->source.path = arena_text(&table->arena, name, strlen(name));
    table->source.text = table->source.path ? arena_text(&table->arena, text, bytes) : NULL;
    table->source.text_bytes = bytes;
    return table->source.text;
}

static bool read_file(gs_table *table, const char *path)
{
    struct diag *diag = &table->handle.diag;
    if (!require(diag, path, "path"))
        return false;
    const char *own_path = arena_text(&table->arena, path, strlen(path));
    return own_path && slurp(&table->source, own_path, &table->arena, diag);
}

static gs_status new_table(gs_table **table, bool from_file, const char *name, const char *text,
                           size_t bytes)
{
    if (!table)
        return GS_INVALID;
    struct mem_region *region = mem_region_enter(NULL);
    *table = mem_calloc(1, sizeof **table);
    mem_region_enter(region);
    if (!*table)
        return GS_FAILED;
    (*table)->handle.kind = HANDLE_TABLE;
    (*table)->users = 1;
    struct call call;
    if (!call_enter(&call, *table, HANDLE_TABLE))
        return GS_INVALID;
    return call_leave(&call,
                      from_file ? read_file(*table, name) : copy_text(*table, name, text, bytes));
}

gs_status gs_table_open(const char *path, gs_table **table)
{
    return new_table(table, true, path, NULL, 0);
}

gs_status gs_table_from_memory(const char *name, const char *text, size_t bytes, gs_table **table)
{
    return new_table(table, false, name, text, bytes);
}

static bool read_column(gs_table *table, const char *name, const char *const **cells, size_t *rows)
{
    struct diag *diag = &table->handle.diag;
    if (!table_check(table, diag) || !require(diag, name, "name") ||
        !require(diag, cells, "cells") || !require(diag, rows, "rows"))
        return false;
    const char *const required[] = {name, NULL};
    struct table_schema schema = {.what = "rows", .required = required};
    struct table *reader = table_open(table->source, &schema, diag);
    if (!reader)
        return false;
    const char **texts = NULL;
    size_t count = 0, capacity = 0;
    int column = table_column(reader, name);
    while (table_next(reader) && arena_reserve(&table->arena, texts, capacity, count + 1))
        texts[count++] = arena_text(&table->arena, table_text(reader, column),
                                    table_text_length(reader, column));
    bool read = !table_failed(reader) && !table->arena.failed;
    table_close(reader);
    *cells = read ? texts : NULL;
    *rows = read ? count : 0;
    return read;
}

gs_status gs_table_column(gs_table *table, const char *name, const char *const **cells,
                          size_t *rows)
{
    struct call call;
    if (!call_enter(&call, table, HANDLE_TABLE))
        return GS_INVALID;
    return call_leave(&call, read_column(table, name, cells, rows));
}

void gs_table_free(gs_table *table)
{
    if (!handle_is(table, HANDLE_TABLE) || --table->users)
        return;
    arena_free(&table->arena);
    mem_free(table);
}

bool table_check(const gs_table *table, struct diag *diag)
{
    if (!handle_is(table, HANDLE_TABLE))
        return fail_usage(diag, "the table is NULL, or no gs_table");
    return table->source.text || fail_usage(diag, "the table could not be read");
}

gs_table *table_share(const gs_table *table)
{
    gs_table *shared = (gs_table *)table;
    if (shared)
        shared->users++;
    return shared;
}
