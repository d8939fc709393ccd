/* The kind gantt: a lane per GPU and a bar per job, for each policy. Where those would be too many
 * to see, lanes stand for several GPUs and are shaded by how busy these are. */
#include "chart/data.h"

#include "report/timeline.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BARS = 4000, MOST_LANES = 128, SHADED_LANES = 60, SHADED_COLUMNS = 200, SHADES = 5 };

#define THINNEST_BAR 0.1 /* of a lane */

struct gantt {
    struct figure *figure;
    struct timeline timeline;
    uint32_t *order, *position; /* the GPUs by node and index, and each one's place in that */
    int *block;                 /* by policy: where it comes in the chart, or -1 */
    size_t gpus, blocks, rows, unplaced;
    size_t lanes; /* in each block, below its heading */
    usec start, end;
};

static int compare_gpus(const void *a, const void *b, void *context)
{
    const struct timeline *timeline = context;
    struct timeline_gpu left = timeline_gpu(timeline, *(const uint32_t *)a);
    struct timeline_gpu right = timeline_gpu(timeline, *(const uint32_t *)b);
    if (left.node != right.node)
        return strverscmp(interned_text(&timeline->nodes, left.node),
                          interned_text(&timeline->nodes, right.node));
    return (left.index > right.index) - (left.index < right.index);
}

static bool is_shown(const struct gantt *gantt, const struct timeline_row *timeline_row)
{
    return timeline_row->gpu != NO_NAME && gantt->block[timeline_row->policy] >= 0;
}

static bool survey(struct gantt *gantt, const struct chart_request *request)
{
    struct timeline *timeline = &gantt->timeline;
    struct arena *arena = &gantt->figure->arena;
    gantt->gpus = timeline->gpus.count;
    gantt->order = arena_array(arena, uint32_t, gantt->gpus);
    gantt->position = arena_array(arena, uint32_t, gantt->gpus);
    gantt->block = arena_array(arena, int, timeline->policies.count);
    if (arena->failed)
        return false;
    for (uint32_t gpu = 0; gpu < gantt->gpus; gpu++)
        gantt->order[gpu] = gpu;
    qsort_r(gantt->order, gantt->gpus, sizeof *gantt->order, compare_gpus, timeline);
    for (uint32_t i = 0; i < gantt->gpus; i++)
        gantt->position[gantt->order[i]] = i;
    for (uint32_t policy = 0; policy < timeline->policies.count; policy++)
        gantt->block[policy] = request_shows(request, interned_text(&timeline->policies, policy))
                                   ? (int)gantt->blocks++
                                   : -1;
    gantt->start = TIME_NEVER;
    gantt->end = -TIME_NEVER;
    for (const struct timeline_row *at = timeline->rows; at < timeline->rows + timeline->count;
         at++)
        if (is_shown(gantt, at)) {
            gantt->start = usec_min(gantt->start, at->start);
            gantt->end = usec_max(gantt->end, at->end);
            gantt->rows++;
        } else {
            gantt->unplaced += gantt->block[at->policy] >= 0;
        }
    return true;
}

/* Each block has an empty lane above its heading, but for the first. */
static double first_lane(const struct gantt *gantt, int block)
{
    return (double)((size_t)block * (gantt->lanes + 2) + 1);
}

static size_t lane_of(const struct gantt *gantt, uint32_t gpu)
{
    return gantt->position[gpu] * gantt->lanes / gantt->gpus;
}

/* Names each block, and as many lanes as there is room for, each by its first GPU. */
static void name_lanes(const struct gantt *gantt)
{
    struct figure *figure = gantt->figure;
    const struct timeline *timeline = &gantt->timeline;
    figure->lanes = first_lane(gantt, (int)gantt->blocks) - 2;
    size_t every = figure->lanes > 64 ? 4 : 1;
    for (uint32_t policy = 0; policy < timeline->policies.count; policy++) {
        if (gantt->block[policy] < 0)
            continue;
        double top = first_lane(gantt, gantt->block[policy]);
        const char *name = figure_text(figure, "%s", interned_text(&timeline->policies, policy));
        figure_add_bar(figure, (struct chart_bar){top - (every > 1 ? 1.3 : 1), .text = name});
        for (size_t lane = 0; lane < gantt->lanes; lane += every) {
            size_t first = (lane * gantt->gpus + gantt->lanes - 1) / gantt->lanes;
            struct timeline_gpu gpu = timeline_gpu(timeline, gantt->order[first]);
            figure_name_lane(
                figure, top + (double)lane,
                figure_text(figure, "%s/%u", interned_text(&timeline->nodes, gpu.node), gpu.index));
        }
    }
}

/* Moves a job with part of a GPU down its lane, to the first place that is free for its whole time.
 * If there is none, it lies over the others. */
static void find_room(const struct figure *figure, struct chart_bar *bar, double share)
{
    const double slack = 1e-4;
    for (size_t i = 0; i < figure->bar_count && bar->above + share < 1 + slack; i++) {
        const struct chart_bar *other = &figure->bars[i];
        if (other->lane == bar->lane && other->from < bar->to && bar->from < other->to &&
            other->above + slack < bar->above + share && bar->above + slack < 1 - other->below) {
            bar->above = 1 - other->below;
            i = (size_t)-1; /* the new place may meet one already passed */
        }
    }
    bar->above = fmin(bar->above, 1 - share);
    bar->below = 1 - share - bar->above;
}

