#include "display.h"

#include "base/parse.h"
#include "base/spec.h"
#include "report/text_table.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum format { FORMAT_AUTO, FORMAT_CSV, FORMAT_TABLE };

const struct flag display_flags[] = {
    {"columns", "NAME,...", .help = "write only these columns, after those that name the rows"},
    {"format", "auto|csv|table", "auto aligns a table on a terminal", .fallback = "auto"},
    {0},
};

int display_width(void)
{
    struct winsize size;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col)
        return size.ws_col;
    const char *text = getenv("COLUMNS");
    int64_t width;
    return text && parse_integer(text, &width) && width > 0 && width < 10000 ? (int)width : 100;
}

void display_open(struct display *display, struct cli *cli, const char *path, bool relayed)
{
    static const char *const formats[] = {"auto", "csv", "table", NULL};
    enum format format = (enum format)cli_choice(cli, "format", formats);
    if (path && format == FORMAT_TABLE)
        cli_usage_error(cli, "--output is always CSV");
    *display = (struct display){.path = path,
                                .aligned = format == FORMAT_AUTO
                                               ? !path && !relayed && isatty(STDOUT_FILENO)
                                               : format == FORMAT_TABLE};
    display->held = display->aligned || cli_given(cli, "columns");
    display->writer = display->held
                          ? writer_open_memory(&display->text, &display->bytes, &cli->diag)
                          : writer_open(path, &cli->diag);
    cli_check(cli, display->writer);
}

static void choose_columns(struct text_table *text_table, struct cli *cli, int labels)
{
    const char **names;
    size_t count;
    cli_check(cli, spec_split(cli_text(cli, "columns"), &cli->arena, &names, &count, &cli->diag) &&
                       text_table_select(text_table, labels, names, count, &cli->diag));
}

void display_close(struct display *display, struct cli *cli, int labels)
{
    cli_check(cli, writer_close(display->writer));
    if (!display->held)
        return;
    struct text_table text_table;
    struct table_source source = {"the output", display->text, display->bytes};
    struct table_schema schema = {.what = "metrics", .required = (const char *[]){NULL}};
    cli_check(cli, text_table_read(&text_table, source, &schema, &cli->diag));
    if (cli_given(cli, "columns"))
        choose_columns(&text_table, cli, labels);
    if (display->aligned) {
        text_table_align(&text_table, labels, display_width(), stdout);
    } else {
        struct writer *writer = writer_open(display->path, &cli->diag);
        cli_check(cli, writer);
        text_table_write(&text_table, writer);
        cli_check(cli, writer_close(writer));
    }
    text_table_free(&text_table);
    free(display->text);
}
