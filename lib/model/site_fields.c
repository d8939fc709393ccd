#include "model/site_fields.h"

#include "base/format.h"
#include "base/parse.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define PREEMPT_MODES "CANCEL|REQUEUE|WITHIN|OFF|PRIORITY||CLUSTER"

#define AT(member) offsetof(struct site_settings, member)
#define SCHEDULER(member, type, fallback)                                                          \
    {                                                                                              \
#member, type, AT(member), fallback, .group = "SchedulerParameters"                        \
    }
#define PREEMPTION(member, type, fallback)                                                         \
    {                                                                                              \
#member "|preempt_" #member, type, AT(member), fallback, .group = "PreemptParameters"      \
    }
const struct site_field setting_fields[] = {
    {"dump_time", FIELD_SECONDS, AT(dump_time), .fallback = "-1"},
    {"SchedulerType", FIELD_CHOICE, AT(scheduler_type), .words = "sched/backfill|sched/builtin"},
    {"SelectType", FIELD_CHOICE, AT(select_type),
     .words = "select/cons_tres|select/cons_res|select/linear"},
    {"SelectTypeParameters", FIELD_FLAGS, AT(select_flags),
     .words = "CR_LLN||CR_CPU|CR_CORE|CR_MEMORY|CR_CPU_MEMORY|CR_CORE_MEMORY|CR_ONE_TASK_PER_CORE|"
              "CR_CORE_DEFAULT_DIST_BLOCK|CR_PACK_NODES"},
    {"TopologyPlugin", FIELD_CHOICE, AT(topology_plugin),
     .words = "topology/flat|topology/none|topology/default|topology/tree"},
    {"TopologyParam", FIELD_FLAGS, AT(topology_flags),
     .words = "TopoOptional||RoutePart|RouteTree|SwitchAsNodeRank|BlockAsNodeRank"},
    SCHEDULER(sched_interval, FIELD_SECONDS, "60"),
    SCHEDULER(batch_sched_delay, FIELD_SECONDS, "3"),
    SCHEDULER(default_queue_depth, FIELD_COUNT, "100"),
    SCHEDULER(partition_job_depth, FIELD_COUNT, "0"),
    SCHEDULER(sched_max_job_start, FIELD_COUNT, "0"),
    SCHEDULER(defer, FIELD_SWITCH, "no"),
    SCHEDULER(defer_batch, FIELD_SWITCH, "no"),
    SCHEDULER(assoc_limit_stop, FIELD_SWITCH, "no"),
    SCHEDULER(bf_interval, FIELD_SECONDS, "30"),
    SCHEDULER(bf_resolution, FIELD_SECONDS, "60"),
    SCHEDULER(bf_window, FIELD_MINUTES, "1440"),
    SCHEDULER(bf_window_linear, FIELD_SECONDS, "0"),
    SCHEDULER(bf_min_age_reserve, FIELD_SECONDS, "0"),
    SCHEDULER(bf_min_prio_reserve, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_test, FIELD_COUNT, "500"),
    SCHEDULER(bf_max_job_start, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_part, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_user, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_assoc, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_user_part, FIELD_COUNT, "0"),
    SCHEDULER(bf_max_job_array_resv, FIELD_COUNT, "20"),
    SCHEDULER(bf_node_space_size, FIELD_COUNT, "0"),
    SCHEDULER(bf_job_part_count_reserve, FIELD_COUNT, "0"),
    SCHEDULER(bf_busy_nodes, FIELD_SWITCH, "no"),
    SCHEDULER(bf_one_resv_per_job, FIELD_SWITCH, "no"),
    SCHEDULER(requeue_delay, FIELD_SECONDS, NULL),
    {"PriorityType", FIELD_CHOICE, AT(priority_type),
     .words = "priority/basic|priority/multifactor"},
    {"PriorityFlags", FIELD_FLAGS, AT(priority_flags),
     .words = "ACCRUE_ALWAYS|NO_FAIR_TREE|INCR_ONLY|MAX_TRES|MAX_TRES_GRES|NO_NORMAL_ALL|"
              "NO_NORMAL_ASSOC|NO_NORMAL_PART|NO_NORMAL_QOS|NO_NORMAL_TRES|SMALL_RELATIVE_TO_TIME||"
              "CALCULATE_RUNNING|FAIR_TREE"},
    {"PriorityWeightAge", FIELD_NUMBER, .offset = AT(weight_age)},
    {"PriorityWeightAssoc", FIELD_NUMBER, .offset = AT(weight_assoc)},
    {"PriorityWeightFairShare", FIELD_NUMBER, .offset = AT(weight_fair_share)},
    {"PriorityWeightJobSize", FIELD_NUMBER, .offset = AT(weight_job_size)},
    {"PriorityWeightPartition", FIELD_NUMBER, .offset = AT(weight_partition)},
    {"PriorityWeightQOS", FIELD_NUMBER, .offset = AT(weight_qos)},
    {"PriorityWeightTRES", FIELD_WEIGHTS, .offset = AT(weight_tres)},
    {"PriorityDecayHalfLife", FIELD_MINUTES, AT(half_life), .fallback = "7-0"},
    {"PriorityCalcPeriod", FIELD_MINUTES, AT(calc_period), .fallback = "5"},
    {"PriorityMaxAge", FIELD_MINUTES, AT(max_age), .fallback = "7-0"},
    {"PriorityFavorSmall", FIELD_SWITCH, .offset = AT(favor_small)},
    {"FairShareDampeningFactor", FIELD_NUMBER, AT(dampening), .fallback = "1"},
    {"PreemptType", FIELD_CHOICE, AT(preempt_type),
     .words = "preempt/none|preempt/qos|preempt/partition_prio"},
    {"PreemptMode", FIELD_FLAGS, AT(preempt_mode), .words = PREEMPT_MODES},
    {"PreemptExemptTime", FIELD_MINUTES, AT(preempt_exempt_time), .fallback = "0"},
    PREEMPTION(reorder_count, FIELD_COUNT, "1"),
    PREEMPTION(min_exempt_priority, FIELD_COUNT, "0"),
    PREEMPTION(youngest_first, FIELD_SWITCH, "no"),
    PREEMPTION(strict_order, FIELD_SWITCH, "no"),
    {"JobRequeue", FIELD_SWITCH, AT(job_requeue), .fallback = "1"},
    {"cred_expire", FIELD_SECONDS, AT(cred_expire), "120", .group = "AuthInfo"},
    {"OverTimeLimit", FIELD_MINUTES, AT(over_time_limit), .fallback = "0"},
    {"KillWait", FIELD_SECONDS, AT(kill_wait), .fallback = "30"},
    {0},
};

