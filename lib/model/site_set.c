/* --set: changes a site's tables by an assignment in Slurm's spelling. */
#include "model/site_fields.h"
#include "model/site_queues.h"

#include "base/arena_text.h"
#include "base/hostlist.h"
#include "base/intern_table.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "model/entities.h"
#include "model/fields.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* KIND.NAME.KEY=VALUE, or for a setting of the whole site KEY=VALUE. */
struct site_change {
    struct site *site;
    struct diag *diag;
    const char *typed, *name, *key, *value;
};

#define refuse(change, format, ...)                                                                \
    fail_usage((change)->diag, "--set %s: " format, escaped((change)->typed).text, __VA_ARGS__)

static bool refuse_key(const struct site_change *change, const struct site_field *fields,
                       const char *others)
{
    struct arena *arena = &change->site->arena;
    struct suggestion suggestion = {.typed = change->key};
    for (const char *keys = others; keys; keys = fields ? fields++->keys : NULL) {
        char *rest = arena_text(arena, keys, strlen(keys));
        for (const char *key; (key = strsep(&rest, "|"));)
            suggestion_offer(&suggestion, key);
    }
    return refuse(change, "\"%s\" is unknown or not modelled; did you mean \"%s\"?",
                  escaped(change->key).text, suggestion.nearest);
}

static bool store(const struct site_change *change, enum site_file file, size_t row,
                  const struct site_field *field)
{
    return site_store(&change->site->tables[file], row, field, change->value) == FIELD_OK ||
           refuse(change, "expected %s", site_field_expected(field));
}

static bool store_limit(const struct site_change *change, struct limit_owner owner)
{
    bool of_association = !*owner.qos && !*owner.partition;
    return (of_association ? site_replace_limit : site_store_limit)(
               change->site, owner, change->key, change->value) == FIELD_OK ||
           refuse(change, "expected %s for no limit",
                  strcasestr(change->key, "TRES")
                      ? "cpu=N, mem=N, node=N or gres/gpu[:TYPE]=N, where N is -1"
                  : strcasestr(change->key, "Wall") ? "a time such as 1-12:00:00, or -1"
                                                    : "a number, or -1");
}

/* A list such as SchedulerParameters is replaced whole, as in slurm.conf. */
static bool set_group(struct site_change change)
{
    struct site_table *table = &change.site->tables[SITE_SETTINGS];
    for (size_t row = 0; row < table->count; row++) {
        const struct site_field *field =
            site_field_named(setting_fields, site_cell(table, row, "name"));
        if (field && field->group && !strcasecmp(field->group, change.key))
            site_put(table, row, "value", "");
    }
    char *rest = arena_text(table->arena, change.value, strlen(change.value));
    for (char *item; *change.value && (item = strsep(&rest, ","));) {
        change.key = strsep(&item, "=");
        change.value = item ? item : "yes";
        const struct site_field *field = site_field_named(setting_fields, change.key);
        if (!field || !field->group)
            return refuse_key(&change, setting_fields, "");
        if (!store(&change, SITE_SETTINGS, NO_ROW, field))
            return false;
    }
    return true;
}

static bool set_setting(const struct site_change *change)
{
    static const char groups[] = "SchedulerParameters|PreemptParameters|AuthInfo";
    if (word_position(groups, change->key, strlen(change->key)) >= 0)
        return set_group(*change);
    const struct site_field *field = site_field_named(setting_fields, change->key);
    return field ? store(change, SITE_SETTINGS, NO_ROW, field)
                 : refuse_key(change, setting_fields, groups);
}

/* The row of that name. A new one is announced, since its name may be a slip. */
static size_t named_row(const struct site_change *change, enum site_file file, const char *what)
{
    struct site_table *table = &change->site->tables[file];
    size_t row = site_table_find(table, table->columns[0], change->name);
    if (row != NO_ROW)
        return row;
    diag_warn(change->diag, DIAG_NOTE "--set adds the %s \"%s\"", what, escaped(change->name).text);
    row = site_table_add_row(table);
    site_put(table, row, table->columns[0], change->name);
    return row;
}

static bool for_each_row(const struct site_change *change, enum site_file file,
                         bool (*set)(const struct site_change *change))
{
    const struct site_table *table = &change->site->tables[file];
    struct site_change one = *change;
    for (size_t row = 0; row < table->count; row++) {
        one.name = site_cell(table, row, table->columns[0]);
        if (strcmp(one.name, "*") != 0 && !set(&one))
            return false;
    }
    return table->count || refuse(change, "%s has no rows", table->path);
}

