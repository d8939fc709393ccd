#include "table/quoting.h"

#include "base/parse.h"
#include "table/words.h"

/* Text that only looks guarded counts too, so that every text reads back as it was. */
static bool starts_formula(const char *text)
{
    while (*text == '\'' || *text == ' ')
        text++;
    return *text == '=' || *text == '+' || *text == '-' || *text == '@' || *text == '\t' ||
           *text == '\r' || *text == '\n';
}

bool has_formula_guard(const char *cell)
{
    return *cell == '\'' && starts_formula(cell + 1);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* The bytes that need quotes wherever they stand in a cell. */
static const bool special[256] = {['"'] = true, [','] = true, ['\n'] = true, ['\r'] = true};

/* For text that is not empty. */
static __attribute__((noinline)) char *write_marked(char *out, const char *text, size_t length)
{
    double number;
    bool guarded = starts_formula(text) && !parse_number(text, &number);
    bool starts_comment = length > 1 && text[0] == '#' && text[1] == ' ';
    bool quoted = is_blank(text[0]) || is_blank(text[length - 1]) || starts_comment;
    for (size_t i = 0; i < length; i++)
        quoted |= special[(unsigned char)text[i]];
    if (quoted)
        *out++ = '"';
    if (guarded)
        *out++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *out++ = '"';
        *out++ = text[i];
    }
    if (quoted)
        *out++ = '"';
    return out;
}

/* Copies text that is not empty, by moves that may overlap. Returns whether it has any byte up to
 * the comma, as all those are that can need quotes. */
static bool copy_and_check(char *out, const char *text, size_t length)
{
    const unsigned char limit = ',' + 1;
    size_t last = length - 1, middle = length / 2;
    if (length < 4) {
        unsigned char a = out[0] = text[0], b = out[middle] = text[middle],
                      c = out[last] = text[last];
        return a < limit || b < limit || c < limit;
    }
    if (length < 8) {
        char ends[8];
        memcpy(out, memcpy(ends, text, 4), 4);
        memcpy(out + length - 4, memcpy(ends + 4, text + length - 4, 4), 4);
        return bytes_below(word_at(ends), limit);
    }
    uint64_t marks = bytes_below(word_at(text + length - 8), limit);
    memcpy(out + length - 8, text + length - 8, 8);
    for (size_t at = 0; at + 8 < length; at += 8) {
        marks |= bytes_below(word_at(text + at), limit);
        memcpy(out + at, text + at, 8);
    }
    return marks;
}

char *quote_cell(char *out, const char *text, size_t length)
{
    if (!length)
        return out;
    bool suspect =
        copy_and_check(out, text, length) || *text == '=' || *text == '-' || *text == '@';
    return suspect ? write_marked(out, text, length) : out + length;
}

char *unquote_cell(char **csv)
{
    char *text = *csv, *out = text, *next = text;
    for (bool quoted = false; *next && (quoted || *next != ','); next++) {
        if (*next != '"')
            *out++ = *next;
        else if (quoted && next[1] == '"')
            *out++ = *next++;
        else
            quoted = !quoted;
    }
    *csv = next + (*next == ',');
    *out = '\0';
    return text + has_formula_guard(text);
}
