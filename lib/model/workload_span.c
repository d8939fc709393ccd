/* Binds a job that may span GPU types. On a type T it takes T's GPUs and makes up the rest from
 * types that are at least as fast, so that T sets its speed. */
#include "model/workload_parts.h"

/* The types from which the job can take a part and still make progress. */
static type_set types_to_span(const struct binder *binder, const struct demand *demand,
                              const struct profile_speeds *speeds)
{
    type_set types = 0;
    for (type_set rest = demand->types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        if ((demand->nodes || speeds->spread[type] > 0) && fit_part(&binder->survey, demand, type))
            types |= type_bit(type);
    }
    return types & (types - 1) ? types : 0;
}

static type_set others_as_fast(type_set types, const struct profile_speeds *speeds, int type)
{
    type_set others = 0;
    for (type_set rest = types & ~type_bit(type); rest; rest &= rest - 1)
        if (speeds->packed[lowest_bit(rest)] >= speeds->packed[type])
            others |= type_bit(lowest_bit(rest));
    return others;
}

enum reject_reason fit_across_types(struct binder *binder, struct job_profile *profile,
                                    const struct profile_speeds *speeds, int32_t *fewest_nodes,
                                    type_set *span_with)
{
    struct demand *demand = &profile->demand;
    for (type_set rest = demand->types; rest; rest &= rest - 1)
        if (speeds->packed[lowest_bit(rest)] <= 0)
            demand->types &= ~type_bit(lowest_bit(rest));
    if (!demand->types)
        return REJECT_NO_RATE;
    type_set runnable = demand->types, span = types_to_span(binder, demand, speeds);
    enum reject_reason reason = fit_demand(&binder->survey, demand, fewest_nodes);
    profile->too_small = span & ~demand->types;
    for (type_set rest = span; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        type_set others = others_as_fast(span, speeds, type);
        if (others && profile->too_small & type_bit(type))
            fewest_nodes[type] = fit_together(&binder->survey, demand, others | type_bit(type));
        if (!others || !fewest_nodes[type])
            continue;
        span_with[type] = others;
        demand->types |= type_bit(type);
        demand->span_types = span;
        profile->span_with = span_with;
    }
    if (demand->types)
        return REJECT_NONE;
    return span ? why_not_fit(&binder->survey, demand, runnable) : reason;
}
