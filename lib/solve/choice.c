#include "solve/choice.h"

#include "model/jobs.h"
#include "solve/milp.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SWEEPS = 12, MOST_CELLS = 1 << 19, MOST_NODES = 2000 };

struct choice_step {
    double key;
    int64_t amount; /* a need, or an item */
};

static int highest_first(const void *left, const void *right)
{
    const struct choice_step *a = left, *b = right;
    if (a->key != b->key)
        return a->key > b->key ? -1 : 1;
    return (a->amount > b->amount) - (a->amount < b->amount);
}

/* Taking steps from the highest key down, the key of the first that the room does not hold, or 0.
 * By selection, which spoils the array. */
static double key_beyond(struct choice_step *steps, size_t count, int64_t room)
{
    while (count) {
        double pivot = steps[count / 2].key;
        int64_t above = 0, level = 0;
        for (size_t s = 0; s < count; s++) {
            above += steps[s].key > pivot ? steps[s].amount : 0;
            level += steps[s].key == pivot ? steps[s].amount : 0;
        }
        double side = above > room ? 1 : -1;
        if (side < 0 && (room -= above + level) < 0)
            return pivot;
        size_t kept = 0;
        for (size_t s = 0; s < count; s++) {
            struct choice_step step = steps[s];
            steps[kept] = step;
            kept += side * step.key > side * pivot;
        }
        count = kept;
    }
    return 0;
}

static double reduced(const struct choice *choice, int32_t o)
{
    const struct choice_option *option = &choice->options[o];
    return option->value - choice->price[option->type] * (double)option->need;
}

static double value_of(const struct choice *choice, int32_t o)
{
    return o == NO_OPTION ? 0 : choice->options[o].value;
}

/* Appends the upper hull of the item's options on the type, from its best elsewhere. */
static size_t add_hull(struct choice *choice, const struct choice_item *item, int type,
                       size_t count)
{
    double value = 0;
    int64_t need = 0;
    for (int32_t o = item->first; o < item->end; o++)
        if (choice->options[o].type != type && reduced(choice, o) > value)
            value = reduced(choice, o);
    size_t first = count;
    for (int32_t o = item->first; o < item->end; o++) {
        const struct choice_option *option = &choice->options[o];
        if (option->type != type || option->value <= value || option->need > choice->room[type])
            continue;
        double rise = option->value - value;
        int64_t run = option->need - need;
        while (count > first && rise >= choice->steps[count - 1].key * (double)run) {
            count--;
            rise += choice->steps[count].key * (double)choice->steps[count].amount;
            run += choice->steps[count].amount;
        }
        choice->steps[count++] = (struct choice_step){rise / (double)run, run};
        value = option->value;
        need = option->need;
    }
    return count;
}

/* The price at which demand for the type meets its room, the others being as they are. */
static double clearing_price(struct choice *choice, int type)
{
    size_t count = 0;
    for (size_t i = 0; i < choice->item_count; i++)
        count = add_hull(choice, &choice->items[i], type, count);
    return key_beyond(choice->steps, count, choice->room[type]);
}

static void find_prices(struct choice *choice)
{
    memset(choice->price, 0, sizeof *choice->price * (size_t)choice->type_count);
    for (int sweep = 0, moving = 1; moving && sweep < MOST_SWEEPS; sweep++) {
        moving = 0;
        for (int type = 0; type < choice->type_count; type++) {
            double price = clearing_price(choice, type);
            moving |= choice->type_count > 1 && fabs(price - choice->price[type]) > 1e-3 * price;
            choice->price[type] = price;
        }
    }
}

void choice_set(struct choice *choice, struct choice_item *item, int32_t option)
{
    if (item->chosen != NO_OPTION)
        choice->room[choice->options[item->chosen].type] += choice->options[item->chosen].need;
    if ((item->chosen = option) != NO_OPTION)
        choice->room[choice->options[option].type] -= choice->options[option].need;
}

