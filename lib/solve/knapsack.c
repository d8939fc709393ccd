#include "solve/knapsack.h"

#include "base/divisor.h"
#include "model/jobs.h"
#include "solve/knapsack_steps.h"
#include "solve/knapsack_table.h"
#include "solve/milp.h"

#include <string.h>

#define WIDE_GAP 0.02 /* of the bound; from here on, types are also solved two at a time */

enum { MOST_SWEEPS = 12, MOST_CELLS = 1 << 19, MOST_NODES = 2000 };

/* Taking steps from the highest key down, the key of the first that the room does not hold, or 0.
 * By selection, which spoils the array. */
static double key_beyond(struct knapsack_step *steps, size_t count, int64_t room)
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
            struct knapsack_step step = steps[s];
            steps[kept] = step;
            kept += side * step.key > side * pivot;
        }
        count = kept;
    }
    return 0;
}

static double reduced(const struct knapsack *knapsack, int32_t o)
{
    const struct knapsack_option *option = &knapsack->options[o];
    return option->value - knapsack->price[option->type] * (double)option->need;
}

/* The most that the item gains on the other types, at their prices. */
static double best_elsewhere(const struct knapsack *knapsack, const struct knapsack_item *item,
                             int type)
{
    double value = 0;
    for (int32_t o = item->first; o < item->end; o++) {
        if (knapsack->options[o].type != type) {
            double net = reduced(knapsack, o);
            value = net > value ? net : value;
        }
    }
    return value;
}

/* Appends the upper hull of the item's options on the type, from the value that it has without. */
static inline size_t add_hull(struct knapsack *knapsack, const struct knapsack_item *item, int type,
                              int64_t room, double value, size_t count)
{
    int64_t need = 0;
    size_t first = count;
    for (int32_t o = item->first; o < item->end; o++) {
        const struct knapsack_option *option = &knapsack->options[o];
        if (option->type != type || option->value <= value || option->need > room)
            continue;
        double rise = option->value - value;
        int64_t run = option->need - need;
        while (count > first && rise >= knapsack->steps[count - 1].key * (double)run) {
            count--;
            rise += knapsack->steps[count].key * (double)knapsack->steps[count].amount;
            run += knapsack->steps[count].amount;
        }
        knapsack->steps[count++] = (struct knapsack_step){rise / (double)run, run};
        value = option->value;
        need = option->need;
    }
    return count;
}

/* The price at which demand for the type meets its room, the others being as they are. */
static double clearing_price(struct knapsack *knapsack, int type)
{
    size_t count = 0;
    for (size_t i = 0; i < knapsack->item_count; i++)
        count = add_hull(knapsack, &knapsack->items[i], type, knapsack->room[type],
                         best_elsewhere(knapsack, &knapsack->items[i], type), count);
    return key_beyond(knapsack->steps, count, knapsack->room[type]);
}

static void find_prices(struct knapsack *knapsack)
{
    memset(knapsack->price, 0, sizeof *knapsack->price * (size_t)knapsack->type_count);
    for (int sweep = 0, moving = 1; moving && sweep < MOST_SWEEPS; sweep++) {
        moving = 0;
        for (int type = 0; type < knapsack->type_count; type++) {
            double price = clearing_price(knapsack, type);
            moving |=
                knapsack->type_count > 1 && fabs(price - knapsack->price[type]) > 1e-3 * price;
            knapsack->price[type] = price;
        }
    }
}

void knapsack_set(struct knapsack *knapsack, struct knapsack_item *item, int32_t option)
{
    if (item->chosen != NO_OPTION)
        knapsack->room[knapsack->options[item->chosen].type] +=
            knapsack->options[item->chosen].need;
    if ((item->chosen = option) != NO_OPTION)
        knapsack->room[knapsack->options[option].type] -= knapsack->options[option].need;
}

/* Of those that fit, at the prices or for nothing. A tie goes to the smaller. */
static int32_t best_option(const struct knapsack *knapsack, const struct knapsack_item *item,
                           bool priced)
{
    int32_t best = NO_OPTION;
    double most = 0;
    for (int32_t o = item->first; o < item->end; o++) {
        double value = priced ? reduced(knapsack, o) : knapsack->options[o].value;
        if (knapsack->options[o].need <= knapsack->room[knapsack->options[o].type] &&
            value > most + 1e-12 * knapsack->options[o].value) {
            most = value;
            best = o;
        }
    }
    return best;
}

