/* Comparisons for qsort. */
#ifndef BASE_ORDER_H
#define BASE_ORDER_H

#include <stdint.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Doubles, rising. */
static inline int compare_numbers(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Values of uint32_t, rising. */
static inline int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

#endif
