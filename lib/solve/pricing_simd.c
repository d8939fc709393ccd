/* A rate is cheapest on the edge of the lower hull that spans it. That edge is found without a
 * branch on any one class: from the slower end, the tangent to the faster points, then from the
 * point so found the tangent back to the slower ones, until an end does not move.
 * With few types it is quicker to try every edge.
 *
 * A speed of NaN stands for a type that is left out, since it fails every comparison. */
#include "solve/pricing_simd.h"

#include "solve/vectors.h"

#include <string.h>

enum { VECTORS = 2, BLOCK = LANES * VECTORS };
enum { GPUS, TOP, FIRST_SPEED };
enum { FEW_TYPES = 4 };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `v` is the name of a new variable */
#define for_each_vector(v) _Pragma("GCC unroll 2") for (int v = 0; v < VECTORS; v++)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `k` is the name of a new variable */
#define for_few(k, count) _Pragma("GCC unroll 4") for (int k = 0; k < (count); k++)

struct end {
    numbers speed, cost, type; /* the last is NO_TYPE at the origin */
};

struct purchases {
    struct end slow, fast;
    numbers rate;
};

typedef numbers row[VECTORS];

static size_t rows_of(const struct pricing_simd *simd)
{
    return FIRST_SPEED + (size_t)simd->type_count;
}

INLINED const row *block_at(const struct pricing_simd *simd, size_t first)
{
    return (const row *)&simd->cells[first * rows_of(simd)];
}

/* The class's cell in the first row. Those of later rows follow at intervals of BLOCK. */
static double *cells_of(const struct pricing_simd *simd, size_t class)
{
    return simd->cells + class / BLOCK * BLOCK * rows_of(simd) + class % BLOCK;
}

/* Moves one end to the tangent from the other, among the points on its side of `parting`. Then
 * sets `parting` to NaN in the lanes where it stayed, which are finished. False if all are. Each
 * step waits for the last, so several vectors go side by side. */
INLINED bool turn(const row *speeds, const double *price, int types, bool fast,
                  struct purchases *at, numbers *parting)
{
    numbers before[VECTORS];
    for_each_vector (v)
        before[v] = fast ? at[v].fast.type : at[v].slow.type;
    numbers type = ALL(0);
    for (int k = 0; k < types; k++, type += 1) {
        numbers cost = ALL(price[k]);
        for_each_vector (v) {
            struct end *end = fast ? &at[v].fast : &at[v].slow;
            const struct end *pivot = fast ? &at[v].slow : &at[v].fast;
            numbers speed = speeds[k][v];
            truths beyond = fast ? ~(speed >= parting[v]) : ~(speed < parting[v]);
            numbers point = (cost - pivot->cost) * (end->speed - pivot->speed);
            numbers line = (end->cost - pivot->cost) * (NAN_WHERE(beyond, speed) - pivot->speed);
            truths below = fast ? point < line : point > line;
            end->speed = CHOOSE(below, speed, end->speed);
            end->cost = CHOOSE(below, cost, end->cost);
            end->type = CHOOSE(below, type, end->type);
        }
    }
    truths finished = ~(truths){0};
    for_each_vector (v) {
        truths stayed = before[v] == (fast ? at[v].fast.type : at[v].slow.type);
        parting[v] = NAN_WHERE(stayed, parting[v]);
        finished &= stayed;
    }
    return !(finished[0] & finished[1] & finished[2] & finished[3]);
}

/* The rates of a block's classes, up to their top speeds. */
INLINED void load_rates(const struct pricing_simd *simd, size_t first, const double *rates,
                        numbers *rate)
{
    double padded[BLOCK];
    rates += first;
    if (first + BLOCK > simd->count) {
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK; i++)
            padded[i] = rates[first + i < simd->count ? i : 0];
    }
    for_each_vector (v) {
        numbers top = block_at(simd, first)[TOP][v];
        rate[v] = ((const numbers *)(first + BLOCK > simd->count ? padded : rates))[v];
        rate[v] = CHOOSE(rate[v] > top, top, rate[v]);
    }
}

