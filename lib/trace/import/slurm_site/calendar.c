/* When nodes were not free for everyone: reservations, and node events. */
#include "trace/import/slurm_site/dump.h"

#include "model/fields.h"

#include <time.h>

static bool read_span(struct dump *dump, const struct dump_record *record, usec *start, usec *end)
{
    *start = *end = TIME_NONE;
    if (!import_time(&dump->import, "start", record_value(record, "StartTime|TimeStart|Start"),
                     start) ||
        !import_time(&dump->import, "end", record_value(record, "EndTime|TimeEnd|End"), end))
        return false;
    if (*end == TIME_NONE)
        *end = dump->last_event + DUMP_HORIZON;
    return *start != TIME_NONE || import_fail(&dump->import, "there is no start time");
}

struct window {
    const char *name, *nodes, *users, *entities, *flags;
};

static bool has_flag(const struct window *window, const char *flag)
{
    return word_position(window->flags, flag, strlen(flag)) >= 0;
}

static void add_window(struct dump *dump, const struct window *window, usec start, usec end)
{
    struct site_table *table = &dump->site.tables[SITE_RESERVATIONS];
    if (end <= start || end < dump->first_submit || !*window->nodes)
        return;
    size_t row = site_table_add_row(table);
    site_put(table, row, "reservation", window->name);
    site_put_time(table, row, "start_time", start);
    site_put_time(table, row, "end_time", end);
    site_put(table, row, "nodes", window->nodes);
    site_put(table, row, "users", window->users);
    site_put(table, row, "entities", window->entities);
    site_put(table, row, "magnetic", has_flag(window, "MAGNETIC") ? "yes" : "no");
}

static const char *append_item(struct dump *dump, const char *list, const char *item)
{
    return word_position(list, item, strlen(item)) >= 0
               ? list
               : dump_format(dump, "%s%s%s", list, *list ? "|" : "", item);
}

/* The log shows who else may use a reservation, such as the members of a Unix group. */
static void admit_logged_users(struct dump *dump, struct window *window)
{
    const char *name = dump_keep(dump, window->name, strlen(window->name));
    for (const struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++)
        if (job->reservation == name)
            window->users = append_item(dump, window->users, job->user);
}

/* False if the reservation holds only a part of its nodes. */
static bool holds_whole_nodes(struct dump *dump, const struct dump_record *record,
                              const struct window *window)
{
    const struct site_table *cluster = &dump->site.tables[SITE_CLUSTER];
    const char *tres = strstr(record_value(record, "TRES"), "cpu="), *list = window->nodes, *name;
    double cpus = 0, own;
    for (size_t length; tres && next_item(&list, &name, &length);)
        if (parse_number(
                site_cell(cluster,
                          dump->nodes[intern_find(&dump->node_names, name, length)].first_row,
                          "cpus"),
                &own))
            cpus += own;
    if (!tres || (double)strtol(tres + 4, NULL, 10) >= cpus / 2)
        return true;
    dump_unmodelled(dump, "a reservation of single cores, TRES", window->name, tres);
    return false;
}

static bool start_window(struct dump *dump, const struct dump_record *record, struct window *window)
{
    static const char *const unmodelled[] = {"TIME_FLOAT", "FLEX", "REPLACE", "REPLACE_DOWN"};
    const char *nodes = record_value(record, "Nodes|NodeName|NodeNames");
    *window = (struct window){record_value(record, "ReservationName|Name"),
                              dump_hosts(dump, nodes, '|', true), "", "",
                              dump_list(dump, record_value(record, "Flags"))};
    if (!window->nodes)
        return false;
    for (size_t i = 0; i < COUNT_OF(unmodelled); i++)
        if (has_flag(window, unmodelled[i]))
            dump_unmodelled(dump, dump_format(dump, "reservation flag %s", unmodelled[i]),
                            window->name, "yes");
    if (has_flag(window, "TIME_FLOAT") || !holds_whole_nodes(dump, record, window))
        window->nodes = "";
    return true;
}

static bool recurs_at(const struct window *window, usec start)
{
    struct tm date;
    gmtime_r(&(time_t){start / SECOND}, &date);
    bool weekend = date.tm_wday == 0 || date.tm_wday == 6;
    return !has_flag(window, weekend ? "WEEKDAY" : "WEEKEND");
}

