/* The table behind a chart: its cells as text, and any column as numbers. */
#ifndef CHART_DATA_H
#define CHART_DATA_H

#include "chart/kinds.h"
#include "report/groups.h"
#include "report/text_table.h"

/* The largest magnitude that a chart accepts. */
#define MAX_CHARTED 1e18

struct chart_data {
    struct table_source source;   /* kept to read columns again as numbers */
    struct table_schema schema;   /* what the source was opened with */
    struct text_table text_table; /* every cell as text */
    int labels;                   /* how many leading columns name the rows */
    char *computed;               /* the metrics table that was computed from results, or NULL */
    struct diag *diag;            /* receives errors */
};

/* Whether the table has this column. Errors are left for whoever reads it. */
bool source_has_column(struct table_source source, const char *name);

/* Replaces results by their table of metrics, whose *text the caller frees. */
MUST_USE bool compute_metrics(struct table_source *source, const struct grouping *grouping,
                              char **text, struct diag *diag);

/* Reads a table. `what` names the kind of table in the error for a missing required column. Call
 * data_free even after a failure. */
MUST_USE bool data_read(struct chart_data *data, struct table_source source, const char *what,
                        const char *const *required, struct diag *diag);
/* Reads a table of metrics or of a sweep. From a table of results it computes the metrics by
 * policy. Call data_free even after a failure. */
MUST_USE bool data_read_metrics(struct chart_data *data, struct table_source source,
                                struct diag *diag);
void data_free(struct chart_data *data);

/* Whether a cell of the column is a time with a unit, such as 2m. 2M may mean two million. */
bool data_has_time_units(const struct chart_data *data, const char *name);
/* Returns a column as one number per row, with NaN for an empty cell and times in seconds. Returns
 * NULL on an error, such as a missing column. */
double *data_numbers(struct chart_data *data, const char *name);
/* Returns a cell's text, or "" if there is no such column. */
const char *data_text(const struct chart_data *data, size_t row, const char *name);
/* Whether two rows differ in the column. */
bool data_varies(const struct chart_data *data, int column);

/* Returns a name for each row: its first label, and any others that differ between rows, except
 * those in `ignored` (NULL-terminated). The names live in the figure. */
const char **data_row_names(const struct chart_data *data, const char *const *ignored,
                            struct figure *figure);

/* A shorthand without its counts: v100:9x4,k80:8 gives v100:Nx4,k80:N. A file's name stays. */
const char *cluster_shape(struct figure *figure, const char *cluster);

/* Whether the column holds an arrival rate or an offered load. */
bool is_rate_or_load(const char *column);
/* The setting other than `metric` that a sweep varied: load, rate or cluster_gpus; NULL for none.
 */
const char *swept_column(const struct chart_data *data, const char *metric);

/* The title and the unit of a column of any of our tables. */
struct axis axis_of_column(const char *name);
/* What a heading calls the column: its title without the unit. It lives in the figure. */
const char *column_subject(struct figure *figure, const char *name, bool starts_heading);

/* Whether --policy, if given, names this policy. */
bool request_shows(const struct chart_request *request, const char *policy);
/* Records the error for a figure to which no row has added anything, and returns false. */
bool nothing_to_draw(const struct chart_request *request, const char *column, struct diag *diag);
/* Returns the style of the named curve, and adds a new name to the legend. Returns -1 on an error.
 */
int curve_style(struct figure *figure, const char *name, struct diag *diag);

#endif