#define LIMIT_KEYS "GrpTRES|GrpJobs|MaxWall|MaxJobs|MaxTRESPerUser|MaxJobsPerUser"

/* A QOS can be preempted only if it has a row. */
static bool add_preempted(struct site_change change, size_t row)
{
    const struct site_table *table = &change.site->tables[SITE_QOS];
    const char *list = site_cell(table, row, "preempts"), *name;
    for (size_t length; next_item(&list, &name, &length);) {
        if (!(change.name = arena_text(table->arena, name, length)))
            return fail_memory(change.diag);
        named_row(&change, SITE_QOS, "QOS");
    }
    return true;
}

static bool set_qos(const struct site_change *change)
{
    if (!strcmp(change->name, "*"))
        return for_each_row(change, SITE_QOS, set_qos);
    const struct site_field *field = site_field_named(qos_fields, change->key);
    if (!field && !site_is_limit(change->key, true))
        return refuse_key(change, qos_fields, LIMIT_KEYS "|MaxTRESPerAccount|MaxJobsPerAccount");
    size_t row = named_row(change, SITE_QOS, "QOS");
    if (field && !strcmp(field->column, "preempts"))
        return store(change, SITE_QOS, row, field) && add_preempted(*change, row);
    return field ? store(change, SITE_QOS, row, field)
                 : store_limit(change, (struct limit_owner){"", "", change->name, "", 0});
}

static bool add_host(void *hosts, const char *name)
{
    return intern(hosts, name, strlen(name)) < MAX_LISTED_HOSTS;
}

/* Sets a flag for each row of the cluster table whose node is in the host list. */
static bool *listed_rows(const struct site_change *change, const char *list)
{
    const struct site_table *cluster = &change->site->tables[SITE_CLUSTER];
    struct intern_table hosts = {0};
    bool all = !strcasecmp(list, "ALL") || !strcmp(list, "*");
    bool ok = all || !*list || hostlist_expand(list, add_host, &hosts) == HOSTLIST_OK ||
              refuse(change, "%s", HOSTLIST_EXPECTED);
    bool *listed = arena_array(cluster->arena, bool, cluster->count);
    bool *found = arena_array(cluster->arena, bool, hosts.count);
    ok = ok && (!cluster->arena->failed || fail_memory(change->diag));
    for (size_t row = 0; ok && row < cluster->count; row++) {
        const char *node = site_cell(cluster, row, "node");
        uint32_t host = intern_find(&hosts, node, strlen(node));
        listed[row] = all || (host != NO_NAME && (found[host] = true));
    }
    for (uint32_t host = 0; ok && host < hosts.count; host++)
        ok = found[host] || refuse(change, "the cluster has no node \"%s\"",
                                   escaped(interned_text(&hosts, host)).text);
    intern_table_free(&hosts);
    return ok ? listed : NULL;
}

static bool set_partition_nodes(const struct site_change *change)
{
    struct site_table *cluster = &change->site->tables[SITE_CLUSTER];
    const bool *listed = listed_rows(change, change->value);
    for (size_t row = 0; listed && row < cluster->count; row++) {
        const char *old = site_cell(cluster, row, "partition");
        char *rest = arena_text(cluster->arena, old, strlen(old));
        char *list = arena_alloc(cluster->arena, strlen(old) + strlen(change->name) + 3, 1);
        if (!rest || !list)
            return fail_memory(change->diag);
        char *end = list;
        for (const char *name; (name = strsep(&rest, "|"));)
            if (*name && strcmp(name, change->name) != 0)
                end = stpcpy(stpcpy(end, "|"), name);
        if (listed[row])
            stpcpy(stpcpy(end, "|"), change->name);
        site_put(cluster, row, "partition", list + 1);
    }
    return listed;
}

/* Only one partition is the default. */
static bool set_default_partition(const struct site_change *change, size_t row,
                                  const struct site_field *field)
{
    struct site_table *table = &change->site->tables[SITE_PARTITIONS];
    if (!store(change, SITE_PARTITIONS, row, field))
        return false;
    for (size_t other = 0; !strcmp(site_cell(table, row, "default"), "yes") && other < table->count;
         other++)
        if (other != row)
            site_put(table, other, "default", "");
    return true;
}

