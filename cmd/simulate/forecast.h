/* simulate --forecast: when the waiting jobs of a site's live queue will start. */
#ifndef SIMULATE_FORECAST_H
#define SIMULATE_FORECAST_H

#include "../cli/cli.h"

/* Writes the forecast to standard output, or exits. */
void forecast(struct cli *cli);

#endif
