#include "dispatch/folder.h"

#include "base/arena.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 120 };

static bool complain(const struct folder *folder, struct diag *diag)
{
    return fail(diag, "%s: %s", escaped(folder->typed).text, strerror(errno));
}

static bool is_empty(const char *path)
{
    DIR *listing = opendir(path);
    int entries = 0;
    while (listing && entries <= 2 && readdir(listing))
        entries++;
    if (listing)
        closedir(listing);
    return entries <= 2;
}

/* Whoever may write here may run commands as us. */
static bool make_private(const struct folder *folder, struct diag *diag)
{
    struct stat facts;
    if (fstat(folder->file, &facts) != 0)
        return complain(folder, diag);
    if (facts.st_uid != geteuid())
        return fail(diag, "%s: the folder belongs to another user", escaped(folder->typed).text);
    if (!(facts.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    if (!is_empty(folder->path) && faccessat(folder->file, "journal", F_OK, 0) != 0)
        return fail(diag, "%s: the folder holds other files and is not private; name a new one",
                    escaped(folder->typed).text);
    return fchmod(folder->file, S_IRWXU) == 0 || complain(folder, diag);
}

static bool make_parents(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    for (char *at = parent; *at && (at = strchr(at + 1, '/')) && at[strspn(at, "/")];) {
        *at = '\0';
        if (mkdir(parent, ACCESSPERMS) != 0 && errno != EEXIST)
            return false;
        *at = '/';
    }
    return true;
}

bool folder_open(struct folder *folder, const char *path, bool create, struct diag *diag)
{
    static const char *const parts[] = {"logs", "checkpoints", "inbox"};
    *folder = (struct folder){.typed = path, .file = -1, .lock = -1};
    if ((create && (!make_parents(path) || (mkdir(path, S_IRWXU) != 0 && errno != EEXIST))) ||
        !realpath(path, folder->path) ||
        (folder->file = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return complain(folder, diag);
    if (!create)
        return faccessat(folder->file, "journal", F_OK, 0) == 0 ||
               fail(diag, "%s: the folder has no journal", escaped(path).text);
    if (!make_private(folder, diag))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (mkdirat(folder->file, parts[i], S_IRWXU) != 0 && errno != EEXIST)
            return complain(folder, diag);
    return true;
}

void folder_close(struct folder *folder)
{
    folder_unlock(folder);
    if (folder->file >= 0)
        close(folder->file);
    folder->file = -1;
}

enum lock_result folder_lock(struct folder *folder, struct diag *diag)
{
    folder->lock = openat(folder->file, "lock", O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (folder->lock >= 0 && flock(folder->lock, LOCK_EX | LOCK_NB) == 0)
        return LOCK_TAKEN;
    bool busy = errno == EWOULDBLOCK || complain(folder, diag);
    folder_unlock(folder);
    return busy ? LOCK_BUSY : LOCK_FAILED;
}

void folder_unlock(struct folder *folder)
{
    if (folder->lock >= 0)
        close(folder->lock);
    folder->lock = -1;
}

struct path folder_path(const struct folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

struct file_name job_file_name(const char *id, uint32_t job)
{
    struct file_name name = {""};
    size_t length = 0;
    for (; *id && length < LONGEST_NAME; id++) {
        bool plain = (*id >= 'a' && *id <= 'z') || (*id >= 'A' && *id <= 'Z') ||
                     (*id >= '0' && *id <= '9') || *id == '_' || (length && strchr(".-", *id));
        length += (size_t)snprintf(name.text + length, sizeof name.text - length,
                                   plain ? "%c" : "%%%02X", (unsigned char)*id);
    }
    if (*id)
        snprintf(name.text + length, sizeof name.text - length, "+%u", job);
    return name;
}

struct path job_log_path(const struct folder *folder, const char *file_name, uint32_t part)
{
    struct path path;
    char suffix[16] = "";
    if (part)
        snprintf(suffix, sizeof suffix, "@%u", part);
    snprintf(path.text, sizeof path.text, "%s/logs/%s%s.log", folder->path, file_name, suffix);
    return path;
}

struct path job_checkpoint_path(const struct folder *folder, const char *file_name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/checkpoints/%s", folder->path, file_name);
    return path;
}
