/* The kind allocation: a lane per job, divided by its share of time on each GPU type. With many
 * jobs, a lane is the mean of those that are most alike. */
#include "chart/data.h"

#include "base/intern_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LANES = 40 };

struct job_shares {
    float fractions[MAX_CURVES]; /* by style */
    uint32_t job;
};

static int compare_shares(const void *a, const void *b)
{
    const struct job_shares *left = a, *right = b;
    for (int style = 0; style < MAX_CURVES; style++)
        if (left->fractions[style] != right->fractions[style])
            return left->fractions[style] < right->fractions[style] ? 1 : -1;
    return (left->job > right->job) - (left->job < right->job);
}

static bool gather(struct figure *figure, struct chart_data *data, struct intern_table *jobs,
                   struct job_shares *shares)
{
    const double *fractions = data_numbers(data, "fraction");
    for (size_t row = 0; fractions && row < data->text_table.rows; row++) {
        const char *id = data_text(data, row, "job_id");
        uint32_t job = intern(jobs, id, strlen(id));
        if (job == NO_NAME)
            return fail_memory(data->diag);
        shares[job].job = job;
        if (!(fractions[row] > 0))
            continue;
        if (fractions[row] > 1 + 1e-6)
            return fail(data->diag, "%s: job \"%s\": fraction: expected at most 1, got %g",
                        data->source.path, escaped(id).text, fractions[row]);
        int style = curve_style(figure, data_text(data, row, "gpu_type"), data->diag);
        if (style < 0)
            return false;
        shares[job].fractions[style] += (float)fractions[row];
    }
    return fractions;
}

static void add_lanes(struct figure *figure, const struct intern_table *jobs,
                      struct job_shares *shares)
{
    size_t count = jobs->count, lanes = count < MOST_LANES ? count : MOST_LANES;
    if (lanes < count)
        qsort(shares, count, sizeof *shares, compare_shares);
    figure->lanes = (double)lanes;
    figure->title = lanes < count ? "Time on each GPU type: means over jobs that are alike"
                                  : "Each job's time on each GPU type";
    for (size_t lane = 0; lane < lanes; lane++) {
        size_t first = lane * count / lanes, end = (lane + 1) * count / lanes;
        figure_name_lane(figure, (double)lane,
                         end - first > 1
                             ? figure_text(figure, "%zu jobs", end - first)
                             : figure_text(figure, "%s", interned_text(jobs, shares[first].job)));
        double from = 0;
        for (int style = 0; style < MAX_CURVES; style++) {
            double to = from;
            for (size_t job = first; job < end; job++)
                to += 100. * shares[job].fractions[style] / (double)(end - first);
            if (to > from)
                figure_add_bar(figure, (struct chart_bar){(double)lane, from, to, .style = style});
            from = to;
        }
    }
}

bool chart_allocation(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    static const char *const required[] = {"job_id", "gpu_type", "fraction", NULL};
    figure->x.title = "share of wall time (%)";
    figure->text_inside = true;
    struct chart_data data;
    struct intern_table jobs = {0};
    struct job_shares *shares = NULL;
    bool built = data_read(&data, request->source, "GPU allocation", required, diag) &&
                 ((shares = calloc(data.text_table.rows, sizeof *shares)) || fail_memory(diag)) &&
                 gather(figure, &data, &jobs, shares);
    if (built)
        add_lanes(figure, &jobs, shares);
    free(shares);
    intern_table_free(&jobs);
    data_free(&data);
    return built && (figure->bar_count || nothing_to_draw(request, "fraction", diag));
}
