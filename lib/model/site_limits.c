/* Slurm's limits on a QOS or an association, as rows of the limits table. */
#include "model/site_fields.h"

#include "base/arena_text.h"
#include "base/parse.h"

#include <string.h>
#include <strings.h>

enum limit_kind { LIMITS_TRES, LIMITS_JOBS, LIMITS_WALL };
enum limit_scope { TOGETHER, EACH_USER, EACH_ACCOUNT };

static const struct limit_key {
    const char *keys;
    enum limit_kind kind;
    enum limit_scope scope;
    bool of_qos, of_association;
} limit_keys[] = {
    {"GrpTRES", LIMITS_TRES, TOGETHER, true, true},
    {"GrpJobs", LIMITS_JOBS, TOGETHER, true, true},
    {"MaxWall|MaxWallDurationPerJob", LIMITS_WALL, TOGETHER, true, true},
    {"MaxTRESPerUser|MaxTRESPU", LIMITS_TRES, EACH_USER, true, true},
    {"MaxJobs|MaxJobsPerUser|MaxJobsPU", LIMITS_JOBS, EACH_USER, true, true},
    {"MaxTRESPerAccount|MaxTRESPA", LIMITS_TRES, EACH_ACCOUNT, true, false},
    {"MaxJobsPerAccount|MaxJobsPA", LIMITS_JOBS, EACH_ACCOUNT, true, false},
};

static const char *const selectors[] = {"user", "entity", "class", "partition", "gpu_type"};

static const struct limit_key *limit_named(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(limit_keys); i++)
        if (word_position(limit_keys[i].keys, key, strlen(key)) >= 0)
            return &limit_keys[i];
    return NULL;
}

bool site_is_limit(const char *key, bool of_qos)
{
    const struct limit_key *limit = limit_named(key);
    return limit && (of_qos ? limit->of_qos : limit->of_association);
}

/* The owner's row for a GPU type, which is added if there is none. */
static size_t owner_row(struct site_table *table, const struct limit_owner *owner, const char *type)
{
    const char *cells[] = {owner->user, owner->entity, owner->qos, owner->partition, type};
    for (size_t row = owner->first_row; row < table->count; row++) {
        size_t same = 0;
        while (same < COUNT_OF(cells) &&
               !strcmp(site_cell(table, row, selectors[same]), cells[same]))
            same++;
        if (same == COUNT_OF(cells))
            return row;
    }
    size_t row = site_table_add_row(table);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        site_put(table, row, selectors[i], cells[i]);
    return row;
}

bool site_path_is_within(const char *path, const char *entity)
{
    size_t length = strlen(entity);
    return !length || (!strncmp(path, entity, length) && (!path[length] || path[length] == '/'));
}

/* Changes the users' other rows that state the limit, which would otherwise hold beside it. */
static void supersede(struct site_table *table, const struct limit_owner *owner, const char *type,
                      const char *column, size_t own_row)
{
    static const char never_reached[] = "1000000000"; /* an empty cell replaces no limit */
    const char *cell = site_cell(table, own_row, column);
    bool is_named = *owner->user && strcmp(owner->user, "*") != 0;
    for (size_t row = 0, count = table->count; row < count; row++) {
        const char *user = site_cell(table, row, "user"), *entity = site_cell(table, row, "entity");
        bool is_each = !strcmp(user, "*"), is_own = !is_named || !strcmp(user, owner->user);
        if (row == own_row || !*user || !*site_cell(table, row, column) ||
            *site_cell(table, row, "class") || *site_cell(table, row, "partition") ||
            strcmp(site_cell(table, row, "gpu_type"), type) != 0)
            continue;
        if (is_own && site_path_is_within(entity, owner->entity)) {
            site_put(table, row, column, cell);
        } else if (is_named && (is_own || is_each) &&
                   (!*owner->entity || site_path_is_within(owner->entity, entity))) {
            struct limit_owner wider = {owner->user, entity, "", "", 0};
            site_put(table, owner_row(table, &wider, type), column, *cell ? cell : never_reached);
        }
    }
}

/* `number` is NaN to lift the limit. */
static void put_limit(struct site_table *table, const struct limit_owner *owner, const char *type,
                      const char *column, double number, bool supersedes)
{
    size_t row = owner_row(table, owner, type);
    site_put_number(table, row, column, number);
    if (supersedes)
        supersede(table, owner, type, column, row);
}

static bool parse_limit(const char *text, bool is_memory, double *limit)
{
    *limit = NAN;
    if (!strcmp(text, "-1"))
        return true;
    if (!parse_slurm_count(text, 2 * is_memory, limit))
        return false;
    *limit /= is_memory ? 1024 : 1;
    return true;
}

