#include "policy/plan/cheapest_hours.h"

#include "base/order.h"

#include <stdlib.h>

enum { RESTART_ROUNDS = 8 };

bool run_windows_add(struct run_windows *windows, struct run_window window)
{
    if (!array_reserve(windows->items, windows->capacity, windows->count + 1))
        return false;
    windows->items[windows->count++] = window;
    return true;
}

/* Sets *until to when the price may next change. */
static double price_at(const struct price *price, usec time, usec *until)
{
    double sum = 0;
    *until = TIME_NEVER;
    for (int i = 0; i < price->count; i++) {
        usec next;
        sum += price->weights[i] * curve_at(price->curves[i], time, &next);
        *until = usec_min(*until, next);
    }
    return sum;
}

static double cost_of(const struct price *price, usec start, usec end)
{
    double sum = price->flat * to_seconds(end - start);
    for (int i = 0; i < price->count; i++)
        sum += price->weights[i] * curve_area(price->curves[i], start, end);
    return sum;
}

/* Rounding is no reason to wait. */
static bool is_cheaper(double cost, double other)
{
    return cost < other - 1e-7 * fabs(cost);
}

/* Moves `gap` to the next longest stretch with room. Begin with one that ends at request->from. */
static bool next_gap(const struct hours_request *request, struct run_window *gap)
{
    if (gap->end >= request->until)
        return false;
    struct step_cursor at = step_function_seek(request->room, gap->end);
    usec start = gap->end;
    for (; at.value < request->need; start = at.start)
        if (at.end >= request->until || !step_function_next(request->room, &at))
            return false;
    while (at.value >= request->need && at.end < request->until)
        step_function_next(request->room, &at);
    *gap = (struct run_window){start, at.value < request->need ? at.start : request->until, 0};
    return true;
}

/* The best start so far of a run without pauses. */
struct best_start {
    usec time; /* TIME_NONE before the first */
    double cost;
};

static void try_start(const struct hours_request *request, struct run_window gap, usec start,
                      struct best_start *best)
{
    if (start < gap.start || start + request->length > gap.end)
        return;
    double cost = cost_of(request->price, start, start + request->length);
    if (best->time == TIME_NONE || is_cheaper(cost, best->cost) ||
        (start < best->time && !is_cheaper(best->cost, cost)))
        *best = (struct best_start){start, cost};
}

/* The cost is linear in the start until either end of the run meets a change of price. */
static struct best_start cheapest_start(const struct hours_request *request)
{
    struct best_start best = {TIME_NONE, INFINITY};
    for (struct run_window gap = {.end = request->from}; next_gap(request, &gap);) {
        if (gap.end - gap.start < request->length)
            continue;
        for (usec time = gap.start; time < gap.end; price_at(request->price, time, &time)) {
            try_start(request, gap, time - request->length, &best);
            try_start(request, gap, time, &best);
        }
        try_start(request, gap, gap.end - request->length, &best);
    }
    return best;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct run_window *)a)->start, ((const struct run_window *)b)->start);
}

static int cheapest_first(const void *left, const void *right)
{
    const struct run_window *a = left, *b = right;
    return a->price != b->price ? COMPARE(a->price, b->price) : by_start(a, b);
}

/* Lists every stretch with room and one price, the cheapest first. */
static bool list_slots(const struct hours_request *request, struct run_windows *slots)
{
    slots->count = 0;
    for (struct run_window gap = {.end = request->from}; next_gap(request, &gap);)
        for (usec time = gap.start, next; time < gap.end; time = next) {
            double price = price_at(request->price, time, &next);
            if (!run_windows_add(slots, (struct run_window){time, usec_min(next, gap.end), price}))
                return false;
        }
    if (slots->count)
        qsort(slots->items, slots->count, sizeof *slots->items, cheapest_first);
    return true;
}

/* Shortens the plan's last slot by `excess`, on the side where it touches no other. */
static void trim_last(struct run_windows *plan, usec excess)
{
    struct run_window *last = &plan->items[plan->count - 1];
    bool leads = false;
    for (const struct run_window *other = plan->items; other < last; other++)
        leads |= other->start == last->end;
    if (leads)
        last->start += excess;
    else
        last->end -= excess;
}

static void join_neighbours(struct run_windows *plan)
{
    qsort(plan->items, plan->count, sizeof *plan->items, by_start);
    struct run_window *last = plan->items;
    for (const struct run_window *next = last + 1; next < plan->items + plan->count; next++)
        if (next->start == last->end)
            last->end = next->end;
        else
            *++last = *next;
    plan->count = (size_t)(last - plan->items) + 1;
}

/* Sets the plan to the cheapest slots that last `length` in all, or to none. */
static bool take_slots(const struct run_windows *slots, usec length, struct run_windows *plan)
{
    plan->count = 0;
    for (size_t i = 0; i < slots->count && length > 0; i++) {
        if (!run_windows_add(plan, slots->items[i]))
            return false;
        length -= slots->items[i].end - slots->items[i].start;
    }
    if (length > 0 || !plan->count) {
        plan->count = 0;
        return true;
    }
    trim_last(plan, -length);
    join_neighbours(plan);
    return true;
}

/* Pauses lengthen the run, which may then need further pauses. */
static bool plan_with_pauses(const struct hours_request *request, const struct run_windows *slots,
                             struct run_windows *plan)
{
    size_t pauses = 0;
    for (int round = 0; round < RESTART_ROUNDS; round++) {
        usec lost = usec_round((double)pauses * (double)request->restart);
        if (!take_slots(slots, request->length + lost, plan))
            return false;
        if (!request->restart || plan->count <= pauses + 1)
            return true;
        pauses = plan->count - 1;
    }
    plan->count = 0;
    return true;
}

bool cheapest_hours(const struct hours_request *request, struct run_windows *plan,
                    struct run_windows *scratch)
{
    struct best_start best = cheapest_start(request);
    plan->count = 0;
    if (request->pauses &&
        !(list_slots(request, scratch) && plan_with_pauses(request, scratch, plan)))
        return false;
    double cost = 0;
    for (size_t i = 0; i < plan->count; i++)
        cost += cost_of(request->price, plan->items[i].start, plan->items[i].end);
    if (best.time == TIME_NONE || (plan->count && is_cheaper(cost, best.cost)))
        return true;
    plan->count = 0;
    return run_windows_add(plan, (struct run_window){best.time, best.time + request->length, 0});
}
