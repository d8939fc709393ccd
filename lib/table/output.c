#include "table/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool write_all(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(fd, bytes, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        bytes += written;
        length -= (size_t)written;
    }
    return true;
}

/* Whether a path of that length, as snprintf returns it, fitted. Sets errno if not. */
static bool fitted(int length)
{
    if (length >= 0 && length < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

int open_scratch_file(void)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    if (!fitted(
            snprintf(path, sizeof path, "%s/gpusched-XXXXXX", folder && *folder ? folder : "/tmp")))
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* Creates the file, or links the open one, under a name of its own beside the target. */
static bool take_temporary_name(struct output *output)
{
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    for (int attempt = 0; attempt < 100; attempt++) {
        char name[PATH_MAX];
        if (!fitted(snprintf(name, sizeof name, "%s.%d-%d.tmp", output->target, (int)getpid(),
                             attempt)))
            return false;
        bool taken;
        if (output->fd >= 0) {
            taken = !linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
        } else {
            output->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            taken = output->fd >= 0;
        }
        if (taken) {
            memcpy(output->temporary, name, strlen(name) + 1);
            return true;
        }
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* A file without a name leaves nothing behind even if the process is killed. */
static bool open_unfinished(struct output *output)
{
    char folder[PATH_MAX];
    memcpy(folder, output->target, sizeof folder);
    if (!access("/proc/self/fd", X_OK))
        output->fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    return output->fd >= 0 || take_temporary_name(output);
}

static bool names_a_descriptor(const char *path)
{
    return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
           !strncmp(path, "/proc/", 6);
}

bool output_open(struct output *output, const char *path)
{
    *output = (struct output){.fd = path ? -1 : STDOUT_FILENO, .borrowed = !path};
    if (!path)
        return true;
    struct stat status;
    bool exists = !stat(path, &status);
    if (!*path || (exists && (!S_ISREG(status.st_mode) || names_a_descriptor(path)))) {
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return output->fd >= 0;
    }
    if (exists && access(path, W_OK))
        return false;
    bool named = exists ? realpath(path, output->target) != NULL
                        : fitted(snprintf(output->target, sizeof output->target, "%s", path));
    if (!named || !open_unfinished(output))
        return false;
    if (exists)
        fchmod(output->fd, status.st_mode & 0777); /* some file systems have no modes */
    return true;
}

bool output_commit(struct output *output)
{
    if (output->borrowed)
        return true;
    if (*output->target && !*output->temporary && !take_temporary_name(output))
        return false;
    int fd = output->fd;
    output->fd = -1;
    if (close(fd) || (*output->target && rename(output->temporary, output->target)))
        return false;
    *output->temporary = '\0';
    return true;
}

void output_close(struct output *output)
{
    if (output->fd >= 0 && !output->borrowed)
        close(output->fd);
    if (*output->temporary)
        unlink(output->temporary);
}
