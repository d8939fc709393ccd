/* Texts that lie one after another, each with its NUL. */
#ifndef BASE_TEXTS_H
#define BASE_TEXTS_H

#include <string.h>

static inline const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

#endif