static enum field_result store_tres(struct site_table *table, const struct limit_owner *owner,
                                    const char *text, bool supersedes)
{
    static const char *const columns[] = {"cpus", "memory_gb", "gpus", "nodes"};
    enum field_result result = FIELD_OK;
    char *rest = arena_text(table->arena, text, strlen(text));
    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        size_t length = strcspn(name, ":");
        int resource = word_position("cpu|mem|gres/gpu|node", name, length);
        double limit;
        if (!value || !parse_limit(value, resource == 1, &limit))
            return FIELD_INVALID;
        if (resource < 0)
            result = FIELD_PARTLY;
        else
            put_limit(table, owner, name + length + (name[length] == ':'), columns[resource], limit,
                      supersedes);
    }
    return result;
}

static enum field_result store_limit(struct site *site, struct limit_owner owner, const char *key,
                                     const char *text, bool supersedes)
{
    struct site_table *table = &site->tables[SITE_LIMITS];
    const struct limit_key *limit = limit_named(key);
    if (limit->scope == EACH_USER && !*owner.user)
        owner.user = "*";
    if (limit->scope == EACH_ACCOUNT)
        owner.entity = "*";
    supersedes &= *owner.user || limit->kind == LIMITS_WALL; /* not an account's total */
    site_table_column(table, "gpus"); /* the table needs some column of limits */
    double count;
    usec time;
    if (limit->kind == LIMITS_JOBS && parse_limit(text, false, &count))
        put_limit(table, &owner, "", "running_jobs", count, supersedes);
    else if (limit->kind == LIMITS_WALL && parse_slurm_time(text, &time))
        put_limit(table, &owner, "", "wall_time",
                  time == TIME_NONE || time == TIME_NEVER ? NAN : to_seconds(time), supersedes);
    else if (limit->kind == LIMITS_TRES)
        return store_tres(table, &owner, text, supersedes);
    else
        return FIELD_INVALID;
    return FIELD_OK;
}

enum field_result site_store_limit(struct site *site, struct limit_owner owner, const char *key,
                                   const char *text)
{
    return store_limit(site, owner, key, text, false);
}

enum field_result site_replace_limit(struct site *site, struct limit_owner owner, const char *key,
                                     const char *text)
{
    return store_limit(site, owner, key, text, true);
}

static void copy_qos_limits(struct site_table *table, const struct site_partition *partition)
{
    for (size_t row = 0, count = table->count; *partition->qos && row < count; row++) {
        if (strcmp(site_cell(table, row, "class"), partition->qos) != 0)
            continue;
        size_t copy = site_table_add_row(table);
        for (size_t column = 0; column < table->column_count; column++)
            site_put(table, copy, table->columns[column],
                     site_cell(table, row, table->columns[column]));
        site_put(table, copy, "class", "");
        site_put(table, copy, "partition", partition->name);
    }
}

/* A QOS with the flag PartitionTimeLimit is exempt from the partition's time limit, so the limit
 * is then given to each other QOS. */
static void add_time_limit(struct site *site, const struct site_partition *partition, usec limit)
{
    const struct site_rules *rules = &site->rules;
    struct site_table *table = &site->tables[SITE_LIMITS];
    bool any_exempt = false;
    for (size_t q = 0; q < rules->qos_count; q++)
        any_exempt |= (rules->qos[q].flags & QOS_PARTITION_TIME_LIMIT) != 0;
    for (size_t q = 0; q < (any_exempt ? rules->qos_count : 1); q++) {
        if (any_exempt && rules->qos[q].flags & QOS_PARTITION_TIME_LIMIT)
            continue;
        size_t row = site_table_add_row(table);
        site_put(table, row, "class", any_exempt ? rules->qos[q].name : "");
        site_put(table, row, "partition", partition->name);
        site_put_time(table, row, "wall_time", limit);
    }
}

/* Whose limit a row states. Slurm applies the first of these that states a given limit. */
enum limit_source { OF_QOS_OVER_PARTITION, OF_PARTITION, OF_QOS, OF_ASSOCIATION, OF_NOBODY };

static enum limit_source source_of(const struct site *site, size_t row)
{
    const struct site_table *table = &site->tables[SITE_LIMITS];
    const char *qos = site_cell(table, row, "class"), *entity = site_cell(table, row, "entity");
    bool has_partition = *site_cell(table, row, "partition");
    /* A limit on each account, such as MaxTRESPerAccount, has `*` as its entity. */
    if ((*entity && strcmp(entity, "*") != 0) || (!*qos && !has_partition))
        return *qos ? OF_NOBODY : OF_ASSOCIATION;
    if (has_partition)
        return *qos ? OF_NOBODY : OF_PARTITION;
    size_t at = site_table_find(&site->tables[SITE_QOS], "qos", qos);
    return at != NO_ROW && site->rules.qos[at].flags & QOS_OVER_PARTITION ? OF_QOS_OVER_PARTITION
                                                                          : OF_QOS;
}

/* Whether the row of a QOS or partition states the same limit as another row does in the column. An
 * association has no limit on each user's resources, only on their total. */
