/* The steps that elastic policies choose by. */
#include "policy/elastic/elastic.h"

#include "solve/knapsack_steps.h"

/* The most that any change is worth, so that no job moves, or gives way to its equal, for nothing.
 */
#define ALMOST_ONE (1 - 1e-6)

bool elastic_has_room(const struct elastic *elastic, const struct knapsack_item *selection,
                      int32_t option)
{
    const struct knapsack_option *wanted = &elastic->options[option];
    const struct knapsack_option *held =
        selection->chosen == NO_OPTION ? NULL : &elastic->options[selection->chosen];
    return wanted->need - (held && held->type == wanted->type ? held->need : 0) <=
           elastic->knapsack.room[wanted->type];
}

bool elastic_solve(const struct elastic *elastic, struct knapsack *knapsack)
{
    if (elastic->setup.solver == SOLVER_GLPK)
        return knapsack_solve_by_glpk(knapsack, elastic->setup.diag);
    return knapsack_solve(knapsack) || fail_memory(elastic->setup.diag);
}

void elastic_sort(struct elastic *elastic, size_t count)
{
    struct elastic_item **order = elastic->order;
    for (size_t i = 0; i < count; i++)
        elastic->keys[i] = (struct knapsack_step){-order[i]->key, order[i] - elastic->items};
    steps_sort(elastic->keys, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &elastic->items[elastic->keys[i].amount];
}

double elastic_discount(const struct elastic *elastic, const struct elastic_item *item,
                        int32_t option)
{
    const struct job *job = item->job;
    if (!job->running || option == item->current)
        return job->running ? 1 : ALMOST_ONE;
    double age = (double)(sched_now(elastic->setup.sched) - job->spec->submit_time);
    double delay =
        (double)(elastic->assumed_delay ? elastic->assumed_delay
                                        : sched_preemption_time(elastic->setup.sched, job));
    return fmax(1e-3, fmin(ALMOST_ONE, (age - job->preemptions * delay) / (age + delay)));
}

double elastic_time_saved(const struct elastic *elastic, const struct elastic_item *item,
                          int32_t from, int32_t to)
{
    return estimated_left(&elastic->run_times, item->job, sched_now(elastic->setup.sched)) *
           (1 / elastic->sizes[from].speed - 1 / elastic->sizes[to].speed);
}

typedef double gain_rule(const struct elastic *, const struct elastic_item *, int32_t, int32_t);

static bool most_gain_first(const struct heap_node *left, const struct heap_node *right,
                            const void *unused)
{
    const struct elastic_item *a = container_of(left, struct elastic_item, node);
    const struct elastic_item *b = container_of(right, struct elastic_item, node);
    (void)unused;
    return a->key != b->key ? a->key > b->key : a < b;
}

static void select_smallest(struct elastic *elastic, const struct elastic_item *item)
{
    struct knapsack_item *selection = selection_of(elastic, item);
    int32_t best = NO_OPTION;
    for (int32_t o = selection->first; o < selection->end; o++) {
        const struct knapsack_option *option = &elastic->options[o];
        if ((o > selection->first && option[-1].type == option->type) ||
            !elastic_has_room(elastic, selection, o))
            continue;
        double lead = best == NO_OPTION ? 1 : elastic->sizes[o].speed - elastic->sizes[best].speed;
        if (lead > 0 || (lead == 0 && option->type == item->job->type))
            best = o;
    }
    knapsack_set(&elastic->knapsack, selection, best);
}

/* Steps of any length are tried, since speed need not be concave in GPUs. */
static void queue_step(struct elastic *elastic, struct elastic_item *item, gain_rule *gain,
                       struct heap_node **steps)
{
    const struct knapsack_item *selection = selection_of(elastic, item);
    item->key = 0;
    for (int32_t o = selection->first; selection->chosen != NO_OPTION && o < selection->end; o++) {
        int64_t more = elastic->options[o].need - elastic->options[selection->chosen].need;
        bool is_next =
            o == selection->chosen + 1 && elastic->options[o].type == elastic->options[o - 1].type;
        if (more <= 0 || (elastic->single_steps && !is_next) ||
            !elastic_has_room(elastic, selection, o))
            continue;
        double rate = gain(elastic, item, selection->chosen, o) / (double)more;
        if (rate > item->key * (1 + 1e-12)) {
            item->key = rate;
            item->next = o;
        }
    }
    if (item->key > 0)
        heap_insert(steps, &item->node, most_gain_first, NULL);
}

static bool has_any_room(const struct knapsack *knapsack)
{
    for (int type = 0; type < knapsack->type_count; type++)
        if (knapsack->room[type] > 0)
            return true;
    return false;
}

/* Returns whether a job left a type. */
static bool take_steps(struct elastic *elastic, gain_rule *gain)
{
    struct heap_node *steps = NULL;
    bool left_a_type = false;
    for (size_t i = 0; i < elastic->knapsack.item_count; i++) {
        if (!has_any_room(&elastic->knapsack))
            return false;
        if (elastic->knapsack.items[i].chosen == NO_OPTION)
            select_smallest(elastic, &elastic->items[i]);
    }
    for (size_t i = 0; i < elastic->knapsack.item_count; i++)
        queue_step(elastic, &elastic->items[i], gain, &steps);
    while (steps) {
        struct elastic_item *item = container_of(steps, struct elastic_item, node);
        heap_remove(&steps, steps, most_gain_first, NULL);
        struct knapsack_item *selection = selection_of(elastic, item);
        if (elastic_has_room(elastic, selection, item->next)) {
            left_a_type |=
                elastic->options[item->next].type != elastic->options[selection->chosen].type;
            knapsack_set(&elastic->knapsack, selection, item->next);
        }
        queue_step(elastic, item, gain, &steps);
    }
    return left_a_type;
}

/* Onto no more GPUs of another type, where it is faster. Returns whether the job moved. */
static bool move_to_faster(struct elastic *elastic, const struct elastic_item *item,
                           gain_rule *gain)
{
    struct knapsack_item *selection = selection_of(elastic, item);
    int32_t from = selection->chosen, best = from;
    for (int32_t o = selection->first; from != NO_OPTION && o < selection->end; o++)
        if (elastic->options[o].type != elastic->options[from].type &&
            elastic->options[o].need <= elastic->options[from].need &&
            elastic->sizes[o].speed > elastic->sizes[best].speed &&
            elastic_has_room(elastic, selection, o) && gain(elastic, item, from, o) > 0)
            best = o;
    knapsack_set(&elastic->knapsack, selection, best);
    return best != from;
}

/* The GPUs that a job leaves on one type are offered to the others again. */
void elastic_grow(struct elastic *elastic, gain_rule *gain)
{
    for (bool moved = true; moved;) {
        moved = take_steps(elastic, gain);
        bool may_move = elastic->knapsack.type_count > 1 && has_any_room(&elastic->knapsack);
        for (size_t i = 0; may_move && i < elastic->knapsack.item_count; i++)
            moved |= move_to_faster(elastic, &elastic->items[i], gain);
    }
}