INLINED void buy(const struct pricing_simd *simd, size_t first, const double *price,
                 const double *rates, struct purchases *at)
{
    const row *speeds = block_at(simd, first) + FIRST_SPEED;
    numbers parting[VECTORS];
    load_rates(simd, first, rates, parting);
    /* The fast end starts straight above the origin, so that any point is below the line. */
    for_each_vector (v)
        at[v] = (struct purchases){
            {ALL(0), ALL(0), ALL(NO_TYPE)}, {ALL(0), ALL(1), ALL(NO_TYPE)}, parting[v]};
    for (int turns = 0; turns <= simd->type_count; turns++)
        if (!turn(speeds, price, simd->type_count, true, at, parting) ||
            !turn(speeds, price, simd->type_count, false, at, parting))
            return;
}

#define FAST_TIME(at) (((at).rate - (at).slow.speed) / ((at).fast.speed - (at).slow.speed))

FOR_EACH_PROCESSOR static void sum_use(const struct pricing_simd *simd, const double *price,
                                       const double *rate, double *use)
{
    int types = simd->type_count;
    numbers sums[MAX_TYPES];
    memset(sums, 0, (size_t)types * sizeof *sums);
    for (size_t first = 0; first < simd->count; first += BLOCK) {
        struct purchases at[VECTORS];
        buy(simd, first, price, rate, at);
        truths fast[VECTORS], slow[VECTORS];
        for_each_vector (v) {
            numbers gpus = block_at(simd, first)[GPUS][v], time = FAST_TIME(at[v]);
            fast[v] = (truths)(gpus * time);
            slow[v] = (truths)(gpus * (1 - time));
        }
        numbers type = ALL(0);
        for (int k = 0; k < types; k++, type += 1)
            for_each_vector (v)
                sums[k] += (numbers)(((at[v].fast.type == type) & fast[v]) |
                                     ((at[v].slow.type == type) & slow[v]));
    }
    for (int k = 0; k < types; k++)
        use[k] = (sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]);
}

/* Time at the origin goes to the first type, as 0. */
FOR_EACH_PROCESSOR static void add_times(const struct pricing_simd *simd, const double *price,
                                         const double *rate, double weight, double *alone)
{
    typedef int32_t indexes __attribute__((vector_size(LANES * sizeof(int32_t)), aligned(4)));
    for (size_t first = 0; first < simd->count; first += BLOCK) {
        struct purchases at[VECTORS];
        buy(simd, first, price, rate, at);
        double times[2][BLOCK];
        int32_t types[2][BLOCK];
        for_each_vector (v) {
            numbers time = FAST_TIME(at[v]), ends[] = {at[v].slow.type, at[v].fast.type};
            for (int end = 0; end < 2; end++) {
                truths real = ends[end] >= 0;
                numbers own = (numbers)(real & (truths)(weight * (end ? time : 1 - time)));
                indexes type =
                    __builtin_convertvector((numbers)(real & (truths)ends[end]), indexes);
                memcpy(times[end] + (ptrdiff_t)v * LANES, &own, sizeof own);
                memcpy(types[end] + (ptrdiff_t)v * LANES, &type, sizeof type);
            }
        }
        size_t count = simd->count - first < BLOCK ? simd->count - first : BLOCK;
        for (size_t i = 0; i < count; i++, alone += simd->type_count) {
            alone[types[0][i]] += times[0][i];
            alone[types[1][i]] += times[1][i];
        }
    }
}

/* Sets the time on each of a few types, for the classes of one vector. */
INLINED void try_every_edge(const row *speeds, int v, const numbers *rate, const double *price,
                            int types, numbers *times)
{
    numbers least = ALL(INFINITY);
    for_few (k, types)
        times[k] = ALL(0);
    for_few (a, types) {
        numbers time = *rate / speeds[a][v];
        numbers cost = NAN_WHERE(time > 1, time * price[a]);
        truths cheaper = cost < least;
        least = CHOOSE(cheaper, cost, least);
        for_few (k, a + 1)
            times[k] = CHOOSE(cheaper, k == a ? time : ALL(0), times[k]);
    }
    for_few (a, types) {
        for_few (b, a) {
            numbers time = (*rate - speeds[b][v]) / (speeds[a][v] - speeds[b][v]), rest = 1 - time;
            numbers cost = NAN_WHERE(time * rest < 0, time * price[a] + rest * price[b]);
            truths cheaper = cost < least;
            least = CHOOSE(cheaper, cost, least);
            for_few (k, types)
                times[k] = CHOOSE(cheaper, k == a ? time : k == b ? rest : ALL(0), times[k]);
        }
    }
}

