#include "calibrate/scratch.h"

#include "base/arena_text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *scratch_make(struct arena *arena, struct diag *diag)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    const char *pattern = arena_format(arena, "%s/calibrate.XXXXXX", parent);
    char *folder = arena_text(arena, pattern, strlen(pattern));
    if (folder && mkdtemp(folder))
        return folder;
    diag_record(diag, FAILURE_INPUT, "a temporary folder in %s: %s", parent, strerror(errno));
    return NULL;
}

void scratch_remove(const char *folder)
{
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (*entry->d_name != '.')
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}