/* Returns the bound on the sum that the prices give. */
static double choose_by_prices(struct knapsack *knapsack)
{
    double bound = 0;
    for (int type = 0; type < knapsack->type_count; type++)
        bound += knapsack->price[type] * (double)knapsack->room[type];
    for (size_t i = 0; i < knapsack->item_count; i++) {
        int32_t best = best_option(knapsack, &knapsack->items[i], true);
        knapsack->steps[i] =
            (struct knapsack_step){best == NO_OPTION ? 0 : reduced(knapsack, best), (int64_t)i};
        bound += knapsack->steps[i].key;
    }
    steps_sort(knapsack->steps, knapsack->item_count);
    for (size_t s = 0; s < knapsack->item_count; s++) {
        struct knapsack_item *item = &knapsack->items[knapsack->steps[s].amount];
        knapsack_set(knapsack, item, best_option(knapsack, item, true));
    }
    return bound;
}

/* The change that spare room allows with the most gain for the room that it takes. */
static double best_step(const struct knapsack *knapsack, const struct knapsack_item *item,
                        int32_t *best)
{
    const struct knapsack_option *now =
        item->chosen == NO_OPTION ? NULL : &knapsack->options[item->chosen];
    double most = 0;
    for (int32_t o = item->first; o < item->end; o++) {
        const struct knapsack_option *option = &knapsack->options[o];
        int64_t more = option->need - (now && now->type == option->type ? now->need : 0);
        double gain = (option->value - knapsack_value_of(knapsack, item->chosen)) /
                      (double)(more > 0 ? more : 1);
        if (more <= knapsack->room[option->type] && gain > most) {
            most = gain;
            *best = o;
        }
    }
    return most;
}

static void fill_spare_room(struct knapsack *knapsack)
{
    for (size_t count = 1; count;) {
        int32_t o = NO_OPTION;
        count = 0;
        for (size_t i = 0; i < knapsack->item_count; i++) {
            knapsack->steps[count] =
                (struct knapsack_step){best_step(knapsack, &knapsack->items[i], &o), (int64_t)i};
            count += knapsack->steps[count].key > 0;
        }
        steps_sort(knapsack->steps, count);
        for (size_t s = 0; s < count; s++) {
            struct knapsack_item *item = &knapsack->items[knapsack->steps[s].amount];
            if (best_step(knapsack, item, &o) >= knapsack->steps[s].key)
                knapsack_set(knapsack, item, o);
        }
    }
}

/* The fewest units in a GPU with which no fraction has to be rounded. An item's fractions come
 * first. */
static int64_t exact_units(const struct knapsack *knapsack)
{
    int64_t unit = WHOLE_GPU;
    for (size_t i = 0; i < knapsack->item_count; i++)
        for (int32_t o = knapsack->items[i].first;
             o < knapsack->items[i].end && knapsack->options[o].need < WHOLE_GPU; o++)
            unit = common_divisor(unit, knapsack->options[o].need);
    return WHOLE_GPU / unit;
}

/* The price at which demand for the table's one type meets its room, if items elsewhere may stay.
 */
static double price_in_table(struct knapsack *knapsack, const struct knapsack_table *table,
                             int64_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < knapsack->item_count; i++) {
        const struct knapsack_item *item = &knapsack->items[i];
        int32_t stay = knapsack_chosen_elsewhere(knapsack, item, table);
        count = add_hull(knapsack, item, table->types[0], room, knapsack_value_of(knapsack, stay),
                         count);
    }
    return key_beyond(knapsack->steps, count, room);
}

/* Solves for one type, or two, if their table is small enough. */
static bool solve_types(struct knapsack *knapsack, struct knapsack_table table, const int64_t *room,
                        size_t most_cells, bool *improved)
{
    *improved = false;
    if (!knapsack_table_fit(&table, room, most_cells))
        return true;
    if (table.types[1] == NO_TYPE)
        table.price[0] = price_in_table(knapsack, &table, room[table.types[0]]);
    if (!knapsack_table_solve(knapsack, &table, improved))
        return false;
    if (*improved)
        fill_spare_room(knapsack);
    return true;
}

