/* The table holds the best sums by the units used, item after item.
 *
 * Prices bound the sum: the price of the room, plus each item's best value less its price. An
 * option that falls short of its item's best by more than the gap between that bound and the
 * present sum is in no better choice, and is left out. The units that an item takes with any option
 * left are then taken off the room, so that the table spans only what is in doubt. */
#include "solve/knapsack_table.h"

#include "model/jobs.h"
#include "solve/vectors.h"

#include <string.h>

#define ROUNDING 1e-9 /* of the bound; more than its sums can be off by */

enum { MOST_SEARCHED = 32 }; /* items */

/* An option of an item, or that the item stays where it is on another type or has none. */
struct knapsack_candidate {
    int32_t item, option;
    size_t units[2]; /* of the table's types; at most one is above 0 */
    double value;
    double shortfall; /* from its item's best, at the prices */
};

/* A row for each number of units of the second type. Whole vectors may run past a row's width. */
struct layout {
    size_t width, row, cells;
};

/* The whole units in an amount of millionths, which may be too large to multiply by `units`. */
static size_t units_in(const struct knapsack_table *table, int64_t amount)
{
    return (size_t)(amount / WHOLE_GPU * table->units +
                    amount % WHOLE_GPU * table->units / WHOLE_GPU);
}

bool knapsack_table_fit(struct knapsack_table *table, const int64_t *room, size_t most_cells)
{
    for (;; table->units /= table->units % 5 ? 2 : 5) {
        for (int t = 0; t < 2; t++)
            table->room[t] =
                table->types[t] == NO_TYPE ? 0 : units_in(table, room[table->types[t]]);
        if (table->room[0] < most_cells / (table->room[1] + 1))
            return true;
        if (table->units == 1)
            return false;
    }
}

int32_t knapsack_chosen_elsewhere(const struct knapsack *knapsack, const struct knapsack_item *item,
                                  const struct knapsack_table *table)
{
    if (item->chosen == NO_OPTION)
        return NO_OPTION;
    int type = knapsack->options[item->chosen].type;
    return type == table->types[0] || type == table->types[1] ? NO_OPTION : item->chosen;
}

/* Lists the candidates of all items, in order, up to `*end`. Returns the bound. */
static double list_candidates(const struct knapsack *knapsack, const struct knapsack_table *table,
                              struct knapsack_candidate **end)
{
    int64_t unit = WHOLE_GPU / table->units;
    double price[2] = {table->price[0] * (double)unit, table->price[1] * (double)unit};
    double bound = price[0] * (double)table->room[0] + price[1] * (double)table->room[1];
    struct knapsack_candidate *next = knapsack->candidates;
    for (int32_t i = 0; i < (int32_t)knapsack->item_count; i++) {
        const struct knapsack_item *item = &knapsack->items[i];
        struct knapsack_candidate *first = next;
        int32_t stay = knapsack_chosen_elsewhere(knapsack, item, table);
        double best = knapsack_value_of(knapsack, stay);
        *next++ = (struct knapsack_candidate){i, stay, {0, 0}, best, -best};
        for (int32_t o = item->first; o < item->end; o++) {
            const struct knapsack_option *option = &knapsack->options[o];
            int t = option->type != table->types[0];
            if (option->type != table->types[t])
                continue;
            size_t units = units_in(table, option->need + unit - 1);
            if (units > table->room[t])
                continue;
            double net = option->value - price[t] * (double)units;
            *next++ = (struct knapsack_candidate){
                i, o, {t ? 0 : units, t ? units : 0}, option->value, -net};
            best = net > best ? net : best;
        }
        for (; first < next; first++)
            first->shortfall += best;
        bound += best;
    }
    *end = next;
    return bound;
}

/* Returns the new end. Each item keeps its best. */
static struct knapsack_candidate *keep_within(double gap, struct knapsack_candidate *first,
                                              const struct knapsack_candidate *end)
{
    struct knapsack_candidate *kept = first;
    for (; first < end; first++) {
        bool keeps = first->shortfall <= gap;
        *kept = *first;
        kept += keeps;
    }
    return kept;
}

/* Takes each item's fewest units of a type off its candidates, and returns their sum. */
static size_t take_off_fewest(struct knapsack_candidate *first,
                              const struct knapsack_candidate *end, int t)
{
    size_t sum = 0;
    while (first < end) {
        size_t fewest = first->units[t];
        const struct knapsack_candidate *next = first + 1;
        for (; next < end && next->item == first->item; next++)
            fewest = next->units[t] < fewest ? next->units[t] : fewest;
        for (; first < next; first++)
            first->units[t] -= fewest;
        sum += fewest;
    }
    return sum;
}

/* A search through the choices, which for a few items is quicker than a large table. */
struct search {
    const struct knapsack_candidate *end;
    double to_beat;
    size_t steps_left;
};

