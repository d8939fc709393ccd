#include "dispatch/state_dir.h"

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

static bool complain(const struct state_dir *dir, struct diag *diag)
{
    return fail(diag, "%s: %s", escaped(dir->typed).text, strerror(errno));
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
static bool make_private(const struct state_dir *dir, struct diag *diag)
{
    struct stat facts;
    if (fstat(dir->file, &facts) != 0)
        return complain(dir, diag);
    if (facts.st_uid != geteuid())
        return fail(diag, "%s: the folder belongs to another user", escaped(dir->typed).text);
    if (!(facts.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    if (!is_empty(dir->path) && faccessat(dir->file, "journal", F_OK, 0) != 0)
        return fail(diag, "%s: the folder holds other files and is not private; name a new one",
                    escaped(dir->typed).text);
    return fchmod(dir->file, S_IRWXU) == 0 || complain(dir, diag);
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

bool state_dir_open(struct state_dir *dir, const char *path, bool create, struct diag *diag)
{
    static const char *const parts[] = {"logs", "checkpoints", "inbox", "environments"};
    *dir = (struct state_dir){.typed = path, .file = -1, .lock = -1};
    if ((create && (!make_parents(path) || (mkdir(path, S_IRWXU) != 0 && errno != EEXIST))) ||
        !realpath(path, dir->path) ||
        (dir->file = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return complain(dir, diag);
    if (!create)
        return faccessat(dir->file, "journal", F_OK, 0) == 0 ||
               fail(diag, "%s: the folder has no journal", escaped(path).text);
    if (!make_private(dir, diag))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (mkdirat(dir->file, parts[i], S_IRWXU) != 0 && errno != EEXIST)
            return complain(dir, diag);
    return true;
}

void state_dir_close(struct state_dir *dir)
{
    state_dir_unlock(dir);
    if (dir->file >= 0)
        close(dir->file);
    dir->file = -1;
}

enum lock_result state_dir_lock(struct state_dir *dir, struct diag *diag)
{
    dir->lock = openat(dir->file, "lock", O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (dir->lock >= 0 && flock(dir->lock, LOCK_EX | LOCK_NB) == 0)
        return LOCK_TAKEN;
    bool busy = errno == EWOULDBLOCK || complain(dir, diag);
    state_dir_unlock(dir);
    return busy ? LOCK_BUSY : LOCK_FAILED;
}

void state_dir_unlock(struct state_dir *dir)
{
    if (dir->lock >= 0)
        close(dir->lock);
    dir->lock = -1;
}

struct path state_dir_path(const struct state_dir *dir, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", dir->path, name);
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

struct path job_log_path(const struct state_dir *dir, const char *file_name, uint32_t part)
{
    struct path path;
    char suffix[16] = "";
    if (part)
        snprintf(suffix, sizeof suffix, "@%u", part);
    snprintf(path.text, sizeof path.text, "%s/logs/%s%s.log", dir->path, file_name, suffix);
    return path;
}

struct path job_checkpoint_path(const struct state_dir *dir, const char *file_name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/checkpoints/%s", dir->path, file_name);
    return path;
}
