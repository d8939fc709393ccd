/* A growable buffer of bytes. A zeroed buffer is empty. */
#ifndef DISPATCH_BYTES_H
#define DISPATCH_BYTES_H

#include "base/arena.h"

#include <string.h>

struct bytes {
    char *at;                /* malloc'ed, with room for a NUL after `length` */
    size_t length, capacity; /* the bytes in use, and those allocated */
    bool failed;             /* stays set once memory ran out */
};

/* Makes room for `length` more bytes and returns where they go; NULL when out of memory. */
static inline char *bytes_room(struct bytes *bytes, size_t length)
{
    bytes->failed |= !array_reserve(bytes->at, bytes->capacity, bytes->length + length + 1);
    return bytes->failed ? NULL : bytes->at + bytes->length;
}

/* Appends bytes. */
static inline void bytes_add(struct bytes *bytes, const void *more, size_t length)
{
    char *room = bytes_room(bytes, length);
    if (room && length) {
        memcpy(room, more, length);
        bytes->length += length;
    }
}

/* Appends a text and its NUL. */
static inline void bytes_add_text(struct bytes *bytes, const char *text)
{
    bytes_add(bytes, text, strlen(text) + 1);
}

/* Removes bytes from the start. */
static inline void bytes_drop(struct bytes *bytes, size_t first_length)
{
    bytes->length -= first_length;
    if (first_length)
        memmove(bytes->at, bytes->at + first_length, bytes->length);
}

#endif
