/* Binds a site's partitions, QOS and nodes to the cluster. Without a site, the rules are those of
 * a Slurm that has no settings. */
#include "policy/slurm/requests.h"

#include "model/fields.h"
#include "model/site_fields.h"

#include <string.h>

static void *default_record(struct slurm *slurm, const struct site_field *fields, size_t size)
{
    void *record = arena_alloc(slurm->arena, 1, size);
    for (; record && fields->keys; fields++)
        (void)site_field_parse(fields, "", true, record, slurm->arena);
    return record;
}

/* A sweep that enlarges the cluster names the copies of a node NAME~2, NAME~3 and so on. */
static void inherit_from_original(struct slurm *slurm, uint32_t n)
{
    const char *name = slurm->cluster->nodes[n].name, *mark = strrchr(name, '~');
    uint32_t original =
        mark ? intern_find(&slurm->node_names, name, (size_t)(mark - name)) : NO_NAME;
    if (original != NO_NAME) {
        slurm->nodes[n].weight = slurm->nodes[original].weight;
        slurm->nodes[n].features = slurm->nodes[original].features;
    }
}

static bool load_nodes(struct slurm *slurm)
{
    const struct cluster *cluster = slurm->cluster;
    slurm->words = cluster->node_count / 64 + 1;
    slurm->nodes = arena_array(slurm->arena, struct slurm_node, cluster->node_count);
    slurm->booked = arena_array(slurm->arena, struct booked_word, slurm->words);
    slurm->groups = arena_array(slurm->arena, struct slurm_group, cluster->gpu_group_count);
    slurm->used_share = arena_array(slurm->arena, int32_t, (size_t)cluster->gpus);
    slurm->still_used = arena_array(slurm->arena, int32_t, (size_t)cluster->gpus);
    node_word **sets[] = {
        &slurm->with_free_gpus, &slurm->up,         &slurm->usable,        &slurm->open,
        &slurm->spare,          &slurm->candidates, &slurm->within_limits, &slurm->with_whole_gpus};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        *sets[i] = arena_array(slurm->arena, node_word, slurm->words);
    if (!reserved_nodes_init(&slurm->reserved, &slurm->workload->reservations, slurm->words,
                             slurm->arena))
        return false;
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        const struct node *node = &cluster->nodes[n];
        slurm->nodes[n] = (struct slurm_node){node->cpu_milli,
                                              node->memory_mb,
                                              1,
                                              "",
                                              node->first_group,
                                              .group_count = node->gpu_group_count};
        node_set_put(slurm->with_free_gpus, n, node->gpu_group_count);
        if (intern(&slurm->node_names, node->name, strlen(node->name)) == NO_NAME)
            return false;
    }
    for (size_t group = 0; group < cluster->gpu_group_count; group++) {
        const struct gpu_group *row = &cluster->gpu_groups[group];
        slurm->groups[group].free_share = slurm->groups[group].idle_share =
            (int64_t)row->gpus * WHOLE_GPU;
        slurm->nodes[row->node].types |= type_bit(row->type);
    }
    for (size_t i = slurm->rules->node_count; i--;) {
        const struct site_node *row = &slurm->rules->nodes[i];
        uint32_t n = intern_find(&slurm->node_names, row->name, strlen(row->name));
        if (n != NO_NAME) {
            slurm->nodes[n].weight = row->weight;
            slurm->nodes[n].features = row->features;
        }
    }
    for (uint32_t n = 0; n < cluster->node_count; n++)
        inherit_from_original(slurm, n);
    slurm->up_is_stale = true;
    return true;
}

static void add_member(struct slurm *slurm, struct slurm_partition *partition, uint32_t n)
{
    const struct node *node = &slurm->cluster->nodes[n];
    node_set_put(partition->nodes, n, true);
    partition->node_count++;
    partition->cpus += node->cpu_milli < UNLIMITED ? (double)node->cpu_milli / MILLI_PER_CPU : 0;
    partition->memory_mb += node->memory_mb < UNLIMITED ? (double)node->memory_mb : 0;
    for (uint32_t i = 0; i < node->gpu_group_count; i++) {
        const struct gpu_group *group = &slurm->cluster->gpu_groups[node->first_group + i];
        partition->gpus += group->gpus;
        partition->gpus_by_type[group->type] += group->gpus;
    }
}

