#include "profile/energy.h"

#include "proc/clock.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void energy_add_gpu(struct energy *energy, const struct nvml *nvml, const char *entry)
{
    const struct nvml_gpu *gpu = nvml ? nvml_find(nvml, entry) : NULL;
    energy->nvml = nvml;
    energy->unreadable |= !gpu || energy->count == MAX_ENERGY_SOURCES;
    if (!energy->unreadable)
        energy->sources[energy->count++].gpu = gpu;
}

/* Intel's name, which AMD's processors have too. */
static bool read_rapl(int zone, const char *file, char *text, int room)
{
    const char *folder = getenv("GPUSCHED_POWERCAP");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/intel-rapl:%d/%s", folder ? folder : "/sys/class/powercap",
             zone, file);
    FILE *in = fopen(path, "re");
    bool read = in && fgets(text, room, in);
    if (in)
        fclose(in);
    return read;
}

static double rapl_joules(int zone, const char *file)
{
    char text[32];
    return read_rapl(zone, file, text, sizeof text) ? strtod(text, NULL) / 1e6 : NAN;
}

/* Packages come first; a zone after them, psys, includes them. */
void energy_add_processors(struct energy *energy)
{
    char name[32];
    while (energy->count < MAX_ENERGY_SOURCES &&
           read_rapl(energy->count, "name", name, sizeof name) &&
           !strncmp(name, "package", strlen("package")))
        energy->count++;
}

static double joules_since(struct energy *energy, int index, double seconds)
{
    struct energy_source *source = &energy->sources[index];
    double last = source->last;
    if (!source->gpu) {
        source->last = rapl_joules(index, "energy_uj");
        return source->last - last +
               (source->last < last ? rapl_joules(index, "max_energy_range_uj") : 0);
    }
    if (nvml_joules(energy->nvml, source->gpu, &source->last))
        return source->last - last;
    return nvml_watts(energy->nvml, source->gpu, &source->last)
               ? (source->last + last) / 2 * seconds
               : NAN;
}

double energy_joules(struct energy *energy)
{
    if (!energy->count || energy->unreadable)
        return NAN;
    double now = clock_seconds(), more = 0;
    for (int i = 0; i < energy->count; i++)
        more += joules_since(energy, i, now - energy->seconds);
    energy->unreadable = isnan(more);
    energy->joules += energy->seconds > 0 ? more : 0 * more;
    energy->seconds = now;
    return energy->joules;
}
