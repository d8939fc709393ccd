/* The choice of nodes, as select/cons_tres makes it without a topology. The nodes that have room
 * form runs of neighbours. Among nodes of one weight, those with more of the GPUs that a --gpus job
 * needs count as lighter. Of the runs of least weight, a job takes the one with the fewest free
 * CPUs that holds all of it, else the largest, and goes on with the rest. Within a run it takes the
 * one node with the fewest free CPUs that is enough, else nodes in order. With LLN it takes the
 * least loaded nodes instead, and under topology/tree switches.c chooses. The nodes that it
 * requires come before all others. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/offers.h"

#include "base/order.h"
#include "model/fields.h"

/* Neighbouring offers. */
struct node_run {
    struct node_offer *first, *end;
    int64_t amount, cpus, weight;
};

bool slurm_prepare_selection(struct slurm *slurm)
{
    slurm->offers = arena_array(slurm->arena, struct node_offer, slurm->cluster->node_count);
    slurm->chosen.parts = arena_array(slurm->arena, struct job_part,
                                      slurm->cluster->node_count + slurm->cluster->gpu_group_count);
    return !slurm->arena->failed && slurm_prepare_switches(slurm);
}

static int64_t part_of(const struct demand *demand, int64_t amount, int32_t gpus)
{
    return demand->gpus ? demand_part(demand, amount, gpus)
                        : amount / (demand->nodes ? demand->nodes : 1);
}

int32_t slurm_offer_of(const struct demand *demand, int64_t cpu_milli, int64_t memory_mb,
                       int64_t free_share)
{
    if (slurm_splits_freely(demand)) {
        int64_t idle = free_share / WHOLE_GPU,
                served = idle ? demand_served(demand, cpu_milli, memory_mb) : 0;
        return (int32_t)(idle < served ? idle : served);
    }
    int32_t gpus = demand->nodes ? demand->gpus_per_node : demand->gpus;
    return free_share >= (int64_t)gpus * demand->share &&
           cpu_milli >= part_of(demand, demand->cpu_milli, gpus) &&
           memory_mb >= part_of(demand, demand->memory_mb, gpus);
}

static inline int32_t best_offer(const struct slurm *slurm, const struct slurm_entry *entry,
                                 type_set types, uint32_t n, uint32_t *gpu_group)
{
    const struct slurm_node *node = &slurm->nodes[n];
    const struct demand *demand = entry->job->demand;
    *gpu_group = NO_GROUP;
    if (node->exclusive_jobs || (node->jobs && slurm_wants_whole_nodes(slurm, entry)))
        return 0;
    if (!demand->gpus)
        return slurm_offer_of(demand, node->cpu_milli, node->memory_mb, 0);
    int32_t best = 0;
    for (uint32_t group = node->first_group; group < node->first_group + node->group_count;
         group++) {
        int32_t offer = types & type_bit(slurm->cluster->gpu_groups[group].type)
                            ? slurm_offer_of(demand, node->cpu_milli, node->memory_mb,
                                             slurm->groups[group].free_share)
                            : 0;
        if (offer > best) {
            best = offer;
            *gpu_group = group;
        }
    }
    return best;
}

static int32_t offer_on(const struct slurm *slurm, const struct slurm_entry *entry, uint32_t node)
{
    uint32_t gpu_group;
    return best_offer(slurm, entry, slurm_all_types(entry->job), node, &gpu_group);
}

static node_word candidates(const struct slurm *slurm, const struct slurm_entry *entry,
                            const node_word *nodes, size_t word)
{
    return nodes[word] & (entry->job->demand->gpus ? slurm->with_free_gpus[word] : UINT64_MAX);
}

int32_t slurm_total_offer(const struct slurm *slurm, const struct slurm_entry *entry,
                          const node_word *nodes)
{
    int32_t total = 0, need = slurm_need(entry->job);
    for (size_t word = 0; word < slurm->words && total < need; word++)
        for (node_word rest = candidates(slurm, entry, nodes, word); rest && total < need;
             rest &= rest - 1)
            total += offer_on(slurm, entry, node_of_word(word, rest));
    return total;
}

static bool fits_empty_on(const struct slurm *slurm, const struct slurm_entry *entry,
                          const node_word *nodes, type_set types)
{
    const struct demand *demand = entry->job->demand;
    const node_word *required = entry->job->required;
    int32_t missing = slurm_need(entry->job);
    for (size_t word = 0; word < slurm->words && (missing > 0 || required); word++)
        for (node_word rest = nodes[word]; rest && (missing > 0 || required); rest &= rest - 1) {
            const struct node *node = &slurm->cluster->nodes[node_of_word(word, rest)];
            const struct gpu_group *groups = &slurm->cluster->gpu_groups[node->first_group];
            int32_t best =
                demand->gpus ? 0 : slurm_offer_of(demand, node->cpu_milli, node->memory_mb, 0);
            for (uint32_t i = 0; i < node->gpu_group_count; i++) {
                int32_t offer = slurm_offer_of(demand, node->cpu_milli, node->memory_mb,
                                               (int64_t)groups[i].gpus * WHOLE_GPU);
                best = types & type_bit(groups[i].type) && offer > best ? offer : best;
            }
            if (!best && required && required[word] & rest & -rest)
                return false;
            missing -= best;
        }
    return missing <= 0;
}