static bool load_partitions(struct slurm *slurm)
{
    const struct cluster *cluster = slurm->cluster;
    size_t count = cluster->partitions.count;
    const struct site_partition *plain = default_record(slurm, partition_fields, sizeof *plain);
    slurm->partitions = arena_array(slurm->arena, struct slurm_partition, count + 1);
    for (size_t p = 0; slurm->partitions && p <= count; p++)
        slurm->partitions[p] = (struct slurm_partition){
            plain, .nodes = arena_array(slurm->arena, node_word, slurm->words)};
    if (slurm->arena->failed)
        return false;
    slurm->default_partition = &slurm->partitions[count];
    for (size_t i = 0; i < slurm->rules->partition_count; i++) {
        const struct site_partition *row = &slurm->rules->partitions[i];
        uint32_t p = intern_find(&cluster->partitions, row->name, strlen(row->name));
        slurm->top_partition = fmax(slurm->top_partition, row->priority);
        if (p != NO_NAME)
            slurm->partitions[p].rules = row;
        if (p != NO_NAME && row->is_default)
            slurm->default_partition = &slurm->partitions[p];
    }
    for (size_t p = 0; p <= count; p++)
        slurm->allows_overruns |=
            site_over_time_limit(slurm->settings, slurm->partitions[p].rules) > 0;
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        add_member(slurm, &slurm->partitions[count], n);
        for (uint32_t i = 0; i < cluster->nodes[n].partition_count; i++)
            add_member(slurm, &slurm->partitions[cluster->nodes[n].partitions[i]], n);
    }
    return true;
}

struct slurm_partition *slurm_partition_named(struct slurm *slurm, const char *name, size_t length)
{
    uint32_t p = intern_find(&slurm->cluster->partitions, name, length);
    return !slurm->cluster->partitions.count ? slurm->partitions
           : p == NO_NAME                    ? NULL
                                             : &slurm->partitions[p];
}

static bool load_qos(struct slurm *slurm)
{
    size_t count = slurm->rules->qos_count;
    if (!(slurm->qos = arena_array(slurm->arena, struct slurm_qos, count + 1)))
        return false;
    for (size_t q = 0; q < count; q++)
        if (intern(&slurm->qos_names, slurm->rules->qos[q].name,
                   strlen(slurm->rules->qos[q].name)) != q)
            return false;
    for (size_t q = 0; q <= count; q++) {
        struct slurm_qos *qos = &slurm->qos[q];
        qos->rules = q < count ? &slurm->rules->qos[q]
                               : default_record(slurm, qos_fields, sizeof *qos->rules);
        qos->preempts = arena_array(slurm->arena, bool, count + 1);
        if (slurm->arena->failed)
            return false;
        slurm->top_qos = fmax(slurm->top_qos, qos->rules->priority);
        const char *list = qos->rules->preempts, *name;
        for (size_t length; next_item(&list, &name, &length);) {
            uint32_t victim = intern_find(&slurm->qos_names, name, length);
            if (victim == NO_NAME)
                diag_warn(slurm->diag,
                          "slurm: the QOS \"%s\" preempts \"%.*s\", which the site lacks",
                          escaped(qos->rules->name).text, (int)length, escaped(name).text);
            else
                qos->preempts[victim] = qos->preempts_any = true;
        }
        if (qos->preempts_any && slurm->settings->preempt_type != PREEMPT_BY_QOS)
            diag_warn(slurm->diag,
                      "slurm: the QOS \"%s\" preempts nothing without PreemptType=preempt/qos",
                      escaped(qos->rules->name).text);
    }
    return true;
}

const struct slurm_qos *slurm_qos_named(const struct slurm *slurm, const char *name)
{
    uint32_t q = intern_find(&slurm->qos_names, name, strlen(name));
    return &slurm->qos[q == NO_NAME ? slurm->rules->qos_count : q];
}

bool slurm_load_tables(struct slurm *slurm, const struct site_rules *rules)
{
    if (!rules) {
        struct site_rules *plain = arena_array(slurm->arena, struct site_rules, 1);
        struct site_settings *settings = default_record(slurm, setting_fields, sizeof *settings);
        if (!plain || !settings)
            return false;
        plain->settings = *settings;
        plain->settings.requeue_delay = settings->cred_expire;
        rules = plain;
    }
    slurm->rules = rules;
    slurm->settings = &rules->settings;
    return load_nodes(slurm) && load_partitions(slurm) && load_qos(slurm);
}
