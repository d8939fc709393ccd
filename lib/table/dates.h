/* Dates in a stream. A date such as 03/04/2025 is read by the order of day and month that the other
 * dates of the same input show, whether they come before or after it. */
#ifndef TABLE_DATES_H
#define TABLE_DATES_H

#include "base/parse.h"
#include "table/stream.h"

/* Reads `text`, which comes from the stream's last line, as date_parser_read does. The result is
 * DATE_AMBIGUOUS only if no date of the whole input settles the order. */
enum date_result stream_date(struct stream *stream, struct date_parser *parser, const char *text,
                             usec *time);

#endif