static bool set_partition(const struct site_change *change)
{
    if (!strcmp(change->name, "*"))
        return for_each_row(change, SITE_PARTITIONS, set_partition);
    const struct site_field *field = site_field_named(partition_fields, change->key);
    bool nodes = !strcasecmp(change->key, "Nodes");
    if (!field && !nodes && !site_is_limit(change->key, true))
        return refuse_key(change, partition_fields, "Nodes|" LIMIT_KEYS);
    size_t row = named_row(change, SITE_PARTITIONS, "partition");
    if (field && !strcmp(field->column, "default"))
        return set_default_partition(change, row, field);
    return field   ? store(change, SITE_PARTITIONS, row, field)
           : nodes ? set_partition_nodes(change)
                   : store_limit(change, (struct limit_owner){"", "", "", change->name, 0});
}

/* A node keeps its shards when its features are replaced. */
static bool store_in_node(const struct site_change *change, size_t row,
                          const struct site_field *field)
{
    struct site_table *table = &change->site->tables[SITE_CLUSTER];
    bool has_shards = items_include(site_cell(table, row, "features"), SHARD_FEATURE);
    if (!store(change, SITE_CLUSTER, row, field))
        return false;
    const char *features = site_cell(table, row, "features");
    if (has_shards && !items_include(features, SHARD_FEATURE))
        site_put(table, row, "features",
                 arena_format(table->arena, "%s%s" SHARD_FEATURE, features, *features ? "|" : ""));
    return true;
}

static bool set_node(const struct site_change *change)
{
    const struct site_field *field = site_field_named(node_fields, change->key);
    if (!field)
        return refuse_key(change, node_fields, "");
    const bool *listed = listed_rows(change, change->name);
    for (size_t row = 0; listed && row < change->site->tables[SITE_CLUSTER].count; row++)
        if (listed[row] && !store_in_node(change, row, field))
            return false;
    return listed;
}

/* Only users hold usage, so that of an account is divided equally among all the users below it. It
 * holds at the first job and at the time of the dump. */
static bool set_usage(const struct site_change *change, size_t owner,
                      const struct site_field *field)
{
    struct site_table *table = &change->site->tables[SITE_ENTITIES];
    const char *path = site_cell(table, owner, "entity");
    size_t length = strlen(path), users = 0;
    double usage = 0;
    if (!store(change, SITE_ENTITIES, owner, field))
        return false;
    if (!parse_number(site_cell(table, owner, "usage"), &usage))
        usage = 0; /* the cell is empty */
    site_put(table, owner, "usage", "");
    for (int pass = 0; pass < 2; pass++)
        for (size_t row = 0; row < table->count; row++) {
            const char *own = site_cell(table, row, "entity");
            if (!*site_cell(table, row, "user") || strncmp(own, path, length) != 0 ||
                (own[length] && own[length] != '/'))
                continue;
            users += !pass;
            if (pass) {
                site_put_number(table, row, "usage", usage / (double)users);
                site_put_number(table, row, "live_usage", usage / (double)users);
            }
        }
    return true;
}

static bool set_association_row(const struct site_change *change, size_t row)
{
    struct site_table *table = &change->site->tables[SITE_ENTITIES];
    const struct site_field *field = site_field_named(association_fields, change->key);
    if (field == association_fields) { /* Fairshare */
        bool inherits = !strcasecmp(change->value, "parent");
        site_put(table, row, "inherits", inherits ? "yes" : "");
        double shares;
        bool none = parse_number(change->value, &shares) && shares == 0;
        if (none)
            site_put_number(table, row, "weight", NO_SHARES_WEIGHT);
        if (inherits || none)
            return true;
    }
    if (field)
        return field == site_field_named(association_fields, "RawUsage")
                   ? set_usage(change, row, field)
                   : store(change, SITE_ENTITIES, row, field);
    const char *path = site_cell(table, row, "entity"), *user = site_cell(table, row, "user");
    const char *slash = strrchr(path, '/');
    if (*user && !(path = arena_text(table->arena, path, slash ? (size_t)(slash - path) : 0)))
        return fail_memory(change->diag);
    return store_limit(change, (struct limit_owner){user, path, "", "", 0});
}

