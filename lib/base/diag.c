#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void diag_record(struct diag *diag, enum failure failure, const char *format, ...)
{
    if (diag->failure != FAILURE_NONE)
        return;
    diag->failure = failure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(diag->error, sizeof diag->error, format, arguments);
    va_end(arguments);
}

void diag_warn(struct diag *diag, const char *format, ...)
{
    if (!diag->warn)
        return;
    char text[sizeof diag->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    diag->warn(diag->context, text);
}

struct escaped escaped(const char *text)
{
    struct escaped result = {""};
    const size_t soft_end = sizeof result.text - 16, hard_end = sizeof result.text - 8;
    size_t used = 0;
    for (; *text; text++) {
        unsigned char c = (unsigned char)*text;
        bool inside_character = (c & 0xc0) == 0x80;
        if (used >= (inside_character ? hard_end : soft_end)) {
            memcpy(result.text + used, "...", 4);
            break;
        }
        if (c < 0x20 || c == 0x7f)
            used += (size_t)snprintf(result.text + used, 5, c == '\n' ? "\\n" : "\\x%02x", c);
        else
            result.text[used++] = (char)c;
    }
    return result;
}