/* Whether the items from `first` on can beat the sum, or the search ran out of steps. */
static bool may_beat(struct search *search, const struct knapsack_candidate *first,
                     const size_t *room, double sum, double gap)
{
    if (first == search->end)
        return sum > search->to_beat;
    if (!search->steps_left--)
        return true;
    const struct knapsack_candidate *next_item = first;
    while (next_item < search->end && next_item->item == first->item)
        next_item++;
    for (; first < next_item; first++) {
        if (first->units[0] > room[0] || first->units[1] > room[1] || first->shortfall > gap)
            continue;
        size_t left[2] = {room[0] - first->units[0], room[1] - first->units[1]};
        if (may_beat(search, next_item, left, sum + first->value, gap - first->shortfall))
            return true;
    }
    return false;
}

INLINED void raise_sums(const double *before, double value, size_t count, double *after)
{
    for (size_t at = 0; at < count; at += LANES) {
        numbers sum = *(const numbers *)&before[at] + value, best = *(numbers *)&after[at];
        *(numbers *)&after[at] = CHOOSE(sum > best, sum, best);
    }
}

/* `sums` has the cells of one table more than there are items. */
FOR_EACH_PROCESSOR static void fill_sums(const struct knapsack_candidate *first,
                                         const struct knapsack_candidate *end, struct layout layout,
                                         double *sums)
{
    memset(sums, 0, layout.cells * sizeof *sums);
    for (const struct knapsack_candidate *next = first; next < end; next++) {
        double *before = sums + (size_t)next->item * layout.cells, *after = before + layout.cells;
        size_t across = next->units[0], down = next->units[1] * layout.row;
        if (next == first || next[-1].item != next->item) {
            double value = across || down ? -INFINITY : next->value;
            for (size_t at = 0; at < layout.cells; at += LANES)
                *(numbers *)&after[at] = *(const numbers *)&before[at] + value;
            if (!across && !down)
                continue;
        }
        for (size_t at = 0; across < layout.width && at + down < layout.cells; at += layout.row)
            raise_sums(before + at, next->value, layout.width - across, after + at + down + across);
    }
}

/* From the last item back, chooses the first candidate that gives the sum in its cell. */
static void trace_back(struct knapsack *knapsack, const struct knapsack_candidate *end,
                       struct layout layout, size_t cell)
{
    for (size_t i = knapsack->item_count; i--;) {
        const double *before = knapsack->sums + i * layout.cells;
        int32_t best = NO_OPTION;
        double most = -INFINITY;
        size_t at = cell, used = at % layout.row;
        for (; end > knapsack->candidates && end[-1].item == (int32_t)i; end--) {
            size_t back = end[-1].units[0] + end[-1].units[1] * layout.row;
            if (end[-1].units[0] <= used && back <= at &&
                before[at - back] + end[-1].value >= most) {
                cell = at - back;
                most = before[cell] + end[-1].value;
                best = end[-1].option;
            }
        }
        knapsack_set(knapsack, &knapsack->items[i], best);
    }
}

bool knapsack_table_solve(struct knapsack *knapsack, const struct knapsack_table *table,
                          bool *improved)
{
    *improved = false;
    size_t most = knapsack->item_count;
    for (size_t i = 0; i < knapsack->item_count; i++)
        most += (size_t)(knapsack->items[i].end - knapsack->items[i].first);
    if (!array_reserve(knapsack->candidates, knapsack->candidate_capacity, most))
        return false;
    struct knapsack_candidate *first = knapsack->candidates, *end;
    double present = knapsack_value(knapsack);
    double gap = list_candidates(knapsack, table, &end) * (1 + ROUNDING) - present;
    if (gap < 0)
        return true;
    end = keep_within(gap, first, end);
    size_t room[2] = {table->room[0], table->room[1]};
    for (int t = 0; t < 2 && table->types[t] != NO_TYPE; t++) {
        size_t taken = take_off_fewest(first, end, t);
        if (taken > room[t])
            return true;
        room[t] -= taken;
    }
    struct layout layout = {room[0] + 1, (room[0] / LANES + 2) * LANES, 0};
    layout.cells = layout.row * (room[1] + 1);
    struct search search = {end, present * (1 + 1e-12), layout.cells / 2};
    if (knapsack->item_count <= MOST_SEARCHED && !may_beat(&search, first, room, 0, gap))
        return true;
    if (!array_reserve(knapsack->sums, knapsack->sum_capacity,
                       layout.cells * (knapsack->item_count + 1)))
        return false;
    fill_sums(first, end, layout, knapsack->sums);
    size_t cell = room[0] + room[1] * layout.row;
    *improved = knapsack->sums[knapsack->item_count * layout.cells + cell] > search.to_beat;
    if (*improved)
        trace_back(knapsack, end, layout, cell);
    return true;
}
