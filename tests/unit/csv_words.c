/* The paths of lib/table that look at several bytes at once, against loops over single bytes. */
#include "../support/check.h"

#include "base/random.h"
#include "table/quoting.h"
#include "table/reader.h"

#include <stdio.h>

enum { CASES = 3000, COLUMNS = 9, LONGEST = 24 };

/* Most bytes are letters. One in `odds` is from `others`. */
static size_t some_text(struct rng *rng, char *text, const char *others, uint32_t odds)
{
    size_t length = rng_below(rng, 1 + rng_below(rng, LONGEST));
    for (size_t i = 0; i < length; i++)
        text[i] = rng_below(rng, odds) ? (char)('a' + rng_below(rng, 26))
                                       : others[rng_below(rng, (uint32_t)strlen(others))];
    text[length] = '\0';
    return length;
}

TEST(a_row_is_cut_at_each_separator_whatever_its_length)
{
    struct rng rng = rng_seeded(1, 0);
    for (int i = 0; i < CASES; i++) {
        char cells[COLUMNS][LONGEST + 1], text[512] = "a,b,c,d,e,f,g,h,i,j\n";
        for (int column = 0; column < COLUMNS; column++) {
            some_text(&rng, cells[column], "+-./0(~#", 9);
            sprintf(strchr(text, 0), i % 8 ? "%s," : " %s\t,", cells[column]);
        }
        sprintf(strchr(text, 0), "z%s", i % 2 ? "\n" : "");
        struct diag diag = {0};
        struct table *table = table_open(
            (struct table_source){"text", text, strlen(text)},
            &(struct table_schema){"test", .required = (const char *[]){"a", "j", NULL}}, &diag);
        CHECK_OK(table && table_next(table), &diag);
        for (int column = 0; column < COLUMNS; column++) {
            CHECK_TEXT(table_text(table, column), cells[column]);
            CHECK_EQUAL(table_text_length(table, column), strlen(cells[column]));
        }
        CHECK_TEXT(table_text(table, COLUMNS), "z");
        table_close(table);
    }
}

static bool is_written_as_it_is(const char *text, size_t length)
{
    const char *first = text + strspn(text, "' ");
    return !length || (!strpbrk(text, "\",\r\n") && !(*first && strchr("=+-@\t", *first)) &&
                       !strchr(" \t", text[0]) && !strchr(" \t", text[length - 1]));
}

TEST(a_cell_is_marked_just_if_one_of_its_bytes_needs_it)
{
    struct rng rng = rng_seeded(2, 0);
    for (int i = 0; i < 10 * CASES; i++) {
        char text[LONGEST + 1], cell[2 * LONGEST + 4], *next = cell;
        size_t length = some_text(&rng, text, "\",\r\n\t '=+-@!\xc3\xac", 12);
        *quote_cell(cell, text, length) = '\0';
        CHECK_EQUAL(!strcmp(cell, text), is_written_as_it_is(text, length));
        CHECK_TEXT(unquote_cell(&next), text);
    }
}
