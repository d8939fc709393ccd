#include "model/workload_rates.h"

#include "model/topology.h"

void step_cache_free(struct step_cache *cache)
{
    intern_table_free(&cache->keys);
    arena_free(&cache->arena);
}

/* NULL when out of memory. */
static const struct modelled_step *cached_step(const struct rate_source *source,
                                               struct rate_query query, struct step_setup setup)
{
    struct step_cache *cache = source->cache;
    struct {
        double gpus;
        uint32_t model, type;
        int64_t batch_size;
        struct step_setup setup;
    } key = {query.gpus, query.model, query.type, query.batch_size, setup};
    size_t known = cache->keys.count;
    uint32_t id = arena_reserve(&cache->arena, cache->steps, cache->capacity, known + 1)
                      ? intern(&cache->keys, &key, sizeof key)
                      : NO_NAME;
    if (id < known)
        return cache->steps[id];
    struct modelled_step *step =
        id == NO_NAME ? NULL : arena_array(&cache->arena, struct modelled_step, 1);
    if (!step) {
        cache->arena.failed = true;
        return NULL;
    }
    modelled_step(source->table->modelled, query, setup, step);
    return cache->steps[id] = step;
}

/* Without a topology, the nodes of a type that is sold by the rack are taken to fill racks. */
static struct step_setup setup_on(const struct rate_source *source, uint32_t type, int own_type)
{
    struct step_setup setup = {.layout = source->layout};
    if (own_type == NO_TYPE || !source->cluster)
        return setup;
    const struct gpu_type *own = &source->cluster->types[own_type];
    if (source->has_topology ||
        source->table->modelled->catalog.gpus.items[type].domain_gpus <= NODE_GPUS)
        setup.domain_gpus = own->domain_gpus;
    if (!isnan(own->nic_gbps))
        setup.nic_bytes_per_sec = own->nic_gbps * BYTES_PER_GBIT;
    return setup;
}

/* `own_type` is the cluster's type that the table's `type` stands for, or NO_TYPE. */
static struct type_rates rates_on(const struct rate_source *source, uint32_t type, int own_type)
{
    struct type_rates rates = {RATE_MISSING, .packed = 0};
    struct rate_query query = source->query;
    query.type = type;
    if (!source->cache) {
        double packed, spread;
        enum rate_basis basis = throughputs_both_rates(source->table, &query, &packed, &spread);
        return (struct type_rates){basis, packed, spread, NULL};
    }
    const struct modelled_step *step =
        type == NO_NAME ? NULL : cached_step(source, query, setup_on(source, type, own_type));
    if (!step)
        return rates;
    bool beyond = modelled_is_extrapolated(source->table->modelled, query.model, query.gpus);
    return (struct type_rates){beyond ? RATE_EXTRAPOLATED : RATE_LISTED, step->packed, step->spread,
                               step};
}

struct type_rates source_rates(const struct rate_source *source, int type)
{
    return rates_on(source, source->types[type], type);
}

struct type_rates source_table_rates(const struct rate_source *source, uint32_t type)
{
    for (int own = 0; source->cluster && own < source->cluster->type_count; own++)
        if (source->types[own] == type)
            return rates_on(source, type, own);
    return rates_on(source, type, NO_TYPE);
}

bool source_has_type(const struct rate_source *source, uint32_t type)
{
    struct rate_query query = source->query;
    double rate;
    query.type = type;
    return source->cache ? type != NO_NAME
                         : throughputs_rate(source->table, query, &rate) != RATE_MISSING;
}