#undef AT
#define AT(member) offsetof(struct site_partition, member)
const struct site_field partition_fields[] = {
    {"Default", FIELD_SWITCH, AT(is_default), .column = "default"},
    {"PriorityTier", FIELD_COUNT, AT(tier), "1", .column = "tier"},
    {"PriorityJobFactor", FIELD_NUMBER, AT(priority), "1", .column = "priority"},
    {"MaxTime", FIELD_MINUTES, AT(max_time), "UNLIMITED", .column = "max_time"},
    {"DefaultTime", FIELD_MINUTES, AT(default_time), .column = "default_time"},
    {"OverTimeLimit", FIELD_MINUTES, AT(over_time_limit), .column = "over_time_limit"},
    {"QOS", FIELD_NAMES, AT(qos), .column = "qos"},
    {"PreemptMode", FIELD_FLAGS, AT(preempt_mode), NULL, "preempt_mode", .words = PREEMPT_MODES},
    {"GraceTime", FIELD_SECONDS, AT(grace_time), "0", .column = "grace_time"},
    {"State", FIELD_CHOICE, AT(state), NULL, "state", .words = "UP|DOWN|DRAIN|INACTIVE"},
    {"LLN", FIELD_SWITCH, AT(least_loaded), .column = "least_loaded"},
    {"Exclusive", FIELD_SWITCH, AT(exclusive), .column = "exclusive"},
    {"TRESBillingWeights", FIELD_WEIGHTS, AT(billing), .column = "billing_weights"},
    {0},
};

