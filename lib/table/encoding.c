#include "table/encoding.h"

#include "table/words.h"

#include "base/arena.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

const char *binary_kind(const char *start, size_t length)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"\x1f\x8b", "it is compressed with gzip; pipe it through zcat"},
        {"\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat"},
        {"\3757zXZ", "it is compressed with xz; pipe it through xzcat"},
        {"BZh91AY", "it is compressed with bzip2; pipe it through bzcat"},
        {"PK\x03\x04", "it is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "it is a workbook; save the sheet as CSV"},
        {"PAR1\x15", "it is Parquet; export it as CSV"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t bytes = strlen(kinds[i].magic);
        if (length >= bytes && !memcmp(start, kinds[i].magic, bytes))
            return kinds[i].kind;
    }
    if (length > 262 && !memcmp(start + 257, "ustar", 5) && !start[99])
        return "it is a tar archive; unpack it";
    return NULL;
}

static unsigned unit_at(const char *bytes, bool big_endian)
{
    return (unsigned)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

/* A converter to UTF-8, or NULL with the error recorded. */
static iconv_t open_converter(struct stream *stream, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1)
        return converter;
    stream_record(stream, 0, "cannot decode %s: %s", encoding, strerror(errno));
    return NULL;
}

static void close_converter(void *converter)
{
    if (converter)
        iconv_close(converter);
}

/* Half a surrogate pair becomes the replacement character. */
static size_t pull_utf16(void *converter, struct stream *below, char *out, size_t room)
{
    enum { UNIT_BYTES = 2, PAIR_BYTES = 4 };
    size_t held = stream_fill(below, PAIR_BYTES), left = room;
    if (held == 1)
        return stream_fail(below, 0, "the UTF-16 text stops in the middle of a character");
    iconv(converter, &below->next, &held, &out, &left);
    if (left < room || !held)
        return room - left;
    below->next += UNIT_BYTES;
    return (size_t)(stpcpy(out, REPLACEMENT_CHARACTER) - out);
}

/* By its byte-order mark, or by starting with two ASCII characters. */
static bool starts_utf16(const char *start, size_t length, bool big_endian)
{
    if (length >= 2 && unit_at(start, big_endian) == 0xfeff)
        return true;
    for (size_t at = 0; at < 4; at += 2)
        if (length < 4 || unit_at(start + at, big_endian) < '\t' ||
            unit_at(start + at, big_endian) > '~')
            return false;
    return true;
}

bool decode_if_utf16(struct stream *stream)
{
    size_t held = (size_t)(stream->end - stream->next);
    bool big_endian = starts_utf16(stream->next, held, true);
    if (!big_endian && !starts_utf16(stream->next, held, false))
        return true;
    iconv_t converter = open_converter(stream, big_endian ? "UTF-16BE" : "UTF-16LE");
    return converter &&
           stream_push(stream, (struct filter){pull_utf16, close_converter, converter});
}

bool is_ascii(const char *text, size_t length)
{
    uint64_t seen = length < 8 ? 0 : word_at(text + length - 8);
    for (size_t at = 0; at + 8 < length; at += 8)
        seen |= word_at(text + at);
    for (size_t at = 0; length < 8 && at < length; at++)
        seen |= (unsigned char)text[at];
    return !(seen & HIGH_BITS);
}

/* The Latin-1 letter that the base and the combining accent at `text` make, or 0. */
static uint32_t composed(const unsigned char *text)
{
    /* For U+00C0 to U+00DD: the base letter, and the last byte of the accent in UTF-8. */
    static const char bases[] = "AAAAAA.CEEEEIIII.NOOOOO..UUUUY";
    static const char accents[] = "\x80\x81\x82\x83\x88\x8a.\xa7\x80\x81\x82\x88\x80\x81\x82\x88"
                                  ".\x83\x80\x81\x82\x83\x88..\x80\x81\x82\x88\x81";
    if (text[0] < 'A' || text[1] != 0xcc)
        return 0;
    for (uint32_t i = 0; bases[i]; i++)
        if (bases[i] == (text[0] & ~0x20) && (unsigned char)accents[i] == text[2])
            return 0xc0 + i + (text[0] & 0x20U);
    return 0;
}

/* Writes a code point from U+0080 to U+00FF as UTF-8. */
static char *put_latin_1(char *out, uint32_t code)
{
    *out++ = (char)(0xc0 | code >> 6);
    *out++ = (char)(0x80 | (code & 0x3f));
    return out;
}

/* Joins letters and their combining accents in place. Returns the new end of the text. */
static char *compose_accents(char *text)
{
    char *out = text;
    while (*text) {
        uint32_t code = composed((const unsigned char *)text);
        if (code)
            out = put_latin_1(out, code);
        else
            *out++ = *text;
        text += code ? 3 : 1;
    }
    return out;
}

/* The five bytes that Windows-1252 leaves undefined keep their meaning in Latin-1. */
static char *convert_windows_1252(iconv_t converter, char *line, size_t length, char *out)
{
    size_t room = 3 * length;
    for (; iconv(converter, &line, &length, &out, &room) == (size_t)-1; length--, room -= 2)
        out = put_latin_1(out, (unsigned char)*line++);
    return out;
}

char *decode_line(struct stream *stream, char *line, size_t *length)
{
    struct line_decoder *decoder = &stream->decoder;
    size_t room = 3 * *length;
    if (!array_reserve(decoder->text, decoder->capacity, room + LINE_PADDING)) {
        stream_record(stream, 0, "out of memory");
        return NULL;
    }
    if (!decoder->utf8 && !(decoder->utf8 = open_converter(stream, "UTF-8")))
        return NULL;
    size_t mark_bytes = strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3, bytes = *length - mark_bytes;
    char *rest = line + mark_bytes, *end = decoder->text;
    if (iconv(decoder->utf8, &rest, &bytes, &end, &room) != (size_t)-1) {
        *end = '\0';
        end = compose_accents(decoder->text);
    } else {
        if (!decoder->windows && !(decoder->windows = open_converter(stream, "WINDOWS-1252")))
            return NULL;
        end = convert_windows_1252(decoder->windows, line + mark_bytes, *length - mark_bytes,
                                   decoder->text);
    }
    *end = '\0';
    *length = (size_t)(end - decoder->text);
    return decoder->text;
}

void line_decoder_free(struct line_decoder *decoder)
{
    close_converter(decoder->utf8);
    close_converter(decoder->windows);
    mem_free(decoder->text);
    *decoder = (struct line_decoder){0};
}