static bool set_association(const struct site_change *change, bool of_user)
{
    const struct site_table *table = &change->site->tables[SITE_ENTITIES];
    bool is_limit = site_is_limit(change->key, false), each = !strcmp(change->name, "*");
    if (!is_limit && !site_field_named(association_fields, change->key))
        return refuse_key(change, association_fields, LIMIT_KEYS);
    if (is_limit && of_user && (each || !table->count))
        return store_limit(change, (struct limit_owner){change->name, "", "", "", 0});
    if (is_limit && !of_user && !strcmp(change->name, "root"))
        return store_limit(change, (struct limit_owner){"", "", "", "", 0});
    size_t matches = 0;
    for (size_t row = 0; row < table->count; row++) {
        const char *path = site_cell(table, row, "entity"), *slash = strrchr(path, '/');
        if (of_user != (*site_cell(table, row, "user") != '\0') ||
            !(each || !strcmp(path, change->name) || (slash && !strcmp(slash + 1, change->name))))
            continue;
        matches++;
        if (!set_association_row(change, row))
            return false;
    }
    return matches || refuse(change, "%s has no %s \"%s\"", table->path,
                             of_user ? "user" : "account", escaped(change->name).text);
}

static bool set_user(const struct site_change *change)
{
    return set_association(change, true);
}

static bool set_account(const struct site_change *change)
{
    return set_association(change, false);
}

/* The value as a cell of the reservations table. */
static const char *reservation_cell(const struct site_change *change, bool is_nodes)
{
    const struct site_table *cluster = &change->site->tables[SITE_CLUSTER];
    const bool *listed = is_nodes ? listed_rows(change, change->value) : NULL;
    size_t bytes = strlen(change->value) + 2;
    for (size_t row = 0; listed && row < cluster->count; row++)
        bytes += strlen(site_cell(cluster, row, "node")) + 1;
    char *cell = is_nodes && !listed ? NULL : arena_alloc(cluster->arena, bytes, 1), *end = cell;
    if (!cell)
        return NULL;
    for (size_t row = 0; listed && row < cluster->count; row++)
        if (listed[row])
            end = stpcpy(stpcpy(end, "|"), site_cell(cluster, row, "node"));
    for (const char *at = change->value; !listed && *at; at++)
        *++end = *at == ',' ? '|' : *at;
    return cell + 1;
}

static bool set_reservation(const struct site_change *change)
{
    static const char keys[] = "Nodes|StartTime|EndTime|Users|Accounts";
    static const char *const columns[] = {"nodes", "start_time", "end_time", "users", "entities"};
    struct site_table *table = &change->site->tables[SITE_RESERVATIONS];
    if (!strcmp(change->name, "*"))
        return for_each_row(change, SITE_RESERVATIONS, set_reservation);
    int key = word_position(keys, change->key, strlen(change->key));
    if (key < 0)
        return refuse_key(change, NULL, keys);
    const char *cell = reservation_cell(change, key == 0);
    if (!cell)
        return change->diag->failure ? false : fail_memory(change->diag);
    for (size_t row = named_row(change, SITE_RESERVATIONS, "reservation"); row < table->count;
         row++)
        if (!strcmp(site_cell(table, row, "reservation"), change->name))
            site_put(table, row, columns[key], cell);
    return true;
}

static bool apply(struct site_change *change, char *path)
{
    static const char kinds[] = "qos|partition|account|user|node|reservation";
    static bool (*const setters[])(const struct site_change *) = {
        set_qos, set_partition, set_account, set_user, set_node, set_reservation};
    char *first_dot = strchr(path, '.'), *last_dot = strrchr(path, '.');
    change->key = last_dot ? last_dot + 1 : path;
    if (!first_dot || !last_dot)
        return set_setting(change);
    *first_dot = *last_dot = '\0';
    const struct site_field *item = site_field_named(setting_fields, change->key);
    if (first_dot == last_dot && item && item->group && !strcasecmp(item->group, path))
        return set_setting(change);
    int kind = word_position(kinds, path, strlen(path));
    if (kind < 0 || last_dot - first_dot < 2)
        return refuse(change, "expected KIND.NAME.KEY=VALUE, where KIND is one of %s", kinds);
    change->name = first_dot + 1;
    return setters[kind](change);
}

bool site_set(struct site *site, const char *assignment, struct diag *diag)
{
    struct site_change change = {site, diag, .typed = assignment};
    char *value = arena_text(&site->arena, assignment, strlen(assignment));
    if (!value)
        return fail_memory(diag);
    char *path = strsep(&value, "=");
    if (!(change.value = value))
        return refuse(&change, "%s", "expected NAME=VALUE");
    if (is_queue_setting(path))
        return site_set_queue(&site->tables[SITE_QUEUES], path, value, diag);
    return apply(&change, path) && (!site->arena.failed || fail_memory(diag));
}
