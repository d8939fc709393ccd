#include "policy/common/round_clock.h"

usec whole_rounds(const struct policy_setup *setup, usec length)
{
    return setup->rounds_only ? (length + setup->round - 1) / setup->round * setup->round : length;
}

struct round_clock clock_start(const struct policy_setup *setup)
{
    usec length = usec_max(setup->round, 2 * setup->overhead), whole = whole_rounds(setup, length);
    if (length > setup->round)
        diag_warn(setup->diag,
                  "%s: rounds last %.6g s, %stwice the overhead, so that jobs make progress",
                  setup->spec->name, to_seconds(whole), whole > length ? "over " : "");
    return (struct round_clock){setup->sched, whole, TIME_NONE, false};
}

bool round_begins(struct round_clock *clock)
{
    usec now = sched_now(clock->sched);
    if (clock->next == TIME_NONE)
        clock->next = now;
    if (now < clock->next)
        return false;
    usec late = (now - clock->next) % clock->length;
    clock->next = now + clock->length - late;
    return clock->awaited || !late;
}

void clock_await(struct round_clock *clock, bool wanted)
{
    clock->awaited = wanted;
    sched_wake_at(clock->sched, NULL, wanted ? clock->next : TIME_NEVER);
}
