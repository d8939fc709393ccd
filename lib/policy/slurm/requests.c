/* What a job asks of Slurm beyond its resources: partitions, a time limit, certain nodes, and its
 * place in an array or a heterogeneous job. */
#include "policy/slurm/requests.h"
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"

#include "base/arena_text.h"
#include "base/parse.h"
#include "model/fields.h"
#include "model/site_fields.h"
#include "policy/own_quotas.h"

#include <string.h>

static const char *const column_names[SLURM_COLUMNS] = {
    "nice",           "requeue",     "exclusive",     "constraint", "node_list",
    "excluded_nodes", "array",       "array_limit",   "het_job",    "running_since",
    "running_on",     "requeued_at", "eligible_since"};

const char *slurm_spec_cell(struct slurm *slurm, const struct job_spec *spec,
                            enum slurm_column column)
{
    const struct jobs *jobs = slurm->workload->jobs;
    if (slurm->columns_seen != jobs->column_count)
        for (int i = 0; i < SLURM_COLUMNS; i++)
            slurm->columns[i] = jobs_column(jobs, column_names[i]);
    slurm->columns_seen = jobs->column_count;
    if (slurm->columns[column] == NO_COLUMN ||
        !arena_reserve(slurm->arena, slurm->cell, slurm->cell_capacity, job_cell_bytes(spec)))
        return "";
    return job_cell(jobs, spec, slurm->columns[column], slurm->cell);
}

const char *slurm_cell(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column)
{
    return slurm_spec_cell(slurm, job->job->spec, column);
}

static bool refuse_cell(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column,
                        const char *expected)
{
    return fail(slurm->diag, "%s:%u: %s: expected %s, got \"%s\"", slurm->workload->jobs->source,
                job->job->spec->line, column_names[column], expected,
                escaped(slurm_cell(slurm, job, column)).text);
}

static bool read_number(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column,
                        double *number)
{
    const char *text = slurm_cell(slurm, job, column);
    return !*text || (parse_number(text, number) && fabs(*number) < 1e12) ||
           refuse_cell(slurm, job, column, "a number");
}

bool slurm_read_time(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column,
                     usec *time)
{
    const char *text = slurm_cell(slurm, job, column);
    return !*text || parse_seconds(text, time) || refuse_cell(slurm, job, column, "seconds");
}

static bool read_switch(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column,
                        bool *value)
{
    const char *text = slurm_cell(slurm, job, column);
    int word = *text ? word_position("no|yes|false|true|0|1", text, strlen(text)) : *value;
    *value = word % 2;
    return word >= 0 || refuse_cell(slurm, job, column, "yes or no");
}

static int32_t count_items(const char *list)
{
    int32_t count = 0;
    const char *item;
    for (size_t length; next_item(&list, &item, &length);)
        count++;
    return count;
}

static void apply_restriction(struct slurm *slurm, enum slurm_column column, const char *text,
                              node_word *nodes)
{
    for (uint32_t n = 0; n < slurm->cluster->node_count; n++)
        node_set_put(nodes, n,
                     column == COLUMN_CONSTRAINT ? constraint_met(text, slurm->nodes[n].features)
                                                 : column == COLUMN_EXCLUDED_NODES);
    const char *name;
    for (size_t length; column != COLUMN_CONSTRAINT && next_item(&text, &name, &length);) {
        uint32_t n = intern_find(&slurm->node_names, name, length);
        if (n != NO_NAME)
            node_set_put(nodes, n, column == COLUMN_NODE_LIST);
    }
}

/* Narrows *set, which is NULL for all nodes, by one cell. Jobs with the same cells share their set.
 */
static bool restrict_nodes(struct slurm *slurm, const struct slurm_job *job,
                           enum slurm_column column, const node_word **set, uint32_t *restriction)
{
    const char *text = slurm_cell(slurm, job, column);
    if (!*text)
        return true;
    size_t known = slurm->restrictions.count + 1;
    uint32_t key[] = {*restriction, column, intern(&slurm->restrictions, text, strlen(text))};
    *restriction = intern(&slurm->restrictions, key, sizeof key);
    if (key[2] == NO_NAME || *restriction == NO_NAME ||
        !arena_reserve(slurm->arena, slurm->restricted_nodes, slurm->restriction_capacity,
                       known + 1))
        return fail_memory(slurm->diag);
    if (!slurm->restricted_nodes[*restriction]) {
        node_word *nodes = arena_array(slurm->arena, node_word, slurm->words);
        if (!nodes)
            return fail_memory(slurm->diag);
        apply_restriction(slurm, column, text, nodes);
        for (size_t word = 0; *set && word < slurm->words; word++)
            nodes[word] &= (*set)[word];
        slurm->restricted_nodes[*restriction] = nodes;
    }
    *set = slurm->restricted_nodes[*restriction];
    return true;
}

