#include "table/quoting.h"

#include "base/parse.h"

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
static char *write_marked(char *out, const char *text, size_t length)
{
    double number;
    bool guarded = starts_formula(text) && !parse_number(text, &number);
    bool quoted = is_blank(text[0]) || is_blank(text[length - 1]);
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

char *quote_cell(char *out, const char *text, size_t length)
{
    /* The first bytes of text that may need a guard, or quotes to keep its padding. */
    static const bool suspect[256] = {['='] = true, ['+'] = true,  ['-'] = true, ['@'] = true,
                                      [' '] = true, ['\t'] = true, ['\''] = true};
    if (!length)
        return out;
    bool marked = suspect[(unsigned char)text[0]] || is_blank(text[length - 1]);
    for (size_t i = 0; i < length; i++) {
        marked |= special[(unsigned char)text[i]];
        out[i] = text[i];
    }
    return marked ? write_marked(out, text, length) : out + length;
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
