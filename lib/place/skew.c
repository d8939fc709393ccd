/* skew: Tiresias's placement (Gu et al., NSDI 2019). Only a model that suffers from being spread
 * waits for a packed place. Any other job fills the fullest nodes first, which uses up fragments
 * and leaves whole nodes to the former.
 *
 * Departure: Tiresias profiles the skew of a model's tensors. Here the table's spread rate decides
 * where it differs from the packed one, and else the largest tensor's share of the model. */
#include "place/node_walk.h"

/* What skew has found out about one size of a profile. */
struct packing_rule {
    type_set types; /* on which it waits for a packed place */
    uint32_t class; /* equal where `types` is; 0 for none */
};

struct profile_rules {
    struct packing_rule *by_size; /* its own size, then those of its scaling; NULL until admitted */
    bool may_wait;                /* at any size */
};

struct skew {
    struct placer_setup setup;
    struct profile_rules *rules; /* by profile */
    size_t rule_capacity;
    struct intern_table classes;
};

static type_set types_to_pack(const struct job_profile *profile, const struct spec *spec)
{
    type_set types = 0;
    bool skewed = profile->facts.largest_tensor_mb >
                  spec_value(spec, "tensor")->number * profile->facts.size_mb;
    for (type_set rest = profile->demand.gpus > 1 ? profile->demand.types : 0; rest;
         rest &= rest - 1) {
        int type = lowest_bit(rest);
        double packed = profile->packed[type], spread = profile->spread[type];
        if (spread != packed ? spread < (1 - spec_value(spec, "loss")->number) * packed : skewed)
            types |= type_bit(type);
    }
    return types;
}

static bool create(void *self, struct placer_setup *setup)
{
    static const char *const shares[] = {"loss", "tensor"};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        if (spec_value(setup->spec, shares[i])->number > 1)
            return fail_usage(setup->diag, "skew: %s: expected a share from 0 to 1, got \"%s\"",
                              shares[i], escaped(spec_value(setup->spec, shares[i])->text).text);
    ((struct skew *)self)->setup = *setup;
    return true;
}

static bool admit(void *self, const struct job_spec *spec, const struct job_profile *profile,
                  int64_t most_nodes)
{
    (void)most_nodes;
    struct skew *skew = self;
    const struct placer_setup *setup = &skew->setup;
    if (!arena_reserve(setup->arena, skew->rules, skew->rule_capacity, (size_t)profile->id + 1))
        return fail_memory(setup->diag);
    struct profile_rules *rules = &skew->rules[profile->id];
    if (rules->by_size)
        return true;
    const struct job_profile *own = workload_profile(setup->workload, spec);
    const struct cluster *cluster = setup->workload->cluster;
    int count = 1 + (own->scaling ? own->scaling->size_count : 0);
    if (!(rules->by_size = arena_array(setup->arena, struct packing_rule, count)))
        return fail_memory(setup->diag);
    for (int i = 0; cluster->gpu_group_count > (size_t)cluster->type_count && i < count; i++) {
        struct packing_rule *rule = &rules->by_size[i];
        rule->types = types_to_pack(i ? &own->scaling->sizes[i - 1] : own, setup->spec);
        if (!rule->types)
            continue;
        rules->may_wait = true;
        if (!(rule->class = 1 + intern(&skew->classes, &rule->types, sizeof rule->types)))
            return fail_memory(setup->diag);
    }
    return true;
}

static const struct packing_rule *rule_of(const struct skew *skew,
                                          const struct job_profile *profile)
{
    return &skew->rules[profile->id].by_size[profile->size - OWN_SIZE];
}

static bool may_refuse(void *self, const struct job_profile *profile)
{
    const struct skew *skew = self;
    return skew->rules[profile->id].may_wait;
}

static void destroy(void *self)
{
    intern_table_free(&((struct skew *)self)->classes);
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    const struct skew *skew = self;
    if (request->profile->demand.gpus <= 1 || request->profile->demand.nodes)
        return place_packed(request, placement);
    if (rule_of(skew, request->profile)->types & type_bit(request->pool->type))
        return place_unspread(request, placement);
    return place_in_order(request, placement, FULLEST_FIRST);
}

static uint32_t class_of(void *self, const struct job_spec *spec, const struct job_profile *profile)
{
    (void)spec;
    return rule_of(self, profile)->class;
}

static const struct option_spec options[] = {
    {"loss", OPTION_NUMBER, "0.1", .help = "pack a model that loses more of its speed when spread"},
    {"tensor", OPTION_NUMBER, "0.5",
     .help = "without a spread rate, pack one whose largest tensor is more of it"},
    {0},
};

const struct placer skew_placer = {
    .name = "skew",
    .summary = "wait for a packed place only if the model needs it",
    .options = options,
    .state_bytes = sizeof(struct skew),
    .places_shapes = true,
    .create = create,
    .place = place,
    .admit = admit,
    .may_refuse = may_refuse,
    .class_of = class_of,
    .destroy = destroy,
};