/* A node list that is too short for the job only says which nodes must be among its own. */
static bool read_node_choices(struct slurm *slurm, struct slurm_job *job)
{
    uint32_t restriction = NO_NAME, requirement = NO_NAME;
    int32_t listed = count_items(slurm_cell(slurm, job, COLUMN_NODE_LIST));
    bool is_short = listed < job->demand->nodes;
    job->names_its_nodes = listed && !is_short;
    return restrict_nodes(slurm, job, COLUMN_CONSTRAINT, &job->allowed, &restriction) &&
           (is_short ? restrict_nodes(slurm, job, COLUMN_NODE_LIST, &job->required, &requirement)
                     : restrict_nodes(slurm, job, COLUMN_NODE_LIST, &job->allowed, &restriction)) &&
           restrict_nodes(slurm, job, COLUMN_EXCLUDED_NODES, &job->allowed, &restriction);
}

static bool name_throttle(struct slurm *slurm, const struct slurm_job *job)
{
    struct quota_account *account = arena_array(slurm->arena, struct quota_account, 1);
    if (!account)
        return fail_memory(slurm->diag);
    account->name = arena_format(slurm->arena, "array=%s", slurm_cell(slurm, job, COLUMN_ARRAY));
    job->array->throttle = account;
    return !slurm->arena->failed || fail_memory(slurm->diag);
}

static bool join_array(struct slurm *slurm, struct slurm_job *job)
{
    const char *name = slurm_cell(slurm, job, COLUMN_ARRAY);
    double most = 0;
    if (!*name)
        return true;
    uint32_t id = intern(&slurm->arrays, name, strlen(name));
    if (id == NO_NAME ||
        !arena_reserve(slurm->arena, slurm->array_states, slurm->array_capacity, id + 1) ||
        (!slurm->array_states[id] &&
         !(slurm->array_states[id] = arena_array(slurm->arena, struct slurm_array, 1))))
        return fail_memory(slurm->diag);
    job->array = slurm->array_states[id];
    job->array->number = id + 1;
    if (!read_number(slurm, job, COLUMN_ARRAY_LIMIT, &most))
        return false;
    if (most < 1)
        return true;
    job->array->most = (int64_t)most;
    sched_set_quota_group(slurm->sched, job->job, job->array->number);
    return job->array->throttle || name_throttle(slurm, job);
}

bool slurm_read_request(struct slurm *slurm, struct slurm_job *job)
{
    const struct jobs *jobs = slurm->workload->jobs;
    const struct job_spec *spec = job->job->spec;
    job->demand = &job->job->profile->demand;
    job->may_requeue = slurm->settings->job_requeue;
    job->rights = (struct reservation_rights){-TIME_NEVER, NO_NAME, NO_NAME, NO_NAME, 0};
    if (!slurm_find_association(slurm, job) ||
        (slurm->workload->reservations.count &&
         !reservation_rights_of(&slurm->workload->reservations, jobs, spec, &job->rights)))
        return fail_memory(slurm->diag);
    job->qos = slurm_qos_named(slurm, interned_text(&jobs->classes, spec->class_name));
    return read_number(slurm, job, COLUMN_NICE, &job->nice) &&
           read_switch(slurm, job, COLUMN_REQUEUE, &job->may_requeue) &&
           read_switch(slurm, job, COLUMN_EXCLUSIVE, &job->exclusive) &&
           read_node_choices(slurm, job) && join_array(slurm, job) &&
           slurm_join_components(slurm, job);
}

static void offer_partition(struct slurm *slurm, struct slurm_job *job,
                            struct slurm_partition *partition,
                            void (*add)(struct slurm *slurm, struct slurm_entry entry))
{
    const struct site_partition *rules = partition->rules;
    struct slurm_entry entry = {job, partition, .limit = job->job->spec->estimate};
    if (entry.limit == TIME_NONE)
        entry.limit = usec_min(rules->default_time == TIME_NONE ? TIME_NEVER : rules->default_time,
                               usec_min(rules->max_time, NO_TIME_LIMIT));
    if (rules->state == PARTITION_DOWN || rules->state == PARTITION_INACTIVE ||
        (entry.limit > rules->max_time && !(job->qos->rules->flags & QOS_PARTITION_TIME_LIMIT)))
        return;
    slurm_allowed_nodes(slurm, &entry, slurm->spare);
    if (slurm_fits_empty(slurm, &entry, slurm->spare))
        add(slurm, entry);
}

void slurm_each_partition(struct slurm *slurm, struct slurm_job *job,
                          void (*add)(struct slurm *slurm, struct slurm_entry entry))
{
    const struct jobs *jobs = slurm->workload->jobs;
    const char *list =
        interned_text(&jobs->partitions, jobs->requests[job->job->spec->request].partition);
    const char *name;
    if (slurm->workload->ignores_partitions || !slurm->cluster->partitions.count) {
        offer_partition(slurm, job, &slurm->partitions[slurm->cluster->partitions.count], add);
        return;
    }
    if (!*list)
        offer_partition(slurm, job, slurm->default_partition, add);
    for (size_t length; next_item(&list, &name, &length);) {
        struct slurm_partition *partition = slurm_partition_named(slurm, name, length);
        if (partition)
            offer_partition(slurm, job, partition, add);
    }
}
