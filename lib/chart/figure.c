#include "chart/figure.h"

#include <math.h>
#include <stdlib.h>

void figure_add_bar(struct figure *figure, struct chart_bar bar)
{
    if (array_reserve(figure->bars, figure->bar_capacity, figure->bar_count + 1))
        figure->bars[figure->bar_count++] = bar;
    else
        figure->arena.failed = true;
}

void figure_name_lane(struct figure *figure, double lane, const char *text)
{
    if (array_reserve(figure->lane_names, figure->lane_name_capacity, figure->lane_name_count + 1))
        figure->lane_names[figure->lane_name_count++] = (struct lane_name){lane, text};
    else
        figure->arena.failed = true;
}

void figure_add_vertex(struct figure *figure, struct vertex vertex)
{
    if (array_reserve(figure->vertices, figure->vertex_capacity, figure->vertex_count + 1))
        figure->vertices[figure->vertex_count++] = vertex;
    else
        figure->arena.failed = true;
}

double figure_longest_bar(const struct figure *figure)
{
    double longest = 0;
    for (size_t i = 0; i < figure->bar_count; i++)
        longest = fmax(longest, figure->bars[i].to + figure->bars[i].error);
    return longest;
}

struct time_unit time_unit_for(double seconds)
{
    if (seconds >= 20 * 86400)
        return (struct time_unit){86400, "d", "days"};
    if (seconds >= 2 * 3600)
        return (struct time_unit){3600, "h", "hours"};
    if (seconds >= 5 * 60)
        return (struct time_unit){60, "min", "minutes"};
    return (struct time_unit){1, "s", "seconds"};
}

const char *figure_amount(struct figure *figure, double value, bool is_time, double largest)
{
    if (is_time) {
        struct time_unit unit = time_unit_for(largest);
        return figure_text(figure, "%s %s", figure_amount(figure, value / unit.seconds, false, 0),
                           unit.symbol);
    }
    return figure_text(figure, fabs(value) >= 100 && fabs(value) < 1e12 ? "%.0f" : "%.3g", value);
}

void figure_free(struct figure *figure)
{
    free(figure->bars);
    free(figure->lane_names);
    free(figure->vertices);
    arena_free(&figure->arena);
    *figure = (struct figure){0};
}
