/* Decodes the encodings in which people save text to UTF-8, with iconv. Private to streams. */
#ifndef TABLE_ENCODING_H
#define TABLE_ENCODING_H

#include "table/stream.h"

/* If a file with these first bytes is a known binary format: its kind and what to do about it, for
 * a message. NULL if the file may be text. */
const char *binary_kind(const char *start, size_t length);
/* If the buffered start of the stream is UTF-16, pushes a filter that decodes it. */
MUST_USE bool decode_if_utf16(struct stream *stream);

/* Whether every byte is below 128. */
bool is_ascii(const char *text, size_t length);
/* Returns the line as NUL-terminated UTF-8 in the stream's decoder, and updates *length. A line
 * that is not UTF-8 is read as Windows-1252, which includes Latin-1. A leading byte-order mark is
 * dropped, and a Latin-1 letter written as a base and an accent becomes one character. NULL on an
 * error. */
char *decode_line(struct stream *stream, char *line, size_t *length);
/* Closes the decoder's converters and frees its text. */
void line_decoder_free(struct line_decoder *decoder);

#endif
