/* Shared libraries that are loaded at run time, so that no build needs them. */
#ifndef PROC_LIBRARY_H
#define PROC_LIBRARY_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Looks up a function and stores it at `pointer_address`, since ISO C has no cast for that. False
 * if the library lacks it. */
static inline bool library_function(void *library, const char *name, void *pointer_address)
{
    void *found = dlsym(library, name);
    memcpy(pointer_address, &found, sizeof found);
    return found != NULL;
}

#endif
