/* The account tree, its usage, the QOS, and the limits of both. */
#include "trace/import/slurm_site/dump.h"

#include "model/entities.h"

#define UNMODELLED_LIMITS                                                                          \
    "GrpTRESMins|GrpTRESRunMins|GrpSubmit|GrpWall|GrpJobsAccrue|MaxTRESPerNode|MaxTRESMins|"       \
    "MaxTRES|MaxSubmit|MaxSubmitPU|MaxSubmitPA|MaxJobsAccrue|MaxJobsAccruePU|MaxJobsAccruePA|"     \
    "MaxTRESRunMinsPU|MaxTRESRunMinsPA|UsageThres|LimitFactor"

/* NO_NAME for the root. */
static uint32_t account_id(struct dump *dump, const char *name)
{
    size_t known = dump->account_names.count;
    if (!*name || !strcmp(name, "root") ||
        !arena_reserve(&dump->arena, dump->accounts, dump->account_capacity, known + 1))
        return NO_NAME;
    uint32_t id = intern(&dump->account_names, name, strlen(name));
    if (id == known)
        dump->accounts[id] = (struct dump_account){.parent = NO_NAME};
    return id;
}

static void set_parent(struct dump *dump, const char *account, const char *parent)
{
    uint32_t above = account_id(dump, parent), id = account_id(dump, account);
    if (id != NO_NAME && dump->accounts[id].parent == NO_NAME)
        dump->accounts[id].parent = above;
    dump->knows_parents = true;
}

static const char *path_within(struct dump *dump, const char *path, const char *name)
{
    return dump_format(dump, "%s%s%s", path, *path ? "/" : "", name);
}

/* The depth is bounded, since a damaged file may hold a cycle. */
static const char *path_of(struct dump *dump, uint32_t id, int depth)
{
    if (id == NO_NAME || depth == MAX_ENTITY_DEPTH - 2)
        return "";
    if (!dump->accounts[id].path)
        dump->accounts[id].path =
            path_within(dump, path_of(dump, dump->accounts[id].parent, depth + 1),
                        interned_text(&dump->account_names, id));
    return dump->accounts[id].path;
}

const char *account_path(struct dump *dump, const char *account)
{
    return path_of(dump, account_id(dump, account), 0);
}

static bool read_listed_parent(struct dump *dump, const struct dump_record *record)
{
    const char *parent = record_value(record, "ParentName|Par Name");
    if (*parent && !*record_value(record, "User"))
        set_parent(dump, record_value(record, "Account"), parent);
    return true;
}

/* sacctmgr dump: lines such as Account - 'name':..., under a line Parent - 'name'. */
static bool read_dumped_parents(struct dump *dump)
{
    const char *parent = "";
    for (char *line; (line = import_line(&dump->import));) {
        const char *dash = strstr(line, " - "), *name = dash ? dash + 3 + (dash[3] == '\'') : "";
        name = dump_keep(dump, name, strcspn(name, "':"));
        if (starts_with(line, "Parent - "))
            parent = name;
        else if (starts_with(line, "Account - "))
            set_parent(dump, name, parent);
    }
    return true;
}

/* sshare indents an account by its depth. */
static bool read_indented_parent(struct dump *dump, const struct dump_record *record)
{
    const char *account = record_value(record, "Account");
    size_t depth = strspn(account, " ");
    if (*record_value(record, "User") || depth >= COUNT_OF(dump->ancestors))
        return true;
    dump->ancestors[depth] = dump_keep(dump, account + depth, strlen(account + depth));
    if (depth && dump->ancestors[depth - 1])
        set_parent(dump, account + depth, dump->ancestors[depth - 1]);
    return true;
}

