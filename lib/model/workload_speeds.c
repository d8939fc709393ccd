/* How fast the jobs of a profile run on each GPU type: by the throughput table, by --speed, or by
 * the nodes' own speeds, in that order. */
#include "model/workload_parts.h"

#include "base/parse.h"
#include "base/spec.h"

#include <string.h>

static double speed_of_exactly(const struct speed_rules *rules, struct type_key key)
{
    for (size_t i = 0; i < rules->named_count; i++)
        if (!strcmp(rules->named[i].key.text, key.text))
            return rules->named[i].speed;
    return 0;
}

/* 0 if --speed names neither the type nor one akin to it, as a100 is to a100_80gb. */
static double named_speed(const struct speed_rules *rules, struct type_key key)
{
    double speed = speed_of_exactly(rules, key);
    for (size_t i = 0; speed <= 0 && i < rules->named_count; i++)
        if (gpu_types_akin(rules->named[i].key.text, key.text))
            speed = rules->named[i].speed;
    return speed;
}

static bool add_named_speed(struct speed_rules *rules, const char *item, struct arena *arena)
{
    const char *equals = strchr(item, '=');
    double speed;
    if (!equals || equals == item || !parse_number(equals + 1, &speed) || speed < 1e-9 ||
        speed > 1e9)
        return fail_usage(rules->diag, "--speed: expected TYPE=X with X above 0, got \"%s\"",
                          escaped(item).text);
    const char *name = arena_text(arena, item, (size_t)(equals - item));
    if (!name)
        return fail_memory(rules->diag);
    if (speed_of_exactly(rules, gpu_type_key(name)) > 0)
        return fail_usage(rules->diag, "--speed: %s is given twice", escaped(name).text);
    rules->named[rules->named_count++] = (struct named_speed){gpu_type_key(name), speed};
    return true;
}

bool speed_rules_make(struct speed_rules *rules, const struct workload *workload,
                      const char *speeds, struct arena *arena, struct diag *diag)
{
    *rules = (struct speed_rules){.workload = workload, .diag = diag};
    for (int type = 0; type < workload->cluster->type_count; type++)
        rules->nodes_differ |= workload->cluster->types[type].speed != 1;
    if (!speeds)
        return true;
    const char **items;
    size_t count;
    if (!spec_split(speeds, arena, &items, &count, diag))
        return false;
    rules->named = arena_array(arena, struct named_speed, count);
    if (!rules->named)
        return fail_memory(diag);
    for (size_t i = 0; i < count; i++)
        if (!add_named_speed(rules, items[i], arena))
            return false;
    return true;
}

static bool first_time(bool *warned)
{
    bool first = !*warned;
    *warned = true;
    return first;
}

static bool has_rows_here(const struct workload *workload, struct rate_query query)
{
    double rate;
    for (int type = 0; type < workload->cluster->type_count; type++) {
        query.type = workload->table_types[type];
        if (throughputs_rate(workload->throughputs, query, &rate) != RATE_MISSING)
            return true;
    }
    return false;
}

static void table_rates(struct speed_rules *rules, struct rate_query query, type_set types,
                        struct profile_speeds *speeds)
{
    const struct workload *workload = rules->workload;
    const struct throughputs *table = workload->throughputs;
    const char *model = interned_text(&table->models, query.model);
    for (; types; types &= types - 1) {
        int type = __builtin_ctzll(types);
        const char *name = workload->cluster->types[type].name;
        query.type = workload->table_types[type];
        query.spread = true;
        throughputs_rate(table, query, &speeds->spread[type]);
        query.spread = false;
        enum rate_basis basis = throughputs_rate(table, query, &speeds->packed[type]);
        if (basis == RATE_INTERPOLATED && first_time(&rules->warned_interpolated))
            diag_warn(rules->diag, "%s has no row for \"%s\" on %g %s; such rates are interpolated",
                      table->source, escaped(model).text, query.gpus, escaped(name).text);
        if (basis == RATE_MISSING && first_time(&rules->warned_no_row))
            diag_warn(rules->diag,
                      "%s has no row for \"%s\" on %s; a model does not run on a type "
                      "for which it has no row",
                      table->source, escaped(model).text, escaped(name).text);
    }
}

static double table_reference(struct speed_rules *rules, struct rate_query query,
                              const char *ran_on)
{
    const struct throughputs *table = rules->workload->throughputs;
    double rate = 0;
    query.type = throughputs_type(table, ran_on);
    throughputs_rate(table, query, &rate);
    if (*ran_on && rate <= 0 && first_time(&rules->warned_ran_on))
        diag_warn(rules->diag,
                  "%s has no rate for \"%s\" on %s, where it ran; such durations are taken as "
                  "those on the fastest type here",
                  table->source, escaped(interned_text(&table->models, query.model)).text,
                  escaped(ran_on).text);
    return rate;
}

/* "gpu" is the name of no type in particular, so it differs from none. */
static bool types_differ(struct type_key a, struct type_key b)
{
    return strcmp(a.text, b.text) != 0 && !gpu_types_akin(a.text, b.text) &&
           strcmp(a.text, "gpu") != 0 && strcmp(b.text, "gpu") != 0;
}

static void warn_if_alike(struct speed_rules *rules, const char *a, const char *b)
{
    if (rules->warned_alike)
        return;
    struct type_key first = gpu_type_key(a), second = gpu_type_key(b);
    bool told = rules->named_count ? named_speed(rules, first) > 0 && named_speed(rules, second) > 0
                                   : rules->nodes_differ;
    if (told || !types_differ(first, second))
        return;
    rules->warned_alike = true;
    diag_warn(rules->diag,
              "nothing tells the speeds of %s and %s apart; give --speed %s=X,%s=Y, "
              "--assume-model, or a speed column in the cluster",
              escaped(a).text, escaped(b).text, escaped(first.text).text,
              escaped(second.text).text);
}

static void duration_rates(struct speed_rules *rules, const char *ran_on,
                           struct job_profile *profile, struct profile_speeds *speeds)
{
    const struct cluster *cluster = rules->workload->cluster;
    double own = *ran_on ? named_speed(rules, gpu_type_key(ran_on)) : 0;
    const char *compared = ran_on;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int type = __builtin_ctzll(rest);
        double speed = named_speed(rules, cluster->types[type].key) / (own > 0 ? own : 1);
        if (speed <= 0) {
            speed = cluster->types[type].speed;
            profile->node_paced |= type_bit(type);
        }
        speeds->packed[type] = speeds->spread[type] = speed;
        if (!*compared)
            compared = cluster->types[type].name;
        warn_if_alike(rules, compared, cluster->types[type].name);
    }
    speeds->reference = 1;
}

void profile_rates(struct speed_rules *rules, const struct job_request *request, const char *model,
                   struct job_profile *profile, struct profile_speeds *speeds)
{
    const struct workload *workload = rules->workload;
    const char *ran_on = interned_text(&workload->jobs->type_names, request->ran_on);
    struct rate_query query = {.model = throughputs_model(workload->throughputs, model),
                               .gpus = profile->gpus,
                               .batch_size = request->batch_size};
    if (has_rows_here(workload, query)) {
        profile->model = query.model;
        profile->by_steps = request->has_steps && profile->required_rate <= 0;
        table_rates(rules, query, profile->demand.types, speeds);
        if (!profile->by_steps)
            speeds->reference = table_reference(rules, query, ran_on);
    } else if (profile->required_rate <= 0 && (request->has_duration || !request->has_steps)) {
        duration_rates(rules, ran_on, profile, speeds);
    }
}