INLINED void sum_few(const struct pricing_simd *simd, const double *price, const double *rates,
                     int types, double *use)
{
    numbers sums[FEW_TYPES] = {{0}}, rate[VECTORS], times[FEW_TYPES];
    for (size_t first = 0; first < simd->count; first += BLOCK) {
        const row *block = block_at(simd, first);
        load_rates(simd, first, rates, rate);
        for_each_vector (v) {
            if (first + (size_t)v * LANES >= simd->count)
                break;
            try_every_edge(block + FIRST_SPEED, v, &rate[v], price, types, times);
            for_few (k, types)
                sums[k] += block[GPUS][v] * times[k];
        }
    }
    for_few (k, types)
        use[k] = (sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]);
}

INLINED void add_few(const struct pricing_simd *simd, const struct weighted_prices *mix,
                     size_t count, const double *rates, int types, double *alone)
{
    for (size_t first = 0; first < simd->count; first += BLOCK) {
        numbers rate[VECTORS], times[FEW_TYPES];
        load_rates(simd, first, rates, rate);
        for (int v = 0; v < VECTORS && first + (size_t)v * LANES < simd->count; v++) {
            numbers sums[FEW_TYPES] = {{0}};
            for (size_t i = 0; i < count; i++) {
                try_every_edge(block_at(simd, first) + FIRST_SPEED, v, &rate[v], mix[i].price,
                               types, times);
                for_few (k, types)
                    sums[k] += mix[i].weight * times[k];
            }
            size_t left = simd->count - first - (size_t)v * LANES;
            for (size_t lane = 0; lane < LANES && lane < left; lane++, alone += types)
                for_few (k, types)
                    alone[k] += sums[k][lane];
        }
    }
}

/* Each number of types has its own code, without loops over them. */
#define WITH_FEW_TYPES(type_count, statement)                                                      \
    switch (type_count) {                                                                          \
    case 1: {                                                                                      \
        const int types = 1;                                                                       \
        statement;                                                                                 \
        break;                                                                                     \
    }                                                                                              \
    case 2: {                                                                                      \
        const int types = 2;                                                                       \
        statement;                                                                                 \
        break;                                                                                     \
    }                                                                                              \
    case 3: {                                                                                      \
        const int types = 3;                                                                       \
        statement;                                                                                 \
        break;                                                                                     \
    }                                                                                              \
    default: {                                                                                     \
        const int types = FEW_TYPES;                                                               \
        statement;                                                                                 \
    }                                                                                              \
    }

FOR_EACH_PROCESSOR static void sum_use_of_few(const struct pricing_simd *simd, const double *price,
                                              const double *rate, double *use){
    WITH_FEW_TYPES(simd->type_count, sum_few(simd, price, rate, types, use))}

FOR_EACH_PROCESSOR
    static void add_times_of_few(const struct pricing_simd *simd, const struct weighted_prices *mix,
                                 size_t count, const double *rate, double *alone){
        WITH_FEW_TYPES(simd->type_count, add_few(simd, mix, count, rate, types, alone))}

/* Sets `threatened` where a point other than the ends could come down to their line. Its height
 * above the line is a sum of three terms, and each may change by the part `radius`. */
INLINED void test_point(const struct purchases *at, const numbers *speed, double cost, double type,
                        double radius, truths *threatened)
{
    numbers own = cost * (at->fast.speed - at->slow.speed);
    numbers slow = at->slow.cost * (at->fast.speed - *speed);
    numbers fast = at->fast.cost * (*speed - at->slow.speed);
    *threatened |= (own - slow - fast <= radius * (own + ABSOLUTE(slow) + ABSOLUTE(fast))) &
                   (at->slow.type != type) & (at->fast.type != type);
}

