#include "api/handle.h"

#include <string.h>

const char *gs_version(void)
{
    return GPUSCHED_VERSION;
}

const char *gs_error(const void *handle)
{
    for (enum handle_kind kind = HANDLE_TABLE; kind <= HANDLE_SCHEDULER; kind++)
        if (handle_is(handle, kind))
            return ((const struct handle *)handle)->diag.error;
    return handle ? "that is not a handle of libgpusched" : "the handle is NULL";
}

bool call_enter(struct call *call, void *handle, enum handle_kind kind)
{
    if (!handle_is(handle, kind))
        return false;
    call->handle = handle;
    call->handle->diag.failure = FAILURE_NONE;
    call->handle->diag.error[0] = '\0';
    call->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    call->callers_locale = uselocale(call->c_locale);
    call->callers_region = mem_region_enter(NULL);
    return true;
}

gs_status call_leave(struct call *call, bool succeeded)
{
    struct diag *diag = &call->handle->diag;
    if (!succeeded)
        (void)fail_memory(diag); /* kept only if no other cause is recorded */
    mem_region_enter(call->callers_region);
    uselocale(call->callers_locale);
    if (call->c_locale)
        freelocale(call->c_locale);
    if (succeeded)
        return GS_OK;
    return diag->failure == FAILURE_USAGE         ? GS_INVALID
           : diag->failure == FAILURE_CLOSED_PIPE ? GS_STOPPED
                                                  : GS_FAILED;
}

bool read_struct(void *own, size_t own_size, size_t least_size, const void *given, const char *name,
                 struct diag *diag)
{
    if (!given)
        return fail_usage(diag, "the %s is NULL", name);
    size_t size = *(const size_t *)given;
    if (size < least_size || size > 4096)
        return fail_usage(diag, "%s.size is %zu; set it to sizeof(%s)", name, size, name);
    for (size_t i = own_size; i < size; i++)
        if (((const char *)given)[i])
            return fail_usage(diag, "the %s uses fields that libgpusched %s lacks", name,
                              GPUSCHED_VERSION);
    memset(own, 0, own_size);
    memcpy(own, given, size < own_size ? size : own_size);
    return true;
}

bool listing_start(const struct listing *listing, struct diag *diag)
{
    if (!require(diag, listing->count, "count"))
        return false;
    *listing->count = 0;
    return !listing->capacity || (require(diag, listing->items, "the array") &&
                                  (listing->size || fail_usage(diag, "the size of a record is 0")));
}

void listing_add(const struct listing *listing, const void *record, size_t size)
{
    size_t position = (*listing->count)++;
    if (position >= listing->capacity)
        return;
    char *item = listing->items + position * listing->size;
    memcpy(item, record, size < listing->size ? size : listing->size);
    if (size < listing->size)
        memset(item + size, 0, listing->size - size);
}
