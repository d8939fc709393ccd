/* What one more GPU adds to a sum. If whole jobs just fill a type, its dual price may be anything
 * from that to what one GPU fewer would lose. The least dual prices are the former. */
#ifndef SOLVE_MARGINAL_PRICES_H
#define SOLVE_MARGINAL_PRICES_H

#include "solve/program.h"

/* Lowers the prices of a solved GOAL_SUM program to the least that fit its solution. With floors or
 * pairs it leaves them, as no one set of prices need then be the least for all types. */
void lower_to_marginal_prices(const struct program *program, struct solution *solution);

#endif