#undef AT
#define AT(member) offsetof(struct site_qos, member)
const struct site_field qos_fields[] = {
    {"Priority", FIELD_NUMBER, AT(priority), .column = "priority"},
    {"Preempt", FIELD_NAMES, AT(preempts), .column = "preempts"},
    {"PreemptMode", FIELD_FLAGS, AT(preempt_mode), NULL, "preempt_mode", .words = PREEMPT_MODES},
    {"PreemptExemptTime", FIELD_MINUTES, AT(exempt_time), .column = "exempt_time"},
    {"GraceTime", FIELD_SECONDS, AT(grace_time), "0", .column = "grace_time"},
    {"UsageFactor", FIELD_NUMBER, AT(usage_factor), "1", .column = "usage_factor"},
    {"MinPrioThreshold|MinPrioThres", FIELD_COUNT, AT(min_prio_reserve),
     .column = "min_prio_reserve"},
    {"Flags", FIELD_FLAGS, AT(flags), NULL, "flags",
     .words = "NoReserve|PartitionTimeLimit|OverPartQOS||DenyOnLimit|RequiresReservation|"
              "PartitionMaxNodes|"
              "PartitionMinNodes|UsageFactorSafe|NoDecay|EnforceUsageThreshold|PartQOS"},
    {0},
};

#undef AT
#define AT(member) offsetof(struct site_association, member)
const struct site_field association_fields[] = {
    {"Fairshare|Share|Shares", FIELD_NUMBER, AT(shares), "1", .column = "weight"},
    {"user", FIELD_NAMES, AT(user), .column = "user"},
    {"inherits", FIELD_SWITCH, AT(inherits), .column = "inherits"},
    {"Priority", FIELD_NUMBER, AT(priority), .column = "priority"},
    {"QOS|DefaultQOS", FIELD_NAMES, AT(qos), .column = "qos"},
    {"RawUsage", FIELD_NUMBER, AT(usage), .column = "usage"},
    {"live_usage", FIELD_NUMBER, AT(live_usage), .column = "live_usage"},
    {0},
};

const struct site_field node_fields[] = {
    {"Features|Feature|AvailableFeatures", FIELD_NAMES, offsetof(struct site_node, features),
     .column = "features"},
    {"Weight", FIELD_COUNT, offsetof(struct site_node, weight), "1", .column = "weight"},
    {0},
};

int word_position(const char *words, const char *word, size_t length)
{
    for (int position = 0;; position++) {
        size_t own = strcspn(words, "|");
        if (own == length && !strncasecmp(words, word, length))
            return position;
        if (!words[own])
            return -1;
        words += own + 1;
    }
}

static bool is_one_of(const char *words, const char *text)
{
    return word_position(words, text, strlen(text)) >= 0;
}

const struct site_field *site_field_named(const struct site_field *fields, const char *key)
{
    while (fields->keys && !is_one_of(fields->keys, key))
        fields++;
    return fields->keys ? fields : NULL;
}

bool slurm_unset(const char *text)
{
    return is_one_of("|(null)|N/A|NONE|None assigned|Unknown", text);
}

bool parse_slurm_count(const char *text, int plain, double *count)
{
    static const char suffixes[] = "KMGTPkmgtp";
    char digits[64];
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, text[length - 1]) : NULL;
    if (length >= sizeof digits)
        return false;
    snprintf(digits, sizeof digits, "%.*s", (int)length - (suffix != NULL), text);
    if (!parse_number(digits, count) || *count < 0)
        return false;
    if (suffix)
        *count = ldexp(*count, 10 * ((int)(suffix - suffixes) % 5 + 1 - plain));
    return true;
}

