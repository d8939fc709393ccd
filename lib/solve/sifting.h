/* Pricing for a very large program, once its prices have nearly settled. Within a box of prices,
 * most classes are firm: they buy on the same edge of their hull whatever the prices are, so their
 * use is summed once for each set of rates. Only the other, loose classes are priced again. The
 * result is that of pricing every class, but for the order of the sums. */
#ifndef SOLVE_SIFTING_H
#define SOLVE_SIFTING_H

#include "solve/pricing_simd.h"

/* The classes of one program, sifted. A zeroed one covers no prices. */
struct sifting {
    const struct pricing_simd *all;   /* borrowed; NULL while it covers no prices */
    double centre[MAX_TYPES], radius; /* the box; the radius is a part of each price */
    struct hull_edge *edges;          /* by class */
    double firm_use[MAX_TYPES];       /* the GPUs that the firm classes buy */
    struct pricing_simd loose;
    uint32_t *loose_classes; /* each one's place in `all` */
    double *loose_rates;
    size_t edge_capacity, class_capacity, rate_capacity;
};

/* Whether some multiple of `price` is within the part `radius` of each price of `centre`. */
bool prices_are_near(const double *price, const double *centre, int type_count, double radius);

/* Sifts the classes for a box around `price`, and sets their rates. When out of memory, it covers
 * no prices. */
void sifting_start(struct sifting *sifting, const struct pricing_simd *all, const double *price,
                   double radius, const double *rate);
/* Call it whenever the rates change. A class whose rate leaves its edge becomes loose. If very
 * many do, or memory runs out, it covers no prices from then on. */
void sifting_set_rates(struct sifting *sifting, const double *rate);
/* Whether the prices are in the box. The next two functions take only such prices. */
bool sifting_covers(const struct sifting *sifting, const double *price);
/* As pricing_simd_use, for the rates last set. */
void sifting_use(const struct sifting *sifting, const double *price, double *use);
/* As pricing_simd_add. `rate` is that last set. False, with nothing added, when out of memory. */
MUST_USE bool sifting_add(const struct sifting *sifting, const struct weighted_prices *mix,
                          size_t count, const double *rate, double *alone);
/* Frees the arrays. */
void sifting_free(struct sifting *sifting);

#endif
