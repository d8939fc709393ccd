/* gs_table: the bytes of a CSV table, which configs share. */
#ifndef API_TABLE_H
#define API_TABLE_H

#include "api/handle.h"
#include "table/stream.h"

#include <stdatomic.h>

struct gs_table {
    struct handle handle;
    atomic_size_t users;        /* the caller, and each config that holds it */
    struct table_source source; /* constant; its text is NULL if the table could not be read */
    struct arena arena;         /* the source, and the cells that gs_table_column has given */
};

/* Checks that a caller's argument is a table that was read. */
MUST_USE bool table_check(const gs_table *table, struct diag *diag);
/* Adds a user, who ends with gs_table_free. Returns the table; NULL is allowed. */
gs_table *table_share(const gs_table *table);

#endif
