/* The table behind a chart: its cells as text, and any column as numbers. */
#ifndef CHART_DATA_H
#define CHART_DATA_H

#include "chart/kinds.h"
#include "report/text_table.h"

#define MAX_CHARTED 1e18

struct chart_data {
    struct table_source source;
    struct table_schema schema;
    struct text_table text_table;
    int labels; /* how many leading columns name the rows */
    char *computed;
    struct diag *diag;
};

/* Whether the table has this column. Errors are left for whoever reads it. */
bool source_has_column(struct table_source source, const char *name);

/* Both must be followed by data_free, whether or not they succeed. `what` says what the table
 * should be, if a required column is missing. */
MUST_USE bool data_read(struct chart_data *data, struct table_source source, const char *what,
                        const char *const *required, struct diag *diag);
/* A table of metrics or of a sweep, or the metrics by policy of a table of results. */
MUST_USE bool data_read_metrics(struct chart_data *data, struct table_source source,
                                struct diag *diag);
void data_free(struct chart_data *data);

/* By row; NaN for an empty cell. NULL on an error, such as a missing column. */
double *data_numbers(struct chart_data *data, const char *name);
/* "" if there is no such column. */
const char *data_text(const struct chart_data *data, size_t row, const char *name);
bool data_varies(const struct chart_data *data, int column);

/* What to call each row: its first label, and any others that differ between rows, except those in
 * `ignored` (NULL-terminated). The names live in the figure. */
const char **data_row_names(const struct chart_data *data, const char *const *ignored,
                            struct figure *figure);

bool is_rate_or_load(const char *column); /* a rate or a load */
/* The setting other than `metric` that a sweep varied: load, rate or cluster_gpus; NULL for none.
 */
const char *swept_column(const struct chart_data *data, const char *metric);

/* The title and the unit of a column of any of our tables. */
struct axis axis_of_column(const char *name);
/* What a heading calls the column: its title without the unit. It lives in the figure. */
const char *column_subject(struct figure *figure, const char *name, bool starts_heading);

/* Whether --policy, if given, names this policy. */
bool request_shows(const struct chart_request *request, const char *policy);
/* The failure for a figure to which no row has added anything. */
bool nothing_to_draw(const struct chart_request *request, const char *column, struct diag *diag);
/* The style of the curve of that name, old or new, which also enters the legend; -1 on an error. */
int curve_style(struct figure *figure, const char *name, struct diag *diag);

#endif
