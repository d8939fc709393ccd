/* The figures of the report on a real cluster, before they are put into words. */
#ifndef CHART_SITE_SUMMARY_H
#define CHART_SITE_SUMMARY_H

#include "chart/data.h"
#include "chart/html_report.h"

/* The report lists this many of the groups that used most, and of those that waited most. */
enum { LISTED_GROUPS = 6 };

/* One change that was simulated. */
struct site_option {
    const char *name;
    double wait;   /* the mean, in seconds */
    double spread; /* half its 95% interval over seeds; 0 if unknown */
    double cost;   /* of owning the cluster; NaN if unknown */
    double undone; /* the mean number of jobs that did not finish */
};

struct site_summary {
    const char *policy;     /* that stands for today */
    struct window window;   /* of the jobs that count */
    struct period period;   /* over which use is measured */
    bool skips_early_jobs;  /* the window begins at the log's first end, without being asked to */
    struct groups whole;    /* by policy */
    struct groups calendar; /* by policy and `unit` */
    struct groups weeks;    /* by policy and week, with accuracy; empty without recorded waits */
    struct groups people;   /* by policy and `who`; empty if that is NULL */
    enum calendar_unit unit;
    const char *who;             /* the column that names users or accounts, or NULL */
    const struct group *today;   /* in `whole` */
    bool checked;                /* the log recorded waits to compare with */
    double weekly_error;         /* the typical error of a week's mean wait, as a share; or 0 */
    struct text_table reasons;   /* the sums by policy, `who` and reason; no rows if not given */
    struct site_option *options; /* the first is what the others are compared with */
    size_t option_count;
    const char *demand;  /* such as " at 1.3 times the demand", if all options share that; or "" */
    struct figure texts; /* holds the options, and the texts of the page */
};

/* Reads the request's tables. Free the summary whether or not this succeeds. */
MUST_USE bool site_summary_read(struct site_summary *summary,
                                const struct html_report_request *request, struct diag *diag);
void site_summary_free(struct site_summary *summary);
/* The last cell of a group's key, if the group is of today's policy; else NULL. */
const char *summary_label(const struct site_summary *summary, const struct groups *groups,
                          uint32_t id);

#endif
