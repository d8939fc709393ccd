/* The lists that a sweep's flags take. Results live in the cli's arena; a repeat is an error. */
#ifndef SWEEP_LISTS_H
#define SWEEP_LISTS_H

#include "../cli/cli.h"

const char **list_texts(struct cli *cli, const char *flag, size_t *count);
/* Positive numbers, and ranges FIRST..LAST[:STEP]. */
double *list_levels(struct cli *cli, const char *flag, size_t *count);
/* Reads a list or range of whole numbers from 0. */
int64_t *list_seeds(struct cli *cli, const char *flag, size_t *count);
/* The values after NAME= in --set. A number keeps the KEY= of the item before it, so gres/gpu=8,16
 * is two values. With `unescape`, a backslash before a comma is removed. */
const char **list_values(struct cli *cli, const char *text, bool unescape, size_t *count);
void refuse_repeats(struct cli *cli, const char *flag, const char *const *texts, size_t count);

#endif