FOR_EACH_PROCESSOR static void find_edges(const struct pricing_simd *simd, const double *price,
                                          const double *rate, double radius,
                                          struct hull_edge *edges)
{
    for (size_t first = 0; first < simd->count; first += BLOCK) {
        const row *block = block_at(simd, first);
        struct purchases all[VECTORS];
        buy(simd, first, price, rate, all);
        for_each_vector (v) {
            struct purchases at = all[v];
            truths threatened = at.fast.type == NO_TYPE;
            test_point(&at, &ALL(0), 0, NO_TYPE, radius, &threatened);
            for (int k = 0; k < simd->type_count; k++)
                test_point(&at, &block[FIRST_SPEED + k][v], price[k], k, radius, &threatened);
            size_t class = first + (size_t)v * LANES;
            for (int i = 0; i < LANES && class < simd->count; i++)
                edges[class ++] = (struct hull_edge){
                    at.slow.speed[i],        at.fast.speed[i],        block[GPUS][v][i],
                    (int8_t)at.slow.type[i], (int8_t)at.fast.type[i], !threatened[i]};
        }
    }
}

void pricing_simd_use(const struct pricing_simd *simd, const double *price, const double *rate,
                      double *use)
{
    if (simd->type_count <= FEW_TYPES)
        sum_use_of_few(simd, price, rate, use);
    else
        sum_use(simd, price, rate, use);
}

void pricing_simd_add(const struct pricing_simd *simd, const struct weighted_prices *mix,
                      size_t count, const double *rate, double *alone)
{
    if (simd->type_count <= FEW_TYPES)
        add_times_of_few(simd, mix, count, rate, alone);
    else
        for (size_t i = 0; i < count; i++)
            add_times(simd, mix[i].price, rate, mix[i].weight, alone);
}

void pricing_simd_edges(const struct pricing_simd *simd, const double *price, const double *rate,
                        double radius, struct hull_edge *edges)
{
    find_edges(simd, price, rate, radius, edges);
}

/* Makes room for `count` classes. The block of the last is filled with classes that buy nothing. */
static bool reserve_classes(struct pricing_simd *simd, size_t count)
{
    size_t block_cells = BLOCK * rows_of(simd), blocks = (count + BLOCK - 1) / BLOCK;
    if (!array_reserve(simd->cells, simd->capacity, blocks * block_cells))
        return false;
    for (size_t i = 0; blocks && i < block_cells; i++)
        simd->cells[(blocks - 1) * block_cells + i] = i < (size_t)FIRST_SPEED * BLOCK ? 0 : NAN;
    return true;
}

bool pricing_simd_prepare(struct pricing_simd *simd, const struct program *program)
{
    simd->type_count = program->type_count;
    if (!reserve_classes(simd, program->class_count))
        return false;
    simd->count = program->class_count;
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        double *own = cells_of(simd, c), top = 0;
        for (size_t k = 0; k < (size_t)program->type_count; k++) {
            double speed = class->types >> k & 1 ? class->speed[k] : NAN;
            own[(FIRST_SPEED + k) * BLOCK] = speed;
            top = speed > top ? speed : top;
        }
        own[(size_t)GPUS * BLOCK] = class->count * class->gpus;
        own[(size_t)TOP * BLOCK] = top;
    }
    return true;
}

bool pricing_simd_append(struct pricing_simd *simd, const struct pricing_simd *from, size_t class)
{
    simd->type_count = from->type_count;
    if (simd->count % BLOCK == 0 && !reserve_classes(simd, simd->count + 1))
        return false;
    double *own = cells_of(simd, simd->count++);
    const double *source = cells_of(from, class);
    for (size_t i = 0; i < rows_of(simd); i++)
        own[i * BLOCK] = source[i * BLOCK];
    return true;
}

void pricing_simd_free(struct pricing_simd *simd)
{
    mem_free(simd->cells);
}
