#include "dispatch/feed.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

/* With its line end; 0 if the row is not whole yet. */
static size_t row_length(const struct feed *feed, size_t from)
{
    const char *text = feed->rows.at;
    bool quoted = false, may_open = true;
    for (size_t at = from; at < feed->rows.length; at++) {
        if (text[at] == '\n' && !quoted)
            return at + 1 - from;
        bool closes = quoted && text[at] == '"';
        quoted = quoted ? !closes : may_open && text[at] == '"';
        may_open = closes || text[at] == feed->separator || (may_open && text[at] == ' ');
    }
    return feed->file < 0 ? feed->rows.length - from : 0;
}

static bool is_blank(const char *text, size_t length)
{
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return !length;
}

static void pass(struct feed *feed, size_t length)
{
    for (size_t at = 0; at < length; at++)
        feed->lines += feed->rows.at[at] == '\n';
    bytes_drop(&feed->rows, length);
}

static bool take_header(struct feed *feed, size_t length, struct diag *diag)
{
    static const char *const required[] = {"command", NULL};
    static const struct table_schema schema = {"jobs", .required = required};
    bytes_add(&feed->header, feed->rows.at, length);
    bytes_drop(&feed->rows, length);
    if (feed->header.failed)
        return fail_memory(diag);
    feed->header.at[length] = '\0';
    feed->separator = feed->header.at[strcspn(feed->header.at, ",;|\t")];
    struct table *table =
        table_open((struct table_source){feed->name, feed->header.at, length}, &schema, diag);
    table_close(table);
    return table;
}

/* Blank lines stand for the rows before, so that a message names the right line. */
static bool admit(struct feed *feed, struct ledger *ledger, const struct site_terms *terms,
                  size_t length, struct diag *diag)
{
    struct bytes text = {0};
    bytes_add(&text, feed->header.at, feed->header.length);
    for (size_t line = 0; line < feed->lines; line++)
        bytes_add(&text, "\n", 1);
    bytes_add(&text, feed->rows.at, length);
    struct intake intake = {{feed->name, text.at, text.length}, feed->directory, "", false, true};
    *diag = (struct diag){.warn = ledger->diag->warn, .context = ledger->diag->context};
    bool admitted = is_blank(feed->rows.at, length) ||
                    (text.failed ? fail_memory(diag) : intake_admit(ledger, &intake, terms, diag));
    free(text.at);
    return admitted;
}

static void admit_rows(struct feed *feed, struct ledger *ledger, const struct site_terms *terms)
{
    struct diag diag;
    size_t whole = 0;
    for (size_t length; (length = row_length(feed, whole));)
        whole += length;
    if (whole && admit(feed, ledger, terms, whole, &diag))
        pass(feed, whole);
    for (size_t length; (length = row_length(feed, 0)); pass(feed, length))
        if (!admit(feed, ledger, terms, length, &diag)) {
            diag_warn(ledger->diag, "%s; the row is refused", diag.error);
            feed->refused++;
        }
}

bool feed_read(struct feed *feed, struct ledger *ledger, const struct site_terms *terms)
{
    char *room = bytes_room(&feed->rows, PIECE);
    if (!room)
        return fail_memory(ledger->diag);
    ssize_t length = read(feed->file, room, PIECE);
    if (length < 0)
        return errno == EINTR || errno == EAGAIN ||
               fail(ledger->diag, "%s: %s", feed->name, strerror(errno));
    feed->rows.length += (size_t)length;
    feed->file = length ? feed->file : -1;
    for (size_t first; !feed->header.length && (first = row_length(feed, 0));)
        if (is_blank(feed->rows.at, first))
            pass(feed, first);
        else if (!take_header(feed, first, ledger->diag))
            return false;
    if (feed->header.length)
        admit_rows(feed, ledger, terms);
    if (feed->rows.length > MAX_LINE_BYTES)
        return fail(ledger->diag, "%s:%zu: the row is past the limit of 16 MiB", feed->name,
                    feed->lines + 2);
    return !ledger->diag->failure && (length || feed->header.length || ledger->count ||
                                      fail(ledger->diag, "%s: the input is empty", feed->name));
}

void feed_free(struct feed *feed)
{
    free(feed->header.at);
    free(feed->rows.at);
}
