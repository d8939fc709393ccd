/* For programs in which a job is as fast, and worth as much, on every type that it may use. */
#ifndef SOLVE_HOMOGENEOUS_H
#define SOLVE_HOMOGENEOUS_H

#include "solve/program.h"

/* Splits each job's time alone over its types in proportion to their size. Where that would
 * overfill a type, because some jobs have little choice, the type counts as just so much smaller.
 */
void split_by_type_size(const struct program *program, struct solution *solution);

#endif
