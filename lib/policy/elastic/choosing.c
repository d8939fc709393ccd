/* The steps that elastic policies choose by. */
#include "policy/elastic/elastic.h"

#include <stdlib.h>

bool elastic_has_room(const struct elastic *elastic, const struct choice_item *item, int32_t option)
{
    const struct choice_option *wanted = &elastic->options[option];
    const struct choice_option *held =
        item->chosen == NO_OPTION ? NULL : &elastic->options[item->chosen];
    return wanted->need - (held && held->type == wanted->type ? held->need : 0) <=
           elastic->choice.room[wanted->type];
}

bool elastic_solve(struct elastic *elastic)
{
    if (elastic->setup.solver == SOLVER_GLPK)
        return choice_solve_by_glpk(&elastic->choice, elastic->setup.diag);
    return choice_solve(&elastic->choice) || fail_memory(elastic->setup.diag);
}

static int by_key(const void *left, const void *right)
{
    const struct bidder *a = *(struct bidder *const *)left, *b = *(struct bidder *const *)right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a > b) - (a < b);
}

void elastic_sort(struct elastic *elastic)
{
    qsort(elastic->order, elastic->choice.item_count, sizeof *elastic->order, by_key);
}

double elastic_discount(const struct elastic *elastic, const struct bidder *bidder, int32_t option)
{
    const struct job *job = bidder->job;
    if (!job->running || option == bidder->current)
        return 1;
    double age = (double)(sched_now(elastic->setup.sched) - job->spec->submit_time);
    double delay = (double)restart_time(job->profile, elastic->setup.overhead);
    /* Just below 1 without a delay, so that a job does not move for nothing. */
    return fmax(1e-3, fmin(1 - 1e-6, (age - job->preemptions * delay) / (age + delay)));
}

typedef double gain_rule(const struct elastic *, const struct bidder *, int32_t, int32_t);

static bool most_gain_first(const struct heap_node *left, const struct heap_node *right,
                            const void *unused)
{
    const struct bidder *a = container_of(left, struct bidder, node);
    const struct bidder *b = container_of(right, struct bidder, node);
    (void)unused;
    return a->key != b->key ? a->key > b->key : a < b;
}

static void grant_least(struct elastic *elastic, const struct bidder *bidder)
{
    struct choice_item *item = item_of(elastic, bidder);
    int32_t best = NO_OPTION;
    for (int32_t o = item->first; o < item->end; o++) {
        const struct choice_option *option = &elastic->options[o];
        if ((o > item->first && option[-1].type == option->type) ||
            !elastic_has_room(elastic, item, o))
            continue;
        double lead =
            best == NO_OPTION ? 1 : elastic->offers[o].speed - elastic->offers[best].speed;
        if (lead > 0 || (lead == 0 && option->type == bidder->job->type))
            best = o;
    }
    choice_set(&elastic->choice, item, best);
}

/* Steps of any length are tried, since speed need not be concave in GPUs. */
static void offer_step(struct elastic *elastic, struct bidder *bidder, gain_rule *gain,
                       struct heap_node **steps)
{
    const struct choice_item *item = item_of(elastic, bidder);
    bidder->key = 0;
    for (int32_t o = item->first; item->chosen != NO_OPTION && o < item->end; o++) {
        int64_t more = elastic->options[o].need - elastic->options[item->chosen].need;
        if (more <= 0 || !elastic_has_room(elastic, item, o))
            continue;
        double rate = gain(elastic, bidder, item->chosen, o) / (double)more;
        if (rate > bidder->key * (1 + 1e-12)) {
            bidder->key = rate;
            bidder->next = o;
        }
    }
    if (bidder->key > 0)
        heap_insert(steps, &bidder->node, most_gain_first, NULL);
}

void elastic_grow(struct elastic *elastic, gain_rule *gain)
{
    struct heap_node *steps = NULL;
    for (size_t i = 0; i < elastic->choice.item_count; i++)
        if (elastic->choice.items[i].chosen == NO_OPTION)
            grant_least(elastic, &elastic->bidders[i]);
    for (size_t i = 0; i < elastic->choice.item_count; i++)
        offer_step(elastic, &elastic->bidders[i], gain, &steps);
    while (steps) {
        struct bidder *bidder = container_of(steps, struct bidder, node);
        heap_remove(&steps, steps, most_gain_first, NULL);
        if (elastic_has_room(elastic, item_of(elastic, bidder), bidder->next))
            choice_set(&elastic->choice, item_of(elastic, bidder), bidder->next);
        offer_step(elastic, bidder, gain, &steps);
    }
}
