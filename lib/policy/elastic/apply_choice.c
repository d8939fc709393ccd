/* Stages the sizes that an elastic policy has chosen by counting GPUs, as far as the nodes allow.
 */
#include "policy/elastic/elastic.h"

static bool assign(struct elastic *elastic, struct job *job, int32_t option)
{
    sched_resize(elastic->setup.sched, job, elastic->sizes[option].size);
    return sched_assign(elastic->setup.sched, job, elastic->options[option].type);
}

/* Nodes, partitions or CPUs may spoil the count. The job then gets the fastest that does fit of
 * the options up to the size of its choice, or without one of its smallest on each type. */
static void assign_less(struct elastic *elastic, const struct elastic_item *item)
{
    const struct knapsack_item *selection = selection_of(elastic, item);
    int32_t best = NO_OPTION;
    for (int32_t o = selection->first; o < selection->end; o++) {
        const struct knapsack_option *option = &elastic->options[o];
        bool smallest = o == selection->first || option[-1].type != option->type;
        if ((!smallest && (selection->chosen == NO_OPTION ||
                           option->need > elastic->options[selection->chosen].need)) ||
            (best != NO_OPTION && elastic->sizes[o].speed <= elastic->sizes[best].speed))
            continue;
        sched_resize(elastic->setup.sched, item->job, elastic->sizes[o].size);
        if (sched_fits(elastic->setup.sched, item->job, option->type))
            best = o;
    }
    if (best != NO_OPTION)
        (void)assign(elastic, item->job, best);
}

/* A chosen job that spans types takes the rest of its GPUs from the jobs on the other types, the
 * smallest first. */
static void make_room_to_span(struct elastic *elastic, struct job *job, int32_t option)
{
    struct sched *sched = elastic->setup.sched;
    int type = elastic->options[option].type;
    type_set others =
        job->profile->too_small & type_bit(type) ? profile_span_with(job->profile, type) : 0;
    for (size_t i = others ? elastic->knapsack.item_count : 0; i--;) {
        struct job *other = elastic->order[i]->job;
        if (!sched_staged(other) || !(others & type_bit(sched_staged_type(other))))
            continue;
        sched_release(sched, other);
        if (sched_assign(sched, job, type))
            return;
    }
}

bool elastic_put_back(struct elastic *elastic, const struct elastic_item *item)
{
    if (item->current == NO_OPTION)
        return false;
    sched_resize(elastic->setup.sched, item->job, elastic->sizes[item->current].size);
    return sched_assign_back(elastic->setup.sched, item->job);
}

/* Orders the items by the size of their choice, the largest first, and then by arrival. */
static void order_by_choice(struct elastic *elastic)
{
    struct elastic_item *end = elastic->items + elastic->knapsack.item_count;
    size_t count = 0;
    for (struct elastic_item *item = elastic->items; item < end; item++) {
        int32_t chosen = selection_of(elastic, item)->chosen;
        if (chosen != NO_OPTION) {
            item->key = -(double)elastic->options[chosen].need;
            elastic->order[count++] = item;
        }
    }
    elastic_sort(elastic, count);
    for (struct elastic_item *item = elastic->items; item < end; item++)
        if (selection_of(elastic, item)->chosen == NO_OPTION)
            elastic->order[count++] = item;
}

static bool any_free(const struct elastic *elastic)
{
    for (int type = 0; type < elastic->knapsack.type_count; type++)
        if (sched_free_share(elastic->setup.sched, NO_NAME, type) > 0)
            return true;
    return false;
}

/* The largest go first, while there are whole nodes for them. */
void elastic_apply(struct elastic *elastic)
{
    size_t count = elastic->knapsack.item_count;
    for (struct elastic_item *item = elastic->items; item < elastic->items + count; item++) {
        int32_t chosen = selection_of(elastic, item)->chosen;
        if (item->job->running && (chosen != item->current || chosen == NO_OPTION))
            sched_release(elastic->setup.sched, item->job);
    }
    order_by_choice(elastic);
    for (size_t i = 0; i < count; i++) {
        const struct elastic_item *item = elastic->order[i];
        int32_t chosen = selection_of(elastic, item)->chosen;
        if (!sched_staged(item->job) && chosen != NO_OPTION && !assign(elastic, item->job, chosen))
            make_room_to_span(elastic, item->job, chosen);
    }
    /* With nothing free, the search could only change the size at which a job waits, or return a
     * running one to a node that drains. */
    bool full = !any_free(elastic);
    for (size_t i = 0; i < count; i++) {
        const struct job *job = elastic->order[i]->job;
        if (!sched_staged(job) && (!full || job->running || job->profile->scaling))
            assign_less(elastic, elastic->order[i]);
    }
    /* A job that got nothing stays on GPUs that no other could take, as on a node that drains. */
    for (size_t i = 0; i < count && !sched_counts_suffice(elastic->setup.sched); i++)
        if (!sched_staged(elastic->order[i]->job))
            elastic_put_back(elastic, elastic->order[i]);
}