/* Of those that fit, at the prices or for nothing. A tie goes to the smaller. */
static int32_t best_option(const struct choice *choice, const struct choice_item *item, bool priced)
{
    int32_t best = NO_OPTION;
    double most = 0;
    for (int32_t o = item->first; o < item->end; o++) {
        double value = priced ? reduced(choice, o) : choice->options[o].value;
        if (choice->options[o].need <= choice->room[choice->options[o].type] &&
            value > most + 1e-12 * choice->options[o].value) {
            most = value;
            best = o;
        }
    }
    return best;
}

/* Returns the bound on the sum that the prices give. */
static double choose_by_prices(struct choice *choice)
{
    double bound = 0;
    for (int type = 0; type < choice->type_count; type++)
        bound += choice->price[type] * (double)choice->room[type];
    for (size_t i = 0; i < choice->item_count; i++) {
        int32_t best = best_option(choice, &choice->items[i], true);
        choice->steps[i] =
            (struct choice_step){best == NO_OPTION ? 0 : reduced(choice, best), (int64_t)i};
        bound += choice->steps[i].key;
    }
    qsort(choice->steps, choice->item_count, sizeof *choice->steps, highest_first);
    for (size_t s = 0; s < choice->item_count; s++) {
        struct choice_item *item = &choice->items[choice->steps[s].amount];
        choice_set(choice, item, best_option(choice, item, true));
    }
    return bound;
}

/* The change that spare room allows with the most gain for the room that it takes. */
static double best_step(const struct choice *choice, const struct choice_item *item, int32_t *best)
{
    const struct choice_option *now =
        item->chosen == NO_OPTION ? NULL : &choice->options[item->chosen];
    double most = 0;
    for (int32_t o = item->first; o < item->end; o++) {
        const struct choice_option *option = &choice->options[o];
        int64_t more = option->need - (now && now->type == option->type ? now->need : 0);
        double gain =
            (option->value - value_of(choice, item->chosen)) / (double)(more > 0 ? more : 1);
        if (more <= choice->room[option->type] && gain > most) {
            most = gain;
            *best = o;
        }
    }
    return most;
}

static void fill_spare_room(struct choice *choice)
{
    for (size_t count = 1; count;) {
        int32_t o = NO_OPTION;
        count = 0;
        for (size_t i = 0; i < choice->item_count; i++) {
            choice->steps[count] =
                (struct choice_step){best_step(choice, &choice->items[i], &o), (int64_t)i};
            count += choice->steps[count].key > 0;
        }
        qsort(choice->steps, count, sizeof *choice->steps, highest_first);
        for (size_t s = 0; s < count; s++) {
            struct choice_item *item = &choice->items[choice->steps[s].amount];
            if (best_step(choice, item, &o) >= choice->steps[s].key)
                choice_set(choice, item, o);
        }
    }
}

static int64_t whole_gpus(int64_t need)
{
    return (need + WHOLE_GPU - 1) / WHOLE_GPU;
}

static int32_t chosen_elsewhere(const struct choice *choice, const struct choice_item *item,
                                int type)
{
    return item->chosen != NO_OPTION && choice->options[item->chosen].type != type ? item->chosen
                                                                                   : NO_OPTION;
}

/* Adds an item to `before`, the best sums by GPUs used. */
static void extend(const struct choice *choice, const struct choice_item *item, int type,
                   size_t width, const double *before, double *after, int32_t *picks)
{
    int32_t other = chosen_elsewhere(choice, item, type);
    double elsewhere = value_of(choice, other);
    for (size_t used = 0; used < width; used++) {
        after[used] = before[used] + elsewhere;
        picks[used] = other;
    }
    for (int32_t o = item->first; o < item->end; o++) {
        const struct choice_option option = choice->options[o];
        size_t gpus = option.type == type ? (size_t)whole_gpus(option.need) : width;
        for (size_t used = gpus; used < width; used++) {
            double sum = before[used - gpus] + option.value;
            picks[used] = sum > after[used] ? o : picks[used];
            after[used] = sum > after[used] ? sum : after[used];
        }
    }
}

