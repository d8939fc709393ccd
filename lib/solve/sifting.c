#include "solve/sifting.h"

#define ROUNDING 1e-9 /* a margin on the radius */

enum {
    MOST_LEAVING = 8, /* one class in so many may leave its edge at once */
    CHUNK = 1024,     /* so many classes are summed at a time, which keeps rounding small */
};

bool prices_are_near(const double *price, const double *centre, int type_count, double radius)
{
    double least = INFINITY, most = 0;
    for (int k = 0; k < type_count; k++) {
        if (price[k] == 0 && centre[k] == 0)
            continue;
        least = fmin(least, price[k] / centre[k]);
        most = fmax(most, price[k] / centre[k]);
    }
    return least > 0 && least < INFINITY && most * (1 - radius) <= least * (1 + radius);
}

static bool make_loose(struct sifting *sifting, size_t class)
{
    size_t count = sifting->loose.count;
    if (!array_reserve(sifting->loose_classes, sifting->class_capacity, count + 1) ||
        !array_reserve(sifting->loose_rates, sifting->rate_capacity, count + 1))
        return false;
    sifting->edges[class].is_firm = false;
    sifting->loose_classes[count] = (uint32_t) class;
    return pricing_simd_append(&sifting->loose, sifting->all, class);
}

void sifting_start(struct sifting *sifting, const struct pricing_simd *all, const double *price,
                   double radius, const double *rate)
{
    sifting->all = NULL;
    if (!array_reserve(sifting->edges, sifting->edge_capacity, all->count))
        return;
    sifting->all = all;
    sifting->radius = radius;
    for (int k = 0; k < all->type_count; k++)
        sifting->centre[k] = price[k];
    pricing_simd_edges(all, price, rate, radius + ROUNDING, sifting->edges);
    sifting->loose.count = 0;
    sifting->loose.type_count = all->type_count;
    for (size_t c = 0; sifting->all && c < all->count; c++)
        if (!sifting->edges[c].is_firm && !make_loose(sifting, c))
            sifting->all = NULL;
    sifting_set_rates(sifting, rate);
}

static double fast_time(const struct hull_edge *edge, double rate)
{
    return (rate - edge->slow_speed) / (edge->fast_speed - edge->slow_speed);
}

/* Adds the classes from `first` to `end` to firm_use, or makes them loose. */
static bool sum_firm(struct sifting *sifting, const double *rate, size_t first, size_t end)
{
    double sums[1 + MAX_TYPES] = {0}, *use = sums - NO_TYPE;
    for (size_t c = first; c < end; c++) {
        const struct hull_edge *edge = &sifting->edges[c];
        if (!edge->is_firm)
            continue;
        if (!(rate[c] >= edge->slow_speed && rate[c] <= edge->fast_speed)) {
            if (!make_loose(sifting, c))
                return false;
            continue;
        }
        double time = fast_time(edge, rate[c]);
        use[edge->slow] += edge->gpus * (1 - time);
        use[edge->fast] += edge->gpus * time;
    }
    for (int k = 0; k < sifting->all->type_count; k++)
        sifting->firm_use[k] += use[k];
    return true;
}

void sifting_set_rates(struct sifting *sifting, const double *rate)
{
    if (!sifting->all)
        return;
    size_t count = sifting->all->count, most_loose = sifting->loose.count + count / MOST_LEAVING;
    for (int k = 0; k < sifting->all->type_count; k++)
        sifting->firm_use[k] = 0;
    for (size_t first = 0; first < count; first += CHUNK) {
        if (!sum_firm(sifting, rate, first, first + CHUNK < count ? first + CHUNK : count) ||
            sifting->loose.count > most_loose) {
            sifting->all = NULL;
            return;
        }
    }
    for (size_t i = 0; i < sifting->loose.count; i++)
        sifting->loose_rates[i] = rate[sifting->loose_classes[i]];
}

bool sifting_covers(const struct sifting *sifting, const double *price)
{
    return sifting->all &&
           prices_are_near(price, sifting->centre, sifting->all->type_count, sifting->radius);
}

void sifting_use(const struct sifting *sifting, const double *price, double *use)
{
    pricing_simd_use(&sifting->loose, price, sifting->loose_rates, use);
    for (int k = 0; k < sifting->all->type_count; k++)
        use[k] += sifting->firm_use[k];
}

bool sifting_add(const struct sifting *sifting, const struct weighted_prices *mix, size_t count,
                 const double *rate, double *alone)
{
    size_t types = (size_t)sifting->all->type_count;
    double *loose = mem_calloc(sifting->loose.count * types + 1, sizeof *loose), weight = 0;
    if (!loose)
        return false;
    pricing_simd_add(&sifting->loose, mix, count, sifting->loose_rates, loose);
    for (size_t i = 0; i < count; i++)
        weight += mix[i].weight;
    for (size_t i = 0; i < sifting->loose.count; i++)
        for (size_t k = 0; k < types; k++)
            alone[sifting->loose_classes[i] * types + k] += loose[i * types + k];
    mem_free(loose);
    for (size_t c = 0; c < sifting->all->count; c++, alone += types) {
        const struct hull_edge *edge = &sifting->edges[c];
        if (!edge->is_firm)
            continue;
        double time = fast_time(edge, rate[c]);
        alone[edge->fast] += weight * time;
        if (edge->slow != NO_TYPE)
            alone[edge->slow] += weight * (1 - time);
    }
    return true;
}

void sifting_free(struct sifting *sifting)
{
    mem_free(sifting->edges);
    mem_free(sifting->loose_classes);
    mem_free(sifting->loose_rates);
    pricing_simd_free(&sifting->loose);
}
