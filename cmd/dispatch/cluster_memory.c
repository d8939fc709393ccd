/* The state folder's file `cluster` has the last --cluster as it was typed, on a line. If that
 * named a table, a copy of the table follows. */
#include "modes.h"

#include "table/slurp.h"

#include <stdio.h>
#include <unistd.h>

/* NULL if the folder has no cluster. */
static const char *read_saved(struct cli *cli, struct table_source *table)
{
    char *path = arena_alloc(&cli->arena, 1, PATH_MAX);
    cli_check(cli, path);
    snprintf(path, PATH_MAX, "%s/cluster", cli_text(cli, "state"));
    if (access(path, F_OK) != 0)
        return NULL;
    cli_check(cli, slurp(table, path, &cli->arena, &cli->diag));
    size_t length = strcspn(table->text, "\n");
    const char *typed = arena_text(&cli->arena, table->text, length);
    cli_check(cli, typed);
    *table = length + 1 < table->text_bytes ? (struct table_source){path, table->text + length + 1,
                                                                    table->text_bytes - length - 1}
                                            : (struct table_source){0};
    return typed;
}

const char *recall_cluster(struct cli *cli, struct table_source *table)
{
    *table = (struct table_source){0};
    const char *typed = cli_given(cli, "cluster") ? NULL : read_saved(cli, table);
    if (typed)
        return typed;
    typed = cli_required(cli, "cluster");
    if (strcmp(typed, "local") != 0 && cluster_names_file(typed))
        cli_check(cli, slurp(table, typed, &cli->arena, &cli->diag));
    return typed;
}

void remember_cluster(struct cli *cli, const struct state_dir *dir, const char *typed,
                      struct table_source table)
{
    if (!cli_given(cli, "cluster"))
        return;
    const char *last = read_saved(cli, &(struct table_source){0});
    if (last && strcmp(last, typed) != 0)
        diag_warn(&cli->diag, DIAG_NOTE "the folder's cluster was \"%s\", and is now \"%s\"",
                  escaped(last).text, escaped(typed).text);
    struct writer *out = writer_open(state_dir_path(dir, "cluster").text, &cli->diag);
    cli_check(cli, out);
    write_raw(out, typed, strcspn(typed, "\n"));
    write_raw(out, "\n", 1);
    if (table.text)
        write_raw(out, table.text, table.text_bytes);
    cli_check(cli, writer_close(out));
}