/* Items on other types may stay there or come over. */
static bool solve_type(struct choice *choice, int type, int64_t room, size_t options)
{
    size_t width = (size_t)(room / WHOLE_GPU) + 1;
    if (width * options > MOST_CELLS)
        return true;
    if (!array_reserve(choice->sums, choice->sum_capacity, 2 * width) ||
        !array_reserve(choice->picks, choice->pick_capacity, width * choice->item_count))
        return false;
    int64_t gpus = (int64_t)width - 1;
    memset(choice->sums, 0, width * sizeof *choice->sums);
    for (size_t i = 0; i < choice->item_count; i++)
        extend(choice, &choice->items[i], type, width, choice->sums + i % 2 * width,
               choice->sums + (i + 1) % 2 * width, choice->picks + i * width);
    if (choice->sums[choice->item_count % 2 * width + (size_t)gpus] <=
        choice_value(choice) * (1 + 1e-12))
        return true;
    for (size_t i = choice->item_count; i--;) {
        int32_t o = choice->picks[i * width + (size_t)gpus];
        choice_set(choice, &choice->items[i], o);
        if (o != NO_OPTION && choice->options[o].type == type)
            gpus -= whole_gpus(choice->options[o].need);
    }
    return true;
}

static size_t clear_choice(struct choice *choice)
{
    size_t options = 0;
    for (size_t i = 0; i < choice->item_count; i++) {
        choice->items[i].chosen = NO_OPTION;
        options += (size_t)(choice->items[i].end - choice->items[i].first);
    }
    return options;
}

bool choice_solve(struct choice *choice)
{
    if (!choice->item_count)
        return true;
    size_t steps = clear_choice(choice) + choice->item_count;
    if (!array_reserve(choice->steps, choice->step_capacity, steps))
        return false;
    int64_t whole[MAX_TYPES];
    memcpy(whole, choice->room, sizeof whole);
    find_prices(choice);
    double bound = choose_by_prices(choice);
    fill_spare_room(choice);
    for (int turn = 0; turn < 2 * choice->type_count - 1; turn++) {
        int type = turn % choice->type_count;
        if (bound - choice_value(choice) <= 1e-12 * bound)
            break;
        if (!solve_type(choice, type, whole[type], steps))
            return false;
        fill_spare_room(choice);
    }
    return true;
}

bool choice_solve_by_glpk(struct choice *choice, struct diag *diag)
{
    struct milp milp = {0};
    clear_choice(choice);
    for (int type = 0; type < choice->type_count; type++)
        milp_row(&milp, -INFINITY, (double)choice->room[type] / WHOLE_GPU);
    for (size_t i = 0; i < choice->item_count; i++) {
        int row = milp_row(&milp, -INFINITY, 1);
        for (int32_t o = choice->items[i].first; o < choice->items[i].end; o++) {
            const struct choice_option *option = &choice->options[o];
            int column = milp_column(&milp, -option->value, 1, true);
            milp_entry(&milp, row, column, 1);
            milp_entry(&milp, option->type, column, (double)option->need / WHOLE_GPU);
        }
    }
    bool ok = milp_solve(&milp, MOST_NODES, diag), found = milp.found;
    for (size_t i = 0, column = 0; ok && found && i < choice->item_count; i++)
        for (int32_t o = choice->items[i].first; o < choice->items[i].end; o++)
            if (milp.columns[column++].value > 0.5)
                choice_set(choice, &choice->items[i], o);
    milp_free(&milp);
    return ok && (found || choice_solve(choice) || fail_memory(diag));
}

double choice_value(const struct choice *choice)
{
    double sum = 0;
    for (size_t i = 0; i < choice->item_count; i++)
        sum += value_of(choice, choice->items[i].chosen);
    return sum;
}

void choice_free(struct choice *choice)
{
    mem_free(choice->steps);
    mem_free(choice->sums);
    mem_free(choice->picks);
}
