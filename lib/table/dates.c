#include "table/dates.h"

#include <string.h>

enum { MAX_DATE_BYTES = sizeof "31/12/2025" - 1 };

/* Looks for a word that is a date with an unambiguous order. */
struct order_search {
    char mark; /* between the numbers of the ambiguous date */
    char word[MAX_DATE_BYTES + 2];
    size_t length;
    enum date_order order;
};

static bool search_order(void *context, const char *bytes, size_t length)
{
    struct order_search *search = context;
    for (size_t i = 0; i < length && search->order == DATE_ORDER_UNKNOWN; i++) {
        /* strchr also finds the NUL, which ends the cells of rows that are cut already. */
        if (!strchr(",;|\t\r\n\" T", bytes[i])) {
            if (search->length <= MAX_DATE_BYTES)
                search->word[search->length++] = bytes[i];
            continue;
        }
        search->word[search->length] = '\0';
        enum date_order order = DATE_ORDER_UNKNOWN;
        usec time;
        if (search->length <= MAX_DATE_BYTES && strchr(search->word, search->mark) &&
            parse_date(search->word, &order, &time) == DATE_OK)
            search->order = order;
        search->length = 0;
    }
    return search->order == DATE_ORDER_UNKNOWN;
}

enum date_result stream_date(struct stream *stream, struct date_parser *parser, const char *text,
                             usec *time)
{
    enum date_result result = date_parser_read(parser, text, time);
    if (result != DATE_AMBIGUOUS)
        return result;
    struct order_search search = {.mark = text[strspn(text, "0123456789")]};
    /* The rest of the current row lies before `next`. */
    search_order(&search, stream->buffer, (size_t)(stream->next - stream->buffer));
    stream_preview(stream, search_order, &search, false);
    search_order(&search, "\n", 1);
    parser->order = search.order;
    return date_parser_read(parser, text, time);
}
