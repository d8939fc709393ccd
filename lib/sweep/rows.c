#include "sweep/rows.h"

#include "report/confidence_interval.h"
#include "sweep/resize.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const setting_names[] = {"rate", "load", "cluster_gpus"};

static const char *figure_name(int figure)
{
    return figure < METRIC_COUNT ? metric_infos[figure].name : setting_names[figure - FIGURE_RATE];
}

/* Whether a search finds the figure, so that it differs from seed to seed. */
static bool is_sought(const struct sweep *sweep, int figure)
{
    return sweep->varied == (figure == FIGURE_GPUS ? VARY_GPUS : VARY_RATE);
}

static bool has_column(const struct sweep *sweep, int metric)
{
    if (metric_is_extra(metric))
        return sweep->extras;
    if (metric == METRIC_CONFLICTS)
        return sweep->with_conflicts;
    return !metric_is_optional(metric) || sweep->with_failures;
}

static void write_interval_name(struct writer *writer, int figure)
{
    char name[64];
    snprintf(name, sizeof name, "%s_ci95", figure_name(figure));
    write_text(writer, name);
}

static void write_header(const struct sweep *sweep, bool summary, struct writer *writer)
{
    static const char names[] = "policy,placer,cluster";
    write_cells(writer, names, sizeof names - 1);
    for (int figure = FIGURE_RATE; figure <= FIGURE_GPUS; figure++)
        write_text(writer, figure_name(figure));
    write_text(writer, summary ? "seeds" : "seed");
    if (sweep->levels_are_scales)
        write_text(writer, "scale");
    for (int figure = FIGURE_RATE; summary && figure <= FIGURE_GPUS; figure++)
        if (is_sought(sweep, figure))
            write_interval_name(writer, figure);
    for (int figure = 0; figure < METRIC_COUNT; figure++) {
        if (!has_column(sweep, figure))
            continue;
        write_text(writer, figure_name(figure));
        if (summary)
            write_interval_name(writer, figure);
    }
    write_text(writer, "error");
    write_end_row(writer);
}

static void write_names(const struct point *point, const char *cluster, struct writer *writer)
{
    write_text(writer, point->policy->spec.typed);
    write_text(writer, point->placer->spec.typed);
    write_text(writer, cluster ? cluster : point->cluster->source.path);
}

/* The labels that only some sweeps have. */
static void write_other_labels(const struct sweep *sweep, const struct point *point,
                               struct writer *writer)
{
    if (sweep->levels_are_scales)
        write_number(writer, point->level);
}

int sweep_label_count(const struct sweep *sweep)
{
    return 7 + sweep->levels_are_scales;
}

static bool write_run(const struct sweep *sweep, const struct point *point,
                      const struct record *record, struct writer *writer)
{
    double size = record->figures[FIGURE_SIZE];
    bool resized = !isnan(size) && !point->cluster->source.text;
    char *cluster = resized ? resized_shorthand(point->cluster, (int64_t)size) : NULL;
    if (resized && !cluster)
        return false;
    write_names(point, cluster, writer);
    free(cluster);
    for (int figure = FIGURE_RATE; figure <= FIGURE_GPUS; figure++)
        write_number(writer, record->figures[figure]);
    write_integer(writer, point->seed);
    write_other_labels(sweep, point, writer);
    for (int figure = 0; figure < METRIC_COUNT; figure++)
        if (has_column(sweep, figure))
            write_number(writer, record->figures[figure]);
    write_text(writer, record->error);
    write_end_row(writer);
    return true;
}

static void write_summary(const struct sweep *sweep, const struct point *point,
                          const struct record *records, struct writer *writer)
{
    struct samples samples[RECORD_FIGURES] = {{0}};
    const char *error = "";
    int64_t succeeded = 0;
    for (const struct record *record = records; record < records + sweep->seed_count; record++) {
        for (int figure = 0; figure < RECORD_FIGURES; figure++)
            samples_add(&samples[figure], record->figures[figure]);
        succeeded += !*record->error;
        error = *error ? error : record->error;
    }
    write_names(point, NULL, writer);
    for (int figure = FIGURE_RATE; figure <= FIGURE_GPUS; figure++)
        write_number(writer, samples_mean(&samples[figure]));
    write_integer(writer, succeeded);
    write_other_labels(sweep, point, writer);
    for (int figure = FIGURE_RATE; figure <= FIGURE_GPUS; figure++)
        if (is_sought(sweep, figure))
            write_number(writer, samples_ci95(&samples[figure]));
    for (int figure = 0; figure < METRIC_COUNT; figure++) {
        if (!has_column(sweep, figure))
            continue;
        write_number(writer, samples_mean(&samples[figure]));
        write_number(writer, samples_ci95(&samples[figure]));
    }
    write_text(writer, error);
    write_end_row(writer);
}

bool sweep_write(const struct sweep *sweep, const struct record *records, bool summary,
                 struct writer *writer)
{
    write_header(sweep, summary, writer);
    for (size_t i = 0; i < sweep_point_count(sweep); i += summary ? sweep->seed_count : 1) {
        struct point point = sweep_point(sweep, i);
        if (summary)
            write_summary(sweep, &point, records + i, writer);
        else if (!write_run(sweep, &point, records + i, writer))
            return false;
    }
    return true;
}