static void add_jobs(const struct gantt *gantt)
{
    const struct timeline *timeline = &gantt->timeline;
    struct figure *figure = gantt->figure;
    figure->title = "Which job held which GPU";
    figure->palette = PALETTE_LIGHT;
    for (const struct timeline_row *at = timeline->rows; at < timeline->rows + timeline->count;
         at++) {
        if (!is_shown(gantt, at) || at->end == at->start)
            continue;
        struct chart_bar bar = {
            .lane = first_lane(gantt, gantt->block[at->policy]) + (double)lane_of(gantt, at->gpu),
            .from = to_seconds(at->start - gantt->start),
            .to = to_seconds(at->end - gantt->start),
            .style = (int)(at->job % 8),
            .text = figure_text(figure, "%s", interned_text(&timeline->jobs, at->job)),
        };
        if (at->share < 1)
            find_room(figure, &bar, fmax(at->share, THINNEST_BAR));
        figure_add_bar(figure, bar);
    }
}

/* Adds to each cell, by block, lane and column, the GPUs busy in it on average. */
static void measure_cells(const struct gantt *gantt, size_t columns, double *cells)
{
    const struct timeline *timeline = &gantt->timeline;
    double scale = (double)columns / (double)usec_max(gantt->end - gantt->start, 1);
    for (const struct timeline_row *at = timeline->rows; at < timeline->rows + timeline->count;
         at++) {
        if (!is_shown(gantt, at))
            continue;
        size_t lane = (size_t)gantt->block[at->policy] * gantt->lanes + lane_of(gantt, at->gpu);
        double from = (double)(at->start - gantt->start) * scale;
        double to = (double)(at->end - gantt->start) * scale;
        for (size_t column = (size_t)from; column < columns && (double)column < to; column++)
            cells[lane * columns + column] +=
                at->share * (fmin(to, (double)column + 1) - fmax(from, (double)column));
    }
}

static int shade_of(double busy, double gpus)
{
    return (int)fmin(ceil(busy / gpus * SHADES - 1e-9), SHADES) - 1;
}

static void add_shades(const struct gantt *gantt, size_t columns)
{
    struct figure *figure = gantt->figure;
    figure->title = figure_text(figure, "How busy the GPUs were, %.3g to a lane",
                                (double)gantt->gpus / (double)gantt->lanes);
    figure->palette = PALETTE_RISING;
    for (int shade = 0; shade < SHADES; shade++)
        figure->legend[shade] = figure_text(figure, "up to %d%%", 100 * (shade + 1) / SHADES);
    double *cells = arena_array(&figure->arena, double, gantt->blocks * gantt->lanes * columns);
    double *sizes = arena_array(&figure->arena, double, gantt->lanes);
    if (!cells || !sizes)
        return;
    measure_cells(gantt, columns, cells);
    for (uint32_t gpu = 0; gpu < gantt->gpus; gpu++)
        sizes[lane_of(gantt, gpu)]++;
    double seconds = to_seconds(gantt->end - gantt->start) / (double)columns;
    for (size_t i = 0; i < gantt->blocks * gantt->lanes; i++, cells += columns) {
        size_t lane = i % gantt->lanes;
        double at = first_lane(gantt, (int)(i / gantt->lanes)) + (double)lane;
        for (size_t first = 0, end = 0; first < columns; first = end) {
            int shade = shade_of(cells[first], sizes[lane]);
            while (end < columns && shade_of(cells[end], sizes[lane]) == shade)
                end++;
            if (shade >= 0)
                figure_add_bar(figure, (struct chart_bar){at, (double)first * seconds,
                                                          (double)end * seconds, .style = shade});
        }
    }
}

static bool build(struct gantt *gantt, const struct chart_request *request, struct diag *diag)
{
    if (!survey(gantt, request))
        return fail_memory(diag);
    if (!gantt->rows || !gantt->blocks || !gantt->gpus)
        return nothing_to_draw(request, "GPU", diag);
    if (gantt->blocks > MAX_CURVES)
        return fail(diag, "more than %d policies do not fit; pick one with --policy", MAX_CURVES);
    if (gantt->unplaced)
        diag_warn(diag,
                  "%zu rows name no GPU and are not drawn: CPU jobs, or jobs replayed outside the "
                  "cluster",
                  gantt->unplaced);
    bool is_text = request->canvas.format == PICTURE_TEXT;
    size_t most_lanes = is_text ? SHADED_LANES : MOST_LANES;
    bool detailed = gantt->rows <= MOST_BARS && gantt->blocks * (gantt->gpus + 2) <= most_lanes + 2;
    size_t room = (SHADED_LANES + 2) / gantt->blocks;
    room = room > 3 ? room - 2 : 1;
    room = room > 24 ? 24 : room;
    /* Equal numbers of GPUs to a lane, where that is possible. */
    size_t per_lane = detailed ? 1 : (gantt->gpus + room - 1) / room;
    gantt->lanes = (gantt->gpus + per_lane - 1) / per_lane;
    name_lanes(gantt);
    if (detailed)
        add_jobs(gantt);
    else
        add_shades(gantt, is_text ? (size_t)request->canvas.columns : SHADED_COLUMNS);
    return true;
}

bool chart_gantt(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    figure->x = (struct axis){"time since the first start", true, false};
    figure->text_inside = true;
    struct gantt gantt = {.figure = figure};
    bool built =
        timeline_read(&gantt.timeline, request->source, diag) && build(&gantt, request, diag);
    timeline_free(&gantt.timeline);
    return built;
}
