#include "report/confidence_interval.h"

#include <math.h>

void samples_add(struct samples *samples, double number)
{
    if (isnan(number))
        return;
    double gap = number - samples->mean;
    samples->mean += gap / (double)++samples->count;
    samples->squared_deviations += gap * (number - samples->mean);
}

double samples_mean(const struct samples *samples)
{
    return samples->count ? samples->mean : NAN;
}

/* P(|T| < sqrt(freedom) tan(angle)): a finite series (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
static double t_within(double angle, size_t freedom)
{
    double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;
    for (size_t k = freedom % 2 + 1; k < freedom; k += 2) {
        sum += term;
        term *= cosine * cosine * (double)k / (double)(k + 1);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double samples_ci95(const struct samples *samples)
{
    if (samples->count < 2)
        return NAN;
    size_t freedom = samples->count - 1;
    double low = 0, high = M_PI_2;
    for (int halving = 0; halving < 50; halving++) {
        double middle = (low + high) / 2;
        *(t_within(middle, freedom) < 0.95 ? &low : &high) = middle;
    }
    /* t times the standard error, whose two factors of sqrt(freedom) cancel. */
    return tan(low) * sqrt(samples->squared_deviations / (double)samples->count);
}
