#include "dispatch/environment.h"

#include "table/output.h"
#include "table/slurp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct path path_of(const struct state_dir *dir, const char *request)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "environments/%.200s", request);
    return state_dir_path(dir, name);
}

static bool sync_and_close(int file)
{
    bool synced = file >= 0 && fsync(file) == 0;
    return file >= 0 && close(file) == 0 && synced;
}

bool environment_save(const struct state_dir *dir, const char *request, struct diag *diag)
{
    struct path path = path_of(dir, request);
    struct bytes texts = {0};
    for (char **variable = environ; *variable; variable++)
        if (strchr(*variable, '=') && strncmp(*variable, "GPUSCHED_", strlen("GPUSCHED_")) != 0)
            bytes_add_text(&texts, *variable);
    int file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool written = file >= 0 && !texts.failed && write_all(file, texts.at, texts.length);
    bool saved = (sync_and_close(file) && written &&
                  sync_and_close(openat(dir->file, "environments", O_RDONLY | O_CLOEXEC))) ||
                 fail(diag, "%s: %s", path.text, strerror(errno));
    free(texts.at);
    return saved;
}

bool environment_load(const struct state_dir *dir, const char *request, struct bytes *texts,
                      struct diag *diag)
{
    struct table_source file;
    struct arena arena = {0};
    bool loaded = slurp(&file, path_of(dir, request).text, &arena, diag);
    if (loaded && file.text_bytes)
        bytes_add(texts, file.text, file.text_bytes + (file.text[file.text_bytes - 1] != '\0'));
    arena_free(&arena);
    return loaded;
}

void environment_remove(const struct state_dir *dir, const char *request)
{
    unlink(path_of(dir, request).text);
}
