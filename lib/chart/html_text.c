#include "chart/html_text.h"

#include <string.h>

void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' && *text != '\n' ? '?' : *text, out);
}

void write_element(FILE *out, const char *tag, const char *attributes, const char *text)
{
    fprintf(out, "<%s%s>", tag, attributes);
    write_escaped(out, text);
    fprintf(out, "</%s>", tag);
}
