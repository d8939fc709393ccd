/* What every public handle begins with, and the way in and out of every gs_* function. */
#ifndef API_HANDLE_H
#define API_HANDLE_H

#include "api/gpusched.h"
#include "base/arena.h"

#include <locale.h>

/* Unlikely numbers, so that a handle of the wrong kind is noticed. */
enum handle_kind { HANDLE_TABLE = 0x67730001, HANDLE_CONFIG, HANDLE_SIM, HANDLE_SCHEDULER };

struct handle {
    enum handle_kind kind;
    struct diag diag; /* of the current or last call */
};

/* What a call puts aside, to give back when it returns. */
struct call {
    struct handle *handle;
    locale_t callers_locale, c_locale;
    struct mem_region *callers_region;
};

/* Whether `handle` is not NULL and of that kind. */
static inline bool handle_is(const void *handle, enum handle_kind kind)
{
    return handle && ((const struct handle *)handle)->kind == kind;
}

/* Clears the handle's error, and enters the C locale and no memory region. False if the handle is
 * not of that kind: the caller then returns GS_INVALID, without call_leave. */
MUST_USE bool call_enter(struct call *call, void *handle, enum handle_kind kind);
/* Undoes call_enter. Returns GS_OK if `succeeded`, else the status of the handle's error. */
gs_status call_leave(struct call *call, bool succeeded);

/* Records that the argument `name` must not be NULL, if it is. Returns whether it is not. */
#define require(diag, pointer, name) ((pointer) || fail_usage(diag, "%s is NULL", name))

/* The size of a struct whose last field is `field`. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof((type *)0)->field)

/* Copies a caller's struct, which begins with its size, into ours of `own_size` bytes. Fields that
 * an older caller lacks are zeroed. `least_size` is the struct's size in its first release. */
MUST_USE bool read_struct(void *own, size_t own_size, size_t least_size, const void *given,
                          const char *name, struct diag *diag);

/* A caller's array of records, being filled. */
struct listing {
    char *items;
    size_t size, capacity; /* of one record, and in records */
    size_t *count;         /* of the records added, whether or not they had room */
};

/* Checks the caller's arguments, and starts the count at 0. */
MUST_USE bool listing_start(const struct listing *listing, struct diag *diag);
/* Adds one record of `size` bytes, cut or padded with zeros to the caller's size. */
void listing_add(const struct listing *listing, const void *record, size_t size);

#endif
