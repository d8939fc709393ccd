/* --exec: the user's own training commands, alone and in pairs. */
#include "modes.h"

#include "base/spec.h"
#include "compute/cpu.h"
#include "profile/command_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GPUS = 64, ENTRY_BYTES = 100 };
#define USUAL_SECONDS 30

struct bench {
    struct cli *cli;
    struct nvml *nvml; /* NULL without a driver */
    const char *const *commands, *const *models;
    size_t count;
    struct report report;
};

/* As for CUDA, an empty or negative CUDA_VISIBLE_DEVICES hides all GPUs. */
static bool gpus_are_hidden(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (!*visible || *visible == '-');
}

/* How CUDA_VISIBLE_DEVICES names one of the GPUs that we may use ourselves. */
static const char *gpu_entry(const struct bench *bench, int position, int wanted)
{
    struct cli *cli = bench->cli;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES"), **items = NULL;
    size_t count = bench->nvml ? nvml_count(bench->nvml) : MOST_GPUS;
    if (gpus_are_hidden())
        return "";
    if (visible)
        cli_check(cli, spec_split(visible, &cli->arena, &items, &count, &cli->diag));
    cli_check(cli, (size_t)wanted <= count ||
                       fail(&cli->diag, "--gpus %d: only %zu GPUs are visible", wanted, count));
    char *entry = arena_alloc(&cli->arena, 1, ENTRY_BYTES);
    cli_check(cli, entry);
    if (items)
        snprintf(entry, ENTRY_BYTES, "%s", items[position]);
    else if (bench->nvml)
        snprintf(entry, ENTRY_BYTES, "%s", nvml_gpu(bench->nvml, (size_t)position)->uuid);
    else
        snprintf(entry, ENTRY_BYTES, "%d", position);
    return entry;
}

static void measure(struct bench *bench, int gpus, size_t first, size_t second)
{
    struct cli *cli = bench->cli;
    char devices[32 + MOST_GPUS * ENTRY_BYTES], count[48], processor[256];
    char *end = stpcpy(devices, "CUDA_VISIBLE_DEVICES=");
    struct energy energy = {0};
    for (int i = 0; i < gpus; i++) {
        end = stpcpy(stpcpy(end, i && !gpus_are_hidden() ? "," : ""), gpu_entry(bench, i, gpus));
        if (bench->nvml)
            energy_add_gpu(&energy, bench->nvml, gpu_entry(bench, i, gpus));
    }
    if (!bench->nvml)
        energy_add_processors(&energy);
    snprintf(count, sizeof count, "GPUSCHED_NUM_GPUS=%d", gpus);
    /* So that CUDA counts GPUs as NVML does. */
    const char *const variables[] = {devices, count, "CUDA_DEVICE_ORDER=PCI_BUS_ID",
                                     "PYTHONUNBUFFERED=1", NULL};
    double seconds = seconds_flag(cli, "seconds", USUAL_SECONDS);
    struct command_profile profile = {.count = 1 + (second != SIZE_MAX),
                                      .pattern = cli_text(cli, "step-pattern"),
                                      .seconds = seconds,
                                      .startup_seconds =
                                          seconds_flag(cli, "startup", fmax(10, 5 * seconds)),
                                      .energy = &energy};
    for (int i = 0; i < profile.count; i++) {
        profile.commands[i] =
            (struct child_spec){bench->commands[i ? second : first], .variables = variables};
        profile.names[i] = bench->models[i ? second : first];
    }
    cli_check(cli, command_profile_run(&profile, &cli->diag));
    const struct nvml_gpu *gpu =
        bench->nvml ? nvml_find(bench->nvml, gpu_entry(bench, 0, gpus)) : NULL;
    cpu_name(processor, sizeof processor);
    report_watch(&bench->report, &profile,
                 (struct rate_row){.device = gpu ? gpu->name : processor, .gpus = gpus}, NULL,
                 !gpu);
}

void profile_commands(struct cli *cli)
{
    struct bench bench = {cli, .nvml = gpus_are_hidden() ? NULL : nvml_open(&(struct diag){0})};
    size_t models, sizes;
    bench.commands = cli_texts(cli, "exec", &bench.count);
    bench.models = cli_texts(cli, "model", &models);
    if (models != bench.count)
        cli_usage_error(cli, "each --exec needs a --model, the name of its rows");
    for (size_t i = 0; i < models; i++)
        for (size_t other = 0; other <= i; other++)
            if (!*bench.models[i] || (other < i && !strcmp(bench.models[i], bench.models[other])))
                cli_usage_error(cli, "--model: expected a different name for each command");
    const int *gpus = counts_flag(cli, "gpus", MOST_GPUS, &sizes);
    for (size_t s = 0; s < sizes; s++)
        gpu_entry(&bench, 0, gpus[s]);
    const char *first = gpu_entry(&bench, 0, 1);
    if (bench.nvml && !nvml_find(bench.nvml, first) && !cli_given(cli, "gpu-type"))
        cli_usage_error(cli, "NVML does not know \"%s\" of CUDA_VISIBLE_DEVICES; give --gpu-type",
                        escaped(first).text);
    if (!bench.nvml && !cli_given(cli, "gpu-type"))
        diag_warn(&cli->diag,
                  "no GPU is found through NVML, so the rows' type is cpu; see --gpu-type");
    report_open(&bench.report, cli, RATE_HEADER);
    for (size_t s = 0; s < sizes; s++) {
        for (size_t i = 0; i < bench.count; i++)
            measure(&bench, gpus[s], i, SIZE_MAX);
        for (size_t i = 0; cli_given(cli, "pairs") && i < bench.count; i++)
            for (size_t other = i; other < bench.count; other++)
                measure(&bench, gpus[s], i, other);
    }
    report_close(&bench.report, true);
    nvml_close(bench.nvml);
}
