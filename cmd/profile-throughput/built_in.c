/* --built-in: the modelled rates as a throughput table, to read or to edit. */
#include "modes.h"

#include "model/throughputs_modelled.h"

struct listing {
    const struct throughputs *table;
    struct writer *out;
};

static bool write_row(void *context, struct throughput_row row)
{
    const struct listing *listing = context;
    const struct throughputs *table = listing->table;
    struct writer *out = listing->out;
    write_text(out, interned_text(&table->models, row.model));
    write_text(out, interned_text(&table->types, row.type));
    write_number(out, row.gpus);
    write_text(out, row.spread ? "spread" : "packed");
    write_text(out, interned_text(&table->models, row.partner));
    write_number(out, row.steps_per_sec);
    write_text(out, modelled_is_extrapolated(table->modelled, row.model, row.gpus) ? "extrapolated"
                                                                                   : "modelled");
    write_end_row(out);
    return !writer_failed(out);
}

void write_built_in(struct cli *cli)
{
    static const char header[] = "model,gpu_type,num_gpus,placement,partner,steps_per_sec,source";
    struct table_source specs = {.path = cli_text(cli, "gpu-specs")};
    struct table_source models = {.path = cli_text(cli, "models")};
    struct throughputs table;
    cli_check(cli, throughputs_built_in(&table, specs, models, &cli->diag));
    struct listing listing = {&table, cli_start_table(cli, NULL, header)};
    bool writing = true;
    for (uint32_t model = 0; writing && model < table.models.count; model++)
        for (uint32_t type = 0; writing && type < table.types.count; type++)
            writing = modelled_rows(table.modelled, model, type, write_row, &listing);
    cli_check(cli, writer_close(listing.out));
    throughputs_free(&table);
}