static bool is_least_loaded(const struct slurm *slurm, const struct slurm_entry *entry)
{
    return entry->partition->rules->least_loaded || slurm->settings->select_flags & SELECT_LLN;
}

/* LLN takes no notice of switches. */
static bool stays_in_one_fabric(const struct slurm *slurm, const struct slurm_entry *entry)
{
    return slurm->fabric_count > 1 && !is_least_loaded(slurm, entry);
}

static bool holds_when_empty(const struct slurm *slurm, const struct slurm_entry *entry,
                             const node_word *nodes)
{
    type_set rest = slurm_all_types(entry->job);
    for (size_t word = 0; entry->job->required && word < slurm->words; word++)
        if (entry->job->required[word] & ~nodes[word])
            return false;
    do
        if (fits_empty_on(slurm, entry, nodes, slurm_next_types(entry->job, &rest)))
            return true;
    while (rest);
    return false;
}

bool slurm_fits_empty(const struct slurm *slurm, const struct slurm_entry *entry,
                      const node_word *nodes)
{
    if (!stays_in_one_fabric(slurm, entry) || slurm_need(entry->job) == 1)
        return holds_when_empty(slurm, entry, nodes);
    for (size_t f = 0; f < slurm->fabric_count; f++) {
        for (size_t word = 0; word < slurm->words; word++)
            slurm->in_fabric[word] = nodes[word] & slurm->fabrics[f].nodes[word];
        if (holds_when_empty(slurm, entry, slurm->in_fabric))
            return true;
    }
    return false;
}

/* A job on several nodes has its tasks fixed on each, so it sees no more CPUs there than it needs.
 * Where the cluster has no CPU counts, free GPUs stand for them. */
static int64_t usable_cpus(const struct slurm *slurm, const struct demand *demand,
                           const struct node_offer *offer)
{
    int64_t free = slurm->nodes[offer->node].cpu_milli;
    if (demand->nodes > 1)
        return 1;
    if (free > UNLIMITED / 2)
        return offer->gpu_group == NO_GROUP ? 1 : slurm->groups[offer->gpu_group].free_share;
    return free;
}

/* Slurm adds 1 to the weight of a node that would be new to the job's limits on nodes. */
static int64_t node_weight(const struct slurm *slurm, const struct slurm_job *job, uint32_t node)
{
    const struct quota_class *quotas = job->job->quotas;
    return slurm->nodes[node].weight +
           (quota_counts_nodes(quotas) && slurm_is_new_node(quotas, node));
}

static int count_required(const struct slurm *slurm, const struct slurm_job *job)
{
    int count = 0;
    for (size_t word = 0; job->required && word < slurm->words; word++)
        count += __builtin_popcountll(job->required[word]);
    return count;
}

static bool has_required_nodes(const struct slurm *slurm, const struct slurm_job *job,
                               const struct node_offer *end)
{
    int missing = count_required(slurm, job);
    for (const struct node_offer *at = slurm->offers; missing && at < end; at++)
        missing -= node_set_has(job->required, at->node);
    return !missing;
}

/* Lists the nodes' offers, and returns their end; NULL if they are not enough together. */
static struct node_offer *collect(struct slurm *slurm, const struct slurm_entry *entry,
                                  const node_word *nodes, type_set types)
{
    struct node_offer *end = slurm->offers;
    int64_t total = 0;
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = candidates(slurm, entry, nodes, word); rest; rest &= rest - 1) {
            *end = (struct node_offer){.node = node_of_word(word, rest)};
            end->amount = best_offer(slurm, entry, types, end->node, &end->gpu_group);
            if (!end->amount)
                continue;
            end->cpus = usable_cpus(slurm, entry->job->demand, end);
            end->weight =
                (int32_t)slurm->nodes[end->node].weight * (int64_t)MAX_GPUS -
                (end->amount < slurm_need(entry->job) ? end->amount : slurm_need(entry->job));
            total += end++->amount;
        }
    const struct quota_class *quotas = entry->job->job->quotas;
    for (struct node_offer *at = slurm->offers; quota_counts_nodes(quotas) && at < end; at++)
        at->weight += slurm_is_new_node(quotas, at->node) * (int64_t)MAX_GPUS;
    return total >= slurm_need(entry->job) ? end : NULL;
}

static bool is_better_run(const struct node_run *run, const struct node_run *best, int32_t need)
{
    bool enough = run->amount >= need, best_enough = best->amount >= need;
    if (!best->first || run->weight != best->weight)
        return !best->first || run->weight < best->weight;
    return enough != best_enough ? enough
           : enough              ? run->cpus < best->cpus
                                 : run->cpus > best->cpus;
}

