/* The settings of the whole cluster, from scontrol show config or from slurm.conf. */
#include "trace/import/slurm_site/dump.h"

/* Settings that affect scheduling and are not modelled, with the values that are harmless. */
static const struct {
    const char *key, *harmless;
} unmodelled[] = {
    {"JobSubmitPlugins", ""},
    {"PriorityUsageResetPeriod", ""},
    {"PrioritySiteFactorPlugin", "site_factor/none"},
    {"MCSPlugin", "mcs/none"},
    {"CompleteWait", "0|0 sec"},
    {"SuspendTime", "INFINITE|-1"},
    {"Licenses", ""},
    {"FederationParameters", ""},
    {"BurstBufferType", ""},
};

/* Items of SchedulerParameters and PreemptParameters that only bound the controller's own work, or
 * have nothing to do with the order of jobs. */
static const char harmless_items[] =
    "bf_continue|bf_max_time|bf_yield_interval|bf_yield_sleep|bf_yield_rpc_cnt|"
    "bf_running_job_reserve|build_queue_timeout|max_rpc_cnt|max_sched_time|sched_min_interval|"
    "max_array_tasks|max_script_size|max_submit_line_size|kill_invalid_depend|enable_user_top|"
    "nohold_on_prolog_fail|salloc_wait_nodes|sbatch_wait_nodes|no_env_cache|Ignore_NUMA|"
    "step_retry_count|step_retry_time|max_depend_depth|disable_job_shrink|enable_hetjob_steps|"
    "disable_hetjob_steps|send_user_signal|no_backup_scheduling|permit_job_expansion|"
    "enable_job_state_cache|ignore_prefer_validation|ignore_constraint_validation|allow_zero_lic";

static void put_setting(struct dump *dump, const char *name, const char *value)
{
    struct site_table *table = &dump->site.tables[SITE_SETTINGS];
    size_t row = site_table_add_row(table);
    site_put(table, row, "name", name);
    site_put(table, row, "value", value);
}

static bool store_setting(struct dump *dump, const char *key, const char *value)
{
    struct dump_record record = {{key}, {value}, 1};
    return dump_store_fields(dump, SITE_SETTINGS, NO_ROW, setting_fields, &record);
}

static bool read_items(struct dump *dump, const char *key, const char *list)
{
    char *rest = arena_text(&dump->arena, list, strlen(list));
    for (char *value; (value = strsep(&rest, ","));) {
        const char *item = trim_spaces(strsep(&value, "="));
        const struct site_field *field = site_field_named(setting_fields, item);
        if (field && field->group && !store_setting(dump, item, value ? value : "yes"))
            return false;
        if (!field && *item && strcasecmp(key, "AuthInfo") != 0 &&
            word_position(harmless_items, item, strlen(item)) < 0)
            dump_unmodelled(dump, item, key, value ? value : "yes");
    }
    return true;
}

static bool read_setting(struct dump *dump, const char *key, const char *value)
{
    size_t length = strlen(key);
    if (!strcasecmp(key, "AccountingStorageEnforce"))
        dump->enforces_limits =
            strcasestr(value, "limits") || strcasestr(value, "safe") || !strcasecmp(value, "all");
    if (!strcasecmp(key, "SelectTypeParameters"))
        dump->counts_memory = strcasestr(value, "memory");
    if (slurm_unset(value))
        return true;
    if (!strcasecmp(key, "ClusterName") && !dump->cluster)
        dump->cluster = dump_keep(dump, value, strlen(value));
    if (!strcasecmp(key, "SLURM_VERSION"))
        put_setting(dump, "scheduler_version",
                    dump->version = dump_keep(dump, value, strlen(value)));
    if (!strcasecmp(key, "PrivateData") && strcasestr(value, "jobs"))
        diag_warn(dump->diag,
                  "PrivateData=%s: the log has all users' jobs only if an operator "
                  "made the dump",
                  escaped(value).text);
    for (size_t i = 0; i < COUNT_OF(unmodelled); i++)
        if (!strcasecmp(key, unmodelled[i].key) &&
            word_position(unmodelled[i].harmless, value, strlen(value)) < 0)
            dump_unmodelled(dump, unmodelled[i].key, "", value);
    if (word_position("SchedulerParameters|PreemptParameters|AuthInfo", key, length) >= 0)
        return read_items(dump, key, value);
    return store_setting(dump, key, value);
}

/* Slurm 20.11 and earlier had a lower default for the depth of backfill. */
static bool store_old_defaults(struct dump *dump)
{
    const struct site_table *table = &dump->site.tables[SITE_SETTINGS];
    return !dump->version || strverscmp(dump->version, "21") > 0 ||
           site_table_find(table, "name", "bf_max_job_test") != NO_ROW ||
           store_setting(dump, "bf_max_job_test", "100");
}

static bool read_shown_config(struct dump *dump)
{
    for (char *line; (line = import_line(&dump->import));) {
        char *key = strsep(&line, "=");
        if (line && !read_setting(dump, trim_spaces(key), trim_spaces(line)))
            return false;
    }
    return store_old_defaults(dump);
}

static bool read_conf_line(struct dump *dump, const struct dump_record *record)
{
    const char *first = record->keys[0];
    if (word_position("NodeName|PartitionName|NodeSet|DownNodes", first, strlen(first)) >= 0)
        return true;
    for (size_t i = 0; i < record->count; i++)
        if (!read_setting(dump, record->keys[i], record->values[i]))
            return false;
    return true;
}

static bool read_time(struct dump *dump)
{
    char *line = import_line(&dump->import);
    return !line || import_time(&dump->import, "time", trim_spaces(line), &dump->time);
}

bool dump_read_settings(struct dump *dump)
{
    put_setting(dump, "format_version", dump_format(dump, "%d", SITE_FORMAT_VERSION));
    put_setting(dump, "scheduler", "slurm");
    if (!dump_read(dump, "time", read_time))
        return false;
    dump->enforces_limits = dump->counts_memory = true;
    if (dump_has(dump, "scontrol-config.txt"))
        return dump_read(dump, "scontrol-config.txt", read_shown_config);
    if (!dump_has(dump, "slurm.conf")) {
        diag_warn(dump->diag, "there is no scontrol-config.txt or slurm.conf, so backfill with "
                              "stock timers, basic priority and no preemption are assumed");
        return true;
    }
    dump->enforces_limits = false;
    if (!dump_read_conf(dump, "slurm.conf", read_conf_line))
        return false;
    /* The default has been multifactor since Slurm 23.11, and basic before. */
    const struct site_table *table = &dump->site.tables[SITE_SETTINGS];
    if (site_table_find(table, "name", "PriorityType") != NO_ROW)
        return true;
    diag_warn(dump->diag, DIAG_NOTE "slurm.conf sets no PriorityType; multifactor is assumed");
    return store_setting(dump, "PriorityType", "priority/multifactor");
}
