/* Formatted texts that live in an arena. */
#ifndef BASE_ARENA_TEXT_H
#define BASE_ARENA_TEXT_H

#include "base/arena.h"

/* Formats as printf does. When out of memory the text is "", and arena->failed is set. */
const char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
