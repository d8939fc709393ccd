/* --submit, with a table or with one command. */
#include "modes.h"

#include "base/parse.h"
#include "table/slurp.h"

#include <stdlib.h>

const struct flag command_flags[] = {
    {"gpus", "N", "for a COMMAND: its GPUs; 0 for none, 0.5 for half of one", .fallback = "1"},
    {"name", "ID", .help = "for a COMMAND: its id, instead of the next number"},
    {"time-limit", "T", .help = "for a COMMAND: end it after this long on its GPUs"},
    {"priority", "N", .help = "for a COMMAND: higher goes first, under --policy priority"},
    {"after", "ID|...", .help = "for a COMMAND: the jobs that must be done first"},
    {"cell", "COLUMN=TEXT", "for a COMMAND: any other cell of a jobs table", .repeatable = true},
    {0},
};

int submit_table(struct cli *cli)
{
    struct client_request request = {ASK_SUBMIT_TABLE, .argument = working_directory(cli)};
    cli_required(cli, "state");
    cli_check(cli, slurp(&request.source, cli_input(cli, 0), &cli->arena, &cli->diag));
    ask_and_print(cli, request, "job_id");
    return cli_end(cli);
}

/* The shell would take a first word with = for an assignment. */
static void add_quoted(struct bytes *text, const char *word, bool first)
{
    static const char plain[] =
        "=abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
    bool quoted = !*word || word[strspn(word, plain + first)];
    bytes_add(text, " ", !first);
    bytes_add(text, "'", quoted);
    for (; *word; word++)
        bytes_add(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    bytes_add(text, "'", quoted);
}

/* The job's row of a jobs table. */
struct row {
    struct row_cell {
        const char *column, *text;
    } * cells;
    size_t count;
};

static bool has_column(const struct row *row, const char *column)
{
    for (size_t i = 0; i < row->count; i++)
        if (column_names_match(row->cells[i].column, column))
            return true;
    return false;
}

/* Does nothing if `text` is NULL. */
static void add_cell(struct cli *cli, struct row *row, const char *column, const char *text)
{
    if (!text)
        return;
    if (has_column(row, column))
        cli_usage_error(cli, "the job's %s is given twice", escaped(column).text);
    row->cells[row->count++] = (struct row_cell){column, text};
}

static void check_numbers(struct cli *cli)
{
    double number;
    if (!parse_number(cli_text(cli, "gpus"), &number) || number < 0)
        cli_usage_error(cli, "--gpus: expected a number from 0, got \"%s\"",
                        escaped(cli_text(cli, "gpus")).text);
    if (cli_given(cli, "priority") && !parse_number(cli_text(cli, "priority"), &number))
        cli_usage_error(cli, "--priority: expected a number, got \"%s\"",
                        escaped(cli_text(cli, "priority")).text);
    if (cli_given(cli, "time-limit") && !cli_duration(cli, "time-limit"))
        cli_usage_error(cli, "--time-limit: expected a time above 0");
}

static struct row read_row(struct cli *cli, const char *command)
{
    size_t count;
    const char *const *cells = cli_texts(cli, "cell", &count);
    struct row row = {arena_array(&cli->arena, struct row_cell, count + COUNT_OF(command_flags)),
                      0};
    cli_check(cli, row.cells);
    check_numbers(cli);
    add_cell(cli, &row, "command", command);
    add_cell(cli, &row, "job_id", cli_text(cli, "name"));
    add_cell(cli, &row, "time_limit", cli_text(cli, "time-limit"));
    add_cell(cli, &row, "priority", cli_text(cli, "priority"));
    add_cell(cli, &row, "after", cli_text(cli, "after"));
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(cells[i], "=");
        if (!length || !cells[i][length])
            cli_usage_error(cli, "--cell: expected COLUMN=TEXT, got \"%s\"",
                            escaped(cells[i]).text);
        const char *column = arena_text(&cli->arena, cells[i], length);
        cli_check(cli, column);
        add_cell(cli, &row, column, cells[i] + length + 1);
    }
    if (cli_given(cli, "gpus") || !has_column(&row, "num_gpus"))
        add_cell(cli, &row, "num_gpus", cli_text(cli, "gpus"));
    if (!has_column(&row, "estimate"))
        add_cell(cli, &row, "estimate", cli_text(cli, "time-limit"));
    return row;
}

static void add_table(struct cli *cli, struct row row, struct bytes *out)
{
    char *text = NULL;
    size_t length;
    struct writer *table = writer_open_memory(&text, &length, &cli->diag);
    cli_check(cli, table);
    for (size_t i = 0; i < row.count; i++)
        write_text(table, row.cells[i].column);
    write_end_row(table);
    for (size_t i = 0; i < row.count; i++)
        write_text(table, row.cells[i].text);
    write_end_row(table);
    cli_check(cli, writer_close(table));
    bytes_add(out, text, length);
    free(text);
}

int submit_command(struct cli *cli)
{
    struct bytes text = {0};
    for (int i = 0; i < cli->operand_count; i++)
        add_quoted(&text, cli->operands[i], i == 0);
    bytes_add_text(&text, "");
    cli_check(cli, !text.failed);
    add_table(cli, read_row(cli, text.at), &text);
    cli_check(cli, !text.failed);
    ask_and_print(cli,
                  (struct client_request){ASK_SUBMIT_COMMAND, working_directory(cli),
                                          .source = {"--submit", text.at, text.length}},
                  NULL);
    free(text.at);
    return cli_end(cli);
}
