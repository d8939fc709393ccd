/* The tables of a real run, from its ledger. */
#ifndef DISPATCH_RESULT_TABLES_H
#define DISPATCH_RESULT_TABLES_H

#include "dispatch/intake.h"

/* No job may be running. */
MUST_USE bool dispatched_results(struct writer *out, const struct ledger *ledger,
                                 const struct site_terms *terms, const char *policy,
                                 struct diag *diag);
void dispatched_timeline(struct writer *out, const struct ledger *ledger, const char *policy);
/* Unless a dispatcher is `attending`, no job runs, whatever the ledger says. */
void dispatched_status(struct writer *out, const struct ledger *ledger, const struct folder *folder,
                       bool attending);

#endif