/* An account's own Max limits are only defaults: sacctmgr shows them again on each of its users. */
static bool store_limits(struct dump *dump, const struct dump_record *record,
                         struct limit_owner owner, const char *name)
{
    owner.first_row = dump->site.tables[SITE_LIMITS].count;
    for (size_t i = 0; i < record->count; i++) {
        const char *key = record->keys[i], *value = record->values[i];
        bool modelled = site_is_limit(key, *owner.qos);
        if (modelled && *value && strstr(key, "TRES") &&
            strcasestr(record_value(record, "Flags"), "Relative")) {
            dump_unmodelled(dump, dump_format(dump, "%s in per cent", key), name, value);
            continue;
        }
        if (!*value || (!*owner.qos && !*owner.user && starts_with(key, "Max")) ||
            (!modelled && word_position(UNMODELLED_LIMITS, key, strlen(key)) < 0))
            continue;
        if (!dump->enforces_limits) {
            dump->unenforced_limits++;
            continue;
        }
        enum field_result result =
            modelled ? site_store_limit(&dump->site, owner, key, value) : FIELD_PARTLY;
        if (result == FIELD_INVALID)
            return import_fail(&dump->import, "%s: expected a limit, got \"%s\"", escaped(key).text,
                               escaped(value).text);
        if (result == FIELD_PARTLY)
            dump_unmodelled(dump, modelled ? dump_format(dump, "part of %s", key) : key, name,
                            value);
    }
    return true;
}

/* Finds or adds the association's row; NO_ROW for the root. A user's associations with several
 * partitions share one. */
static bool find_entity_row(struct dump *dump, const struct dump_record *record, size_t *row)
{
    struct site_table *table = &dump->site.tables[SITE_ENTITIES];
    const char *account = record_value(record, "Account"), *user = record_value(record, "User");
    const char *path = account_path(dump, account + strspn(account, " "));
    const char *shares = record_value(record, "Share|Fairshare|RawShares");
    path = *user ? path_within(dump, path, user) : path;
    *row = *path ? intern(&dump->entity_rows, path, strlen(path)) : NO_ROW;
    if (*row != table->count)
        return *row != NO_NAME || fail_memory(dump->diag);
    site_put(table, site_table_add_row(table), "entity", path);
    double weight = 1;
    bool inherits = !strcmp(shares, "parent");
    if (!inherits && !import_number(&dump->import, "Share", shares, &weight))
        return false;
    site_put_number(table, *row, "weight", fmax(weight, NO_SHARES_WEIGHT));
    site_put(table, *row, "user", user);
    site_put(table, *row, "inherits", inherits ? "yes" : "");
    return true;
}

static bool read_association(struct dump *dump, const struct dump_record *record)
{
    const char *id = record_value(record, "ID"), *user = record_value(record, "User");
    const char *account = record_value(record, "Account");
    size_t row, known = dump->association_ids.count;
    if (!find_entity_row(dump, record, &row))
        return false;
    site_put(&dump->site.tables[SITE_ENTITIES], row, "priority", record_value(record, "Priority"));
    if (*id && intern(&dump->association_ids, id, strlen(id)) == known) {
        if (!arena_reserve(&dump->arena, dump->association_rows, dump->association_capacity,
                           known + 1))
            return fail_memory(dump->diag);
        dump->association_rows[known] = row;
    }
    struct limit_owner owner = {user, account_path(dump, account), "",
                                record_value(record, "Partition"), 0};
    return store_limits(dump, record, owner, *user ? user : account);
}

static bool read_usage(struct dump *dump, const struct dump_record *record)
{
    struct site_table *table = &dump->site.tables[SITE_ENTITIES];
    double usage = 0, earlier = 0;
    size_t row;
    if (!find_entity_row(dump, record, &row) ||
        !import_number(&dump->import, "RawUsage", record_value(record, "RawUsage"), &usage) ||
        !import_number(&dump->import, "RawUsage", site_cell(table, row, "live_usage"), &earlier))
        return false;
    if (*record_value(record, "User"))
        site_put_number(table, row, "live_usage", earlier + usage);
    return true;
}

static bool read_qos(struct dump *dump, const struct dump_record *record)
{
    struct site_table *table = &dump->site.tables[SITE_QOS];
    const char *name = record_value(record, "Name");
    if (!*name)
        return import_fail(&dump->import, "the QOS has no Name");
    size_t row = site_table_add_row(table);
    site_put(table, row, "qos", name);
    return dump_store_fields(dump, SITE_QOS, row, qos_fields, record) &&
           store_limits(dump, record, (struct limit_owner){"", "", name, "", 0}, name);
}