static struct node_run best_run(const struct slurm *slurm, struct node_offer *end, int32_t need)
{
    struct node_run best = {0};
    for (struct node_offer *at = slurm->offers; at < end;) {
        struct node_run run = {at, .weight = at->weight};
        for (; at < end && at->amount && at->weight == run.weight &&
               at->node - run.first->node == (uint32_t)(at - run.first);
             at++) {
            run.amount += at->amount;
            run.cpus += at->cpus;
        }
        run.end = at;
        if (at == run.first)
            at++;
        else if (is_better_run(&run, &best, need))
            best = run;
    }
    return best;
}

static void take_best_fit(const struct slurm *slurm, struct node_offer *end, int32_t need)
{
    while (need > 0) {
        struct node_run run = best_run(slurm, end, need);
        struct node_offer *single = NULL;
        for (struct node_offer *at = run.first; at < run.end; at++)
            if (at->amount >= need && (!single || at->cpus < single->cpus))
                single = at;
        if (single)
            take_offer(single, &need, need);
        for (struct node_offer *at = run.first; need > 0 && at < run.end; at++)
            take_offer(at, &need, need);
    }
}

static void take_least_loaded(const struct slurm *slurm, const struct slurm_job *job,
                              struct node_offer *end, int32_t need)
{
    while (need > 0) {
        struct node_offer *best = NULL;
        double best_free = 0;
        for (struct node_offer *at = slurm->offers; at < end; at++) {
            const struct slurm_node *node = &slurm->nodes[at->node];
            double free = (double)node->cpu_milli /
                          fmax(1, (double)slurm->cluster->nodes[at->node].cpu_milli);
            int order = !best ? -1
                              : COMPARE(node_weight(slurm, job, at->node),
                                        node_weight(slurm, job, best->node));
            if (at->amount && (order < 0 || (!order && free > best_free))) {
                best = at;
                best_free = free;
            }
        }
        if (!best)
            return;
        take_offer(best, &need, need);
    }
}

void slurm_choose_part(struct slurm *slurm, const struct demand *demand, uint32_t node,
                       uint32_t gpu_group, int32_t gpus)
{
    slurm->chosen.parts[slurm->chosen.count++] =
        (struct job_part){node,
                          gpu_group,
                          gpus,
                          NO_GPU,
                          part_of(demand, demand->cpu_milli, gpus),
                          part_of(demand, demand->memory_mb, gpus),
                          .gpu_share = (int64_t)gpus * demand->share};
}

static void choose_taken(struct slurm *slurm, const struct demand *demand,
                         const struct node_offer *end)
{
    struct node_choice *chosen = &slurm->chosen;
    chosen->count = 0;
    for (const struct node_offer *at = slurm->offers; at < end; at++) {
        if (!at->taken)
            continue;
        int32_t gpus = slurm_splits_freely(demand) ? at->taken
                       : demand->nodes && demand->gpus
                           ? demand_node_gpus(demand, (int32_t)chosen->count)
                           : demand->gpus;
        slurm_choose_part(slurm, demand, at->node, at->gpu_group, gpus);
    }
}

bool slurm_select(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes)
{
    type_set rest = slurm_all_types(entry->job);
    struct node_offer *end;
    do {
        end = collect(slurm, entry, nodes, slurm_next_types(entry->job, &rest));
        if (end && stays_in_one_fabric(slurm, entry))
            end = slurm_keep_one_fabric(slurm, entry->job, end);
        if (end && !has_required_nodes(slurm, entry->job, end))
            end = NULL;
    } while (!end && rest);
    if (!end)
        return false;
    int32_t need = slurm_need(entry->job);
    for (struct node_offer *at = slurm->offers; entry->job->required && at < end; at++)
        if (node_set_has(entry->job->required, at->node))
            take_offer(at, &need, need);
    if (is_least_loaded(slurm, entry))
        take_least_loaded(slurm, entry->job, end, need);
    else if (slurm->switches)
        slurm_take_by_switch(slurm, entry->job, end, need);
    else
        take_best_fit(slurm, end, need);
    choose_taken(slurm, entry->job->demand, end);
    return true;
}

bool slurm_could_have_chosen(const struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct job_part *parts = slurm->chosen.parts;
    int missing = count_required(slurm, entry->job);
    for (size_t i = 0; i < slurm->chosen.count; i++) {
        if (stays_in_one_fabric(slurm, entry) &&
            slurm_fabric_of(slurm, parts[i].node) != slurm_fabric_of(slurm, parts->node))
            return false;
        if (missing && (!i || parts[i].node != parts[i - 1].node))
            missing -= node_set_has(entry->job->required, parts[i].node);
    }
    return !missing;
}

bool slurm_select_all(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes)
{
    struct node_offer *end = collect(slurm, entry, nodes, slurm_all_types(entry->job));
    int32_t need = slurm_need(entry->job);
    if (!end || end - slurm->offers > need || !has_required_nodes(slurm, entry->job, end))
        return false;
    for (struct node_offer *at = slurm->offers; at < end; at++)
        take_offer(at, &need, need - (int32_t)(end - at - 1));
    choose_taken(slurm, entry->job->demand, end);
    return true;
}
