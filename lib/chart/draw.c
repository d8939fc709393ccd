#include "chart/draw.h"

#include "chart/gnuplot_script.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Files in memory stand for gnuplot's three streams, so that no pipe can fill and block. */
enum { STREAM_COUNT = 3 };

static bool read_back(FILE *file, struct table_source *bytes, struct arena *arena)
{
    off_t size = lseek(fileno(file), 0, SEEK_END);
    char *text = size < 0 ? NULL : arena_array(arena, char, (size_t)size + 1);
    *bytes = (struct table_source){.text = text, .text_bytes = (size_t)size};
    return text && pread(fileno(file), text, (size_t)size, 0) == size;
}

static int spawn_gnuplot(FILE *const streams[STREAM_COUNT], pid_t *child)
{
    char name[] = "gnuplot", no_settings[] = "--default-settings";
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int fd = 0; fd < STREAM_COUNT && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(streams[fd]), fd);
    if (!error)
        error =
            posix_spawnp(child, name, &actions, NULL, (char *[]){name, no_settings, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static const char *last_line(struct table_source messages)
{
    const char *end = messages.text + messages.text_bytes;
    while (end > messages.text && (end[-1] == '\n' || end[-1] == ' '))
        end--;
    const char *start = memrchr(messages.text, '\n', (size_t)(end - messages.text));
    start = start ? start + 1 : messages.text;
    return start + strspn(start, " ");
}

static bool run_gnuplot(FILE *const streams[STREAM_COUNT], struct table_source *picture,
                        struct arena *arena, struct diag *diag)
{
    pid_t child;
    int status = 0, error = spawn_gnuplot(streams, &child);
    if (error == ENOENT || error == EACCES) /* the latter if PATH has an unreadable folder */
        return fail(diag, "drawing needs gnuplot, which is not on PATH; on Debian or Ubuntu: "
                          "apt-get install gnuplot-nox");
    if (error)
        return fail(diag, "gnuplot: %s", strerror(error));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    struct table_source messages;
    if (!read_back(streams[STDOUT_FILENO], picture, arena) ||
        !read_back(streams[STDERR_FILENO], &messages, arena))
        return fail_memory(diag);
    const char *reason = last_line(messages);
    return (status == 0 && picture->text_bytes) ||
           fail(diag, "gnuplot failed: %.*s", (int)strcspn(reason, "\n"), reason);
}

/* The same input should give the same bytes. Blanks keep the file's offsets valid. */
static void erase_pdf_date(struct table_source picture)
{
    static const char key[] = "/CreationDate (";
    char *start = memmem(picture.text, picture.text_bytes, key, sizeof key - 1);
    char *end = start ? strchr(start, ')') : NULL;
    if (end)
        memset(start, ' ', (size_t)(end + 1 - start));
}

/* Drops the form feeds, and the blanks that pad lines. */
static void tidy_text(struct table_source *picture)
{
    char *start = (char *)picture->text, *out = start;
    for (const char *in = start; in < start + picture->text_bytes; in++) {
        while (*in == '\n' && out > start && out[-1] == ' ')
            out--;
        if (*in != '\f' &&
            (*in != '\n' || (out > start + 1 && (out[-1] != '\n' || out[-2] != '\n'))))
            *out++ = *in;
    }
    picture->text_bytes = (size_t)(out - start);
}

static bool write_script(const struct figure *figure, struct canvas canvas, FILE *file,
                         struct diag *diag)
{
    struct script script = {.out = file, .figure = figure, .canvas = canvas};
    if (figure->lanes > 0)
        script_lanes(&script);
    else
        script_curves(&script);
    if (script.fault)
        return fail_usage(diag, "%s", script.fault);
    return !fflush(file) && lseek(fileno(file), 0, SEEK_SET) == 0;
}

bool figure_draw(struct figure *figure, struct canvas canvas, struct table_source *picture,
                 struct diag *diag)
{
    FILE *streams[STREAM_COUNT];
    bool ready = !figure->arena.failed;
    for (int i = 0; i < STREAM_COUNT; i++) {
        streams[i] = fdopen(memfd_create("chart", MFD_CLOEXEC), "w+");
        ready = ready && streams[i];
    }
    bool drawn = ready && write_script(figure, canvas, streams[STDIN_FILENO], diag)
                     ? run_gnuplot(streams, picture, &figure->arena, diag)
                     : fail(diag, "cannot prepare the chart: %s", strerror(errno));
    for (int i = 0; i < STREAM_COUNT; i++)
        if (streams[i])
            fclose(streams[i]);
    if (drawn && canvas.format == PICTURE_PDF)
        erase_pdf_date(*picture);
    if (drawn && canvas.format == PICTURE_TEXT)
        tidy_text(picture);
    return drawn;
}