static bool states_same_limit(const struct site_table *table, size_t row, size_t other,
                              bool of_association, const char *column)
{
    const char *user = site_cell(table, other, "user"), *entity = site_cell(table, other, "entity");
    if (of_association) {
        user = *user && !strcmp(column, "running_jobs") ? "*" : "";
        entity = "";
    }
    return *site_cell(table, row, column) && !strcmp(site_cell(table, row, "user"), user) &&
           !strcmp(site_cell(table, row, "entity"), entity) &&
           !strcmp(site_cell(table, row, "gpu_type"), site_cell(table, other, "gpu_type"));
}

/* The rows of the QOS and partitions. */
struct overriders {
    struct overrider {
        size_t row;
        enum limit_source source;
        const char *qos; /* a QOS does not override itself; "" for an association */
    } * items;
    size_t count;
};

/* The QOS whose limit the row of a QOS or partition states. */
static const char *qos_of(const struct site *site, size_t row)
{
    const struct site_table *table = &site->tables[SITE_LIMITS],
                            *partitions = &site->tables[SITE_PARTITIONS];
    const char *partition = site_cell(table, row, "partition");
    return *partition
               ? site_cell(partitions, site_table_find(partitions, "partition", partition), "qos")
               : site_cell(table, row, "class");
}

/* The QOS or the partitions, as `selector` says, that override a row's limit, split by `|`. */
static const char *overriding(struct site_table *table, struct overriders all,
                              struct overrider limit, const char *column, const char *selector)
{
    const char *list = "";
    for (const struct overrider *at = all.items; at < all.items + all.count; at++) {
        const char *name = site_cell(table, at->row, selector);
        if (*name && at->source < limit.source && (!*at->qos || strcmp(at->qos, limit.qos) != 0) &&
            states_same_limit(table, at->row, limit.row, limit.source == OF_ASSOCIATION, column))
            list = arena_format(table->arena, "%s%s%s", list, *list ? "|" : "", name);
    }
    return list;
}

/* Moves each limit that others override to a row of its own, which exempts their jobs. */
static void exempt_overridden(struct site_table *table, struct overriders all,
                              struct overrider limit)
{
    static const char *const columns[] = {"gpus",         "cpus",  "memory_gb",
                                          "running_jobs", "nodes", "wall_time"};
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        const char *cell = site_cell(table, limit.row, columns[c]);
        if (!*cell)
            continue;
        const char *classes =
            limit.source == OF_QOS ? "" : overriding(table, all, limit, columns[c], "class");
        const char *partitions = overriding(table, all, limit, columns[c], "partition");
        if (!*classes && !*partitions)
            continue;
        size_t own = site_table_add_row(table);
        for (size_t i = 0; i < COUNT_OF(selectors); i++)
            site_put(table, own, selectors[i], site_cell(table, limit.row, selectors[i]));
        site_put(table, own, columns[c], cell);
        site_put(table, own, "exempt_classes", classes);
        site_put(table, own, "exempt_partitions", partitions);
        site_put(table, limit.row, columns[c], "");
    }
}

/* Follows the order on Slurm's page "Resource Limits". A row is changed only after all that it
 * overrides. One that has exemptions of its own is left alone. */
static void apply_precedence(struct site *site)
{
    struct site_table *table = &site->tables[SITE_LIMITS];
    size_t rows = table->count;
    struct overrider *limits = arena_array(table->arena, struct overrider, rows);
    struct overriders all = {arena_array(table->arena, struct overrider, rows), 0};
    for (size_t row = 0; limits && all.items && row < rows; row++) {
        enum limit_source source = source_of(site, row);
        limits[row] =
            (struct overrider){row, source, source < OF_ASSOCIATION ? qos_of(site, row) : ""};
        if (source < OF_ASSOCIATION)
            all.items[all.count++] = limits[row];
    }
    for (enum limit_source source = OF_ASSOCIATION; all.count && source >= OF_PARTITION; source--)
        for (size_t row = 0; row < rows; row++)
            if (limits[row].source == source && !*site_cell(table, row, "exempt_classes") &&
                !*site_cell(table, row, "exempt_partitions"))
                exempt_overridden(table, all, limits[row]);
}

void site_derive_limits(struct site *site)
{
    for (size_t p = 0; p < site->rules.partition_count; p++)
        copy_qos_limits(&site->tables[SITE_LIMITS], &site->rules.partitions[p]);
    if (!strcmp(site_cell(&site->tables[SITE_SETTINGS],
                          site_table_find(&site->tables[SITE_SETTINGS], "name", "scheduler"),
                          "value"),
                "slurm"))
        apply_precedence(site);
    for (size_t p = 0; p < site->rules.partition_count; p++) {
        const struct site_partition *partition = &site->rules.partitions[p];
        usec extra = site_over_time_limit(&site->rules.settings, partition);
        if (partition->max_time != TIME_NEVER && extra != TIME_NEVER)
            add_time_limit(site, partition, partition->max_time + extra);
    }
}