bool parse_slurm_time(const char *text, usec *time)
{
    if (slurm_unset(text) || is_one_of("UNLIMITED|INFINITE|-1", text)) {
        *time = slurm_unset(text) ? TIME_NONE : TIME_NEVER;
        return true;
    }
    /* The other forms are completed to ones that parse_duration reads. */
    char whole[64];
    int length = (int)strspn(text, "0123456789:-");
    const char *colon = strchr(text, ':'), *rest = "";
    if (strchr(text, '-'))
        rest = !colon ? ":00:00" : colon == strrchr(text, ':') ? ":00" : "";
    else if (!colon)
        rest = "m";
    if (!is_one_of("| min", text + length))
        return parse_duration(text, time);
    snprintf(whole, sizeof whole, "%.*s%s", length, text, rest);
    return length < 32 && parse_duration(whole, time);
}

static bool parse_seconds_field(const char *text, usec *time)
{
    *time = TIME_NEVER;
    return is_one_of("-1|UNLIMITED|INFINITE", text) || (parse_seconds(text, time) && *time >= 0);
}

static enum field_result parse_flags(const char *words, const char *text, unsigned *flags)
{
    enum field_result result = FIELD_OK;
    *flags = 0;
    for (size_t length; *(text += strspn(text, ",| ")); text += length) {
        length = strcspn(text, ",| ");
        int position = word_position(words, text, length);
        if (position < 0)
            result = FIELD_PARTLY;
        else if (position < word_position(words, "", 0))
            *flags |= 1U << position;
    }
    return result;
}

static enum field_result parse_weights(const char *text, struct tres_weights *weights,
                                       struct arena *arena)
{
    enum field_result result = FIELD_OK;
    char *rest = arena_text(arena, text, strlen(text));
    *weights = (struct tres_weights){
        .given = true, .by_type = arena_array(arena, struct type_weight, strlen(text) / 10 + 1)};
    for (char *value; !arena->failed && (value = strsep(&rest, ",|"));) {
        const char *name = strsep(&value, "=");
        bool is_memory = !strcasecmp(name, "mem");
        double weight, unit = 1;
        /* A suffix names the amount that the weight is for. */
        char *suffix = value ? value + strspn(value, "0123456789.") : NULL;
        if (!value ||
            (*suffix && !parse_slurm_count((char[]){'1', *suffix, 0}, 2 * is_memory, &unit)))
            return FIELD_INVALID;
        *suffix = '\0';
        if (!parse_number(value, &weight))
            return FIELD_INVALID;
        weight /= unit;
        if (is_memory)
            weights->memory = weight;
        else if (!strcasecmp(name, "cpu"))
            weights->cpu = weight;
        else if (!strcasecmp(name, "node"))
            weights->node = weight;
        else if (!strcasecmp(name, "gres/gpu"))
            weights->gpu = weight;
        else if (!strncasecmp(name, "gres/gpu:", 9))
            weights->by_type[weights->type_count++] = (struct type_weight){name + 9, weight};
        else
            result = FIELD_PARTLY;
    }
    return result;
}

static bool is_time(const struct site_field *field)
{
    return field->type == FIELD_SECONDS || field->type == FIELD_MINUTES;
}

static bool parse_plain(const struct site_field *field, const char *text, bool slurm_spelling,
                        void *value)
{
    switch (field->type) {
    case FIELD_COUNT:
        return parse_integer(text, value) && *(int64_t *)value >= 0;
    case FIELD_NUMBER:
        return parse_number(text, value) && *(double *)value >= 0;
    case FIELD_SWITCH:
        *(bool *)value = is_one_of("yes|1|true", text);
        return *(bool *)value || is_one_of("no|0|false", text);
    case FIELD_CHOICE:
        *(int *)value = word_position(field->words, text, strlen(text));
        return *(int *)value >= 0;
    default:
        return field->type == FIELD_MINUTES && slurm_spelling ? parse_slurm_time(text, value)
                                                              : parse_seconds_field(text, value);
    }
}

