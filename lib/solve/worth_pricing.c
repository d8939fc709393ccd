#include "solve/worth_pricing.h"

#include "solve/vectors.h"

/* The rows of a block of LANES classes. Those from FIRST_TYPE on come again for each type. */
enum { JOB_GPUS, CLASS_GPUS, FIRST_TYPE };
enum { SPEED, JOB_WORTH, CLASS_WORTH, TYPE_ROWS };

static size_t rows_of(const struct worth_pricing *pricing)
{
    return FIRST_TYPE + TYPE_ROWS * (size_t)pricing->type_count;
}

/* A type that a class may not use has the worth NaN, which fails every comparison. */
bool worth_pricing_prepare(struct worth_pricing *pricing, const struct program *program)
{
    static const struct job_class padding = {0};
    pricing->type_count = program->type_count;
    pricing->blocks = (program->class_count + LANES - 1) / LANES;
    size_t block_cells = LANES * rows_of(pricing);
    if (!array_reserve(pricing->cells, pricing->capacity, pricing->blocks * block_cells))
        return false;
    for (size_t c = 0; c < pricing->blocks * LANES; c++) {
        const struct job_class *class = c < program->class_count ? &program->classes[c] : &padding;
        if (class->floor > 0)
            return false;
        double(*rows)[LANES] = (double(*)[LANES])(pricing->cells + c / LANES * block_cells);
        size_t lane = c % LANES;
        rows[JOB_GPUS][lane] = class->gpus;
        rows[CLASS_GPUS][lane] = class->count * class->gpus;
        rows += FIRST_TYPE;
        for (int k = 0; k < program->type_count; k++, rows += TYPE_ROWS) {
            bool allowed = class->types & type_bit(k);
            double speed = allowed ? class->speed[k] : 0, worth = allowed ? class->worth[k] : NAN;
            rows[SPEED][lane] = speed;
            rows[JOB_WORTH][lane] = worth * speed;
            rows[CLASS_WORTH][lane] = class->count * worth * speed;
        }
    }
    return true;
}

FOR_EACH_PROCESSOR static double sum_worth(const struct worth_pricing *pricing, const double *price,
                                           double *use)
{
    typedef int32_t indexes __attribute__((vector_size(LANES * sizeof(int32_t))));
    int types = pricing->type_count;
    double sums[MAX_TYPES + 1], total = 0; /* the last sum is of the jobs that buy nothing */
    for (int k = 0; k <= types; k++)
        sums[k] = 0;
    const numbers *block = (const numbers *)pricing->cells;
    for (size_t b = 0; b < pricing->blocks; b++, block += rows_of(pricing)) {
        numbers least = ALL(0), speed = ALL(0), worth = ALL(0), chosen = ALL((double)types);
        const numbers *rows = block + FIRST_TYPE;
        numbers type = ALL(0);
        for (int k = 0; k < types; k++, type += 1, rows += TYPE_ROWS) {
            numbers cost = price[k] * block[JOB_GPUS] - rows[JOB_WORTH];
            truths better = (cost < least) | ((cost == least) & (rows[SPEED] < speed));
            least = CHOOSE(better, cost, least);
            speed = CHOOSE(better, rows[SPEED], speed);
            worth = CHOOSE(better, rows[CLASS_WORTH], worth);
            chosen = CHOOSE(better, type, chosen);
        }
        indexes index = __builtin_convertvector(chosen, indexes);
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++) {
            sums[index[lane]] += block[CLASS_GPUS][lane];
            total += worth[lane];
        }
    }
    for (int k = 0; k < types; k++)
        use[k] = sums[k];
    return total;
}

double worth_pricing_use(const struct worth_pricing *pricing, const double *price, double *use)
{
    return sum_worth(pricing, price, use);
}

void worth_pricing_free(struct worth_pricing *pricing)
{
    mem_free(pricing->cells);
}