static void report_gaps(struct dump *dump)
{
    static const char *const assumed[][2] = {
        {"sacctmgr-assoc.txt", "accounts and users are assumed to have no limits"},
        {"sacctmgr-qos.txt", "all QOS are assumed to be alike, without limits"},
        {"sshare.txt", "no usage is assumed before the log"},
    };
    for (size_t i = 0; i < COUNT_OF(assumed); i++)
        if (!dump_has(dump, assumed[i][0]))
            diag_warn(dump->diag, "there is no %s, so %s", assumed[i][0], assumed[i][1]);
    if (!dump->knows_parents)
        diag_warn(dump->diag, "no file gives the account tree, so every account is assumed to lie "
                              "directly below the root");
    if (dump->unenforced_limits)
        diag_warn(dump->diag,
                  DIAG_NOTE "AccountingStorageEnforce lacks \"limits\", so %zu limits "
                            "are left out",
                  dump->unenforced_limits);
}

/* Whether the QOS limits what several jobs hold together. */
static bool limits_totals(const struct site_table *limits, const char *qos)
{
    static const char *const columns[] = {"gpus", "cpus", "memory_gb", "running_jobs", "nodes"};
    for (size_t row = 0; row < limits->count; row++)
        for (size_t c = 0; c < COUNT_OF(columns); c++)
            if (!strcmp(site_cell(limits, row, "class"), qos) &&
                *site_cell(limits, row, columns[c]))
                return true;
    return false;
}

/* Another partition whose jobs Slurm counts under the QOS of this one, or NULL. */
static const char *sharing_partition(const struct dump *dump, const struct site_partition *own)
{
    const struct site_rules *rules = &dump->site.rules;
    for (const struct site_partition *other = rules->partitions;
         other < rules->partitions + rules->partition_count; other++)
        if (other != own && !strcmp(other->qos, own->qos))
            return other->name;
    /* A job that has the QOS itself is counted in a row of its own, which lacks the others. */
    const char *elsewhere = NULL;
    bool has_others = false;
    for (const struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++) {
        bool has_qos = !strcmp(job->qos, own->qos);
        has_others |= !has_qos && job->rules == own;
        elsewhere = !elsewhere && has_qos && job->rules != own ? job->partition : elsewhere;
    }
    return has_others ? elsewhere : NULL;
}

void dump_warn_of_shared_qos(struct dump *dump)
{
    const struct site_rules *rules = &dump->site.rules;
    for (size_t p = 0; p < rules->partition_count; p++) {
        const struct site_partition *partition = &rules->partitions[p];
        if (!*partition->qos ||
            site_table_find(&dump->site.tables[SITE_PARTITIONS], "qos", partition->qos) < p ||
            !limits_totals(&dump->site.tables[SITE_LIMITS], partition->qos))
            continue;
        const char *other = sharing_partition(dump, partition);
        if (other)
            diag_warn(dump->diag,
                      "not modelled: jobs in the partitions %s and %s share the limits of the QOS "
                      "%s; a simulation counts them apart, so their waits may come out too short",
                      escaped(partition->name).text, escaped(other).text,
                      escaped(partition->qos).text);
    }
}

bool dump_read_accounts(struct dump *dump)
{
    if (!dump_read_rows(dump, "sacctmgr-assoc.txt", read_listed_parent) ||
        !dump_read(dump, "sacctmgr-dump.cfg", read_dumped_parents) ||
        !dump_read_rows(dump, "sshare.txt", read_indented_parent) ||
        !dump_read_rows(dump, "sacctmgr-assoc.txt", read_association) ||
        !dump_read_rows(dump, "sshare.txt", read_usage) ||
        !dump_read_rows(dump, "sacctmgr-qos.txt", read_qos))
        return false;
    report_gaps(dump);
    return true;
}