enum field_result site_field_parse(const struct site_field *field, const char *text,
                                   bool slurm_spelling, void *record, struct arena *arena)
{
    void *value = (char *)record + field->offset;
    bool unset = slurm_spelling ? slurm_unset(text) : !*text;
    if (field->type == FIELD_NAMES) {
        *(const char **)value = unset ? "" : text;
        return FIELD_OK;
    }
    if (unset && field->fallback)
        return site_field_parse(field, field->fallback, true, record, arena);
    if (unset && is_time(field))
        *(usec *)value = TIME_NONE;
    if (unset)
        return FIELD_OK;
    if (field->type == FIELD_FLAGS)
        return parse_flags(field->words, text, value);
    if (field->type == FIELD_WEIGHTS)
        return parse_weights(text, value, arena);
    return parse_plain(field, text, slurm_spelling, value) ? FIELD_OK : FIELD_INVALID;
}

const char *site_field_expected(const struct site_field *field)
{
    static const char *const texts[] = {
        [FIELD_COUNT] = "a whole number of at least 0",
        [FIELD_NUMBER] = "a number of at least 0",
        [FIELD_SWITCH] = "yes or no",
        [FIELD_SECONDS] = "seconds",
        [FIELD_MINUTES] = "a time such as 1-12:00:00",
        [FIELD_WEIGHTS] = "weights of CPU, Mem, Node and GRES/gpu, such as CPU=1,GRES/gpu=8",
        [FIELD_NAMES] = "names",
    };
    return field->words ? field->words : texts[field->type];
}

/* A list with `|` between its items, and without those that the field does not model. */
static const char *modelled_items(const struct site_field *field, const char *text, void *record,
                                  struct arena *arena)
{
    char *rest = arena_text(arena, text, strlen(text));
    char *list = arena_alloc(arena, strlen(text) + 1, 1), *end = list;
    for (char *item; !arena->failed && (item = strsep(&rest, ",|"));)
        if (*item && site_field_parse(field, item, true, record, arena) == FIELD_OK)
            end = stpcpy(end == list ? end : stpcpy(end, "|"), item);
    return list ? list : "";
}

static size_t setting_row(struct site_table *table, const struct site_field *field)
{
    for (size_t row = 0; row < table->count; row++)
        if (is_one_of(field->keys, site_cell(table, row, "name")))
            return row;
    size_t row = site_table_add_row(table);
    const char *name = arena_text(table->arena, field->keys, strcspn(field->keys, "|"));
    site_put(table, row, "name", name ? name : "");
    return row;
}

enum field_result site_store(struct site_table *table, size_t row, const struct site_field *field,
                             const char *text)
{
    union {
        struct site_settings settings;
        struct site_partition partition;
        struct site_qos qos;
        struct site_association association;
    } record = {0};
    enum field_result result = site_field_parse(field, text, true, &record, table->arena);
    if (result == FIELD_INVALID)
        return result;
    if (slurm_unset(text))
        text = "";
    else if (field->type >= FIELD_FLAGS)
        text = modelled_items(field, text, &record, table->arena);
    if (!field->column)
        site_put(table, setting_row(table, field), "value", text);
    else if (!is_time(field) || !*text)
        site_put(table, row, field->column, text);
    else if (*(usec *)(void *)((char *)&record + field->offset) == TIME_NEVER)
        site_put(table, row, field->column, "unlimited");
    else
        site_put_time(table, row, field->column,
                      *(usec *)(void *)((char *)&record + field->offset));
    return result;
}