static bool read_current(struct dump *dump, const struct dump_record *record)
{
    struct window window;
    usec start, end;
    if (!start_window(dump, record, &window) || !read_span(dump, record, &start, &end))
        return false;
    const char *accounts = dump_list(dump, record_value(record, "Accounts")), *name;
    for (size_t length; *accounts != '-' && next_item(&accounts, &name, &length);)
        window.entities =
            append_item(dump, window.entities, account_path(dump, dump_keep(dump, name, length)));
    if (*record_value(record, "Users") != '-')
        window.users = dump_list(dump, record_value(record, "Users"));
    if (*record_value(record, "QOS") || *record_value(record, "AllowedPartitions"))
        dump_unmodelled(dump, "access to a reservation by QOS or partition", window.name, "yes");
    admit_logged_users(dump, &window);
    bool daily =
        has_flag(&window, "DAILY") || has_flag(&window, "WEEKDAY") || has_flag(&window, "WEEKEND");
    usec period = has_flag(&window, "HOURLY")   ? HOUR
                  : has_flag(&window, "WEEKLY") ? 7 * DAY
                                                : daily * DAY;
    add_window(dump, &window, start, end);
    for (usec shift = period; period && shift < DUMP_HORIZON; shift += period)
        if (recurs_at(&window, start + shift))
            add_window(dump, &window, start + shift, end + shift);
    return true;
}

static bool is_listed(struct dump *dump, const char *name, usec start, usec end)
{
    const struct site_table *table = &dump->site.tables[SITE_RESERVATIONS];
    usec from, until;
    for (size_t row = 0; row < dump->current_windows; row++)
        if (!strcmp(site_cell(table, row, "reservation"), name) &&
            parse_seconds(site_cell(table, row, "start_time"), &from) &&
            parse_seconds(site_cell(table, row, "end_time"), &until) && from <= start &&
            end <= until)
            return true;
    return false;
}

static bool read_past(struct dump *dump, const struct dump_record *record)
{
    const struct site_table *entities = &dump->site.tables[SITE_ENTITIES];
    struct window window;
    usec start, end;
    if (!start_window(dump, record, &window) || !read_span(dump, record, &start, &end))
        return false;
    if (is_listed(dump, window.name, start, end) || end < dump->first_submit)
        return true;
    if (!*record_value(record, "NodeName|NodeNames") &&
        strstr(record_value(record, "TRES"), "cpu="))
        dump_unmodelled(dump, "a past reservation whose nodes the dump lacks, TRES", window.name,
                        record_value(record, "TRES"));
    const char *ids = dump_list(dump, record_value(record, "Assocs|Associations")), *item;
    for (size_t length; next_item(&ids, &item, &length);) {
        uint32_t id = intern_find(&dump->association_ids, item, length);
        size_t row = id == NO_NAME ? NO_ROW : dump->association_rows[id];
        if (*site_cell(entities, row, "user"))
            window.users = append_item(dump, window.users, site_cell(entities, row, "user"));
        else if (row != NO_ROW)
            window.entities =
                append_item(dump, window.entities, site_cell(entities, row, "entity"));
    }
    admit_logged_users(dump, &window);
    add_window(dump, &window, start, end);
    return true;
}

/* The log has the jobs that a failure really ended, so every event is a drain: a node that went
 * down would also end the other jobs that a simulation happens to have there. */
static void add_outage(struct dump *dump, uint32_t node, usec start, usec end)
{
    struct site_table *table = &dump->site.tables[SITE_OUTAGES];
    size_t row = site_table_add_row(table);
    site_put(table, row, "node", interned_text(&dump->node_names, node));
    site_put_time(table, row, "start_time", start);
    site_put_time(table, row, "end_time", end);
    site_put(table, row, "state", "drain");
}

static bool read_event(struct dump *dump, const struct dump_record *record)
{
    const char *name = record_value(record, "NodeName"), *state = record_value(record, "State");
    uint32_t node = intern_find(&dump->node_names, name, strlen(name));
    usec start, end;
    /* A node that is only powered down still takes jobs. */
    if (node == NO_NAME || (strpbrk(state, "~%#") && starts_with(state, "IDLE")))
        return true;
    if (!read_span(dump, record, &start, &end))
        return false;
    if (end > start && end > dump->first_submit)
        add_outage(dump, node, start, end);
    if (end > dump->last_event)
        dump->nodes[node].out_of_service = false;
    return true;
}

bool dump_read_calendar(struct dump *dump)
{
    if (!dump_read_blocks(dump, "scontrol-res.txt", "ReservationName=", read_current))
        return false;
    dump->current_windows = dump->site.tables[SITE_RESERVATIONS].count;
    if (!dump_read_rows(dump, "sacctmgr-reservation.txt", read_past) ||
        !dump_read_rows(dump, "sacctmgr-event.txt", read_event))
        return false;
    for (uint32_t node = 0; node < dump->node_names.count; node++)
        if (dump->nodes[node].out_of_service) {
            usec start = dump->time == TIME_NONE ? dump->last_event : dump->time;
            add_outage(dump, node, start, start + DUMP_HORIZON);
        }
    if (!dump_has(dump, "sacctmgr-event.txt"))
        diag_warn(dump->diag, DIAG_NOTE "there is no sacctmgr-event.txt, so no node is assumed to "
                                        "have been down before the dump");
    if (!dump_has(dump, "sacctmgr-reservation.txt"))
        diag_warn(dump->diag, DIAG_NOTE "there is no sacctmgr-reservation.txt, so no reservation "
                                        "is assumed to have ended before the dump");
    return true;
}