/* Items that gain by exchanging their types cannot do so one type at a time. */
static bool solve_pairs_of_types(struct knapsack *knapsack, double bound, int64_t units,
                                 const int64_t *room, size_t most_cells)
{
    size_t pairs = (size_t)(knapsack->type_count * (knapsack->type_count - 1) / 2);
    for (int type = 0; type < knapsack->type_count; type++) {
        for (int second = type + 1; second < knapsack->type_count; second++) {
            if (bound - knapsack_value(knapsack) <= WIDE_GAP * bound)
                return true;
            struct knapsack_table table = {
                {type, second}, units, .price = {knapsack->price[type], knapsack->price[second]}};
            bool improved;
            if (!solve_types(knapsack, table, room, most_cells / pairs, &improved))
                return false;
        }
    }
    return true;
}

static size_t clear_selection(struct knapsack *knapsack)
{
    size_t options = 0;
    for (size_t i = 0; i < knapsack->item_count; i++) {
        knapsack->items[i].chosen = NO_OPTION;
        options += (size_t)(knapsack->items[i].end - knapsack->items[i].first);
    }
    return options;
}

bool knapsack_solve(struct knapsack *knapsack)
{
    if (!knapsack->item_count)
        return true;
    size_t steps = clear_selection(knapsack) + knapsack->item_count;
    if (!array_reserve(knapsack->steps, knapsack->step_capacity, steps + knapsack->item_count))
        return false;
    int64_t whole[MAX_TYPES];
    memcpy(whole, knapsack->room, sizeof whole);
    find_prices(knapsack);
    double bound = choose_by_prices(knapsack);
    fill_spare_room(knapsack);
    int64_t units = exact_units(knapsack);
    int types = knapsack->type_count;
    for (int turn = 0, in_vain = 0; turn < 2 * types - 1 && in_vain < types; turn++) {
        struct knapsack_table table = {{turn % types, NO_TYPE}, .units = units};
        bool improved;
        if (bound - knapsack_value(knapsack) <= 1e-12 * bound)
            break;
        if (!solve_types(knapsack, table, whole, MOST_CELLS / steps, &improved))
            return false;
        in_vain = improved ? 0 : in_vain + 1;
    }
    return solve_pairs_of_types(knapsack, bound, units, whole, MOST_CELLS / steps);
}

bool knapsack_solve_by_glpk(struct knapsack *knapsack, struct diag *diag)
{
    struct milp milp = {0};
    clear_selection(knapsack);
    for (int type = 0; type < knapsack->type_count; type++)
        milp_row(&milp, -INFINITY, (double)knapsack->room[type] / WHOLE_GPU);
    for (size_t i = 0; i < knapsack->item_count; i++) {
        int row = milp_row(&milp, -INFINITY, 1);
        for (int32_t o = knapsack->items[i].first; o < knapsack->items[i].end; o++) {
            const struct knapsack_option *option = &knapsack->options[o];
            int column = milp_column(&milp, -option->value, 1, true);
            milp_entry(&milp, row, column, 1);
            milp_entry(&milp, option->type, column, (double)option->need / WHOLE_GPU);
        }
    }
    bool ok = milp_solve(&milp, MOST_NODES, diag), found = milp.found;
    for (size_t i = 0, column = 0; ok && found && i < knapsack->item_count; i++)
        for (int32_t o = knapsack->items[i].first; o < knapsack->items[i].end; o++)
            if (milp.columns[column++].value > 0.5)
                knapsack_set(knapsack, &knapsack->items[i], o);
    milp_free(&milp);
    return ok && (found || knapsack_solve(knapsack) || fail_memory(diag));
}

double knapsack_value(const struct knapsack *knapsack)
{
    double sum = 0;
    for (size_t i = 0; i < knapsack->item_count; i++)
        sum += knapsack_value_of(knapsack, knapsack->items[i].chosen);
    return sum;
}

void knapsack_free(struct knapsack *knapsack)
{
    mem_free(knapsack->steps);
    mem_free(knapsack->candidates);
    mem_free(knapsack->sums);
}
