#include "dispatch/warden.h"

#include "base/texts.h"
#include "dispatch/folder.h"
#include "dispatch/mailbox.h"
#include "dispatch/tail.h"
#include "proc/clock.h"
#include "proc/family.h"
#include "proc/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOT_STARTED = 127, TAIL_MS = 100, WAIT_MS = 5, MOST_FILES = 1 << 16 };
#define MARK "GPUSCHED_STATE_ID"

/* One part of a job. */
struct inmate {
    uint32_t job, part;
    struct file_name name;
    struct keeper keeper;
    struct tail *tail;
    bool exited, dismissed;
};

struct ward {
    int socket;
    struct mailbox in, out;
    struct folder folder;
    char *pattern;
    struct keeper_pool pool;
    struct inmate *inmates;
    struct pollfd *sources; /* the socket, then a line per inmate */
    size_t count, capacity, source_capacity;
    bool quitting;
};

static void tell(struct ward *ward, struct message message, const char *text)
{
    message.text_bytes = text ? (uint32_t)strlen(text) + 1 : 0;
    mailbox_put(&ward->out, message, text);
}

/* An earlier warden may still be ending its jobs. False also if our dispatcher is gone. */
static bool take_lock(const struct ward *ward, int kind)
{
    while (flock(ward->pool.lock, kind | LOCK_NB) != 0)
        if (errno != EWOULDBLOCK || poll(&(struct pollfd){ward->socket, POLLIN, 0}, 1, WAIT_MS))
            return false;
    return true;
}

/* Once its keeper has been killed, a job is known only by a variable that all of it inherits. */
static void end_marked(const struct ward *ward, const char *mark)
{
    double deadline = clock_seconds() + to_seconds(ward->pool.grace);
    if (marked_signal(mark, SIGTERM))
        while (marked_signal(mark, clock_seconds() < deadline ? SIGCONT : SIGKILL))
            clock_sleep(WAIT_MS * SECOND / 1000);
}

static void end_strays(const struct ward *ward)
{
    struct stat facts = {0};
    char mark[96];
    fstat(ward->folder.file, &facts);
    snprintf(mark, sizeof mark, MARK "=%ju-%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    end_marked(ward, mark);
    setenv(MARK, mark + sizeof MARK, true);
}

static bool clear(struct ward *ward, struct message order, const char *texts, struct diag *diag)
{
    char name[HOST_NAME_MAX + 8] = "";
    gethostname(name, HOST_NAME_MAX);
    memcpy(name + strlen(name), ".lock", sizeof ".lock");
    ward->pool.grace = from_seconds(order.number);
    ward->pattern = *next_text(texts) ? strdup(next_text(texts)) : NULL;
    if (!folder_open(&ward->folder, texts, true, diag))
        return false;
    ward->pool.lock =
        openat(ward->folder.file, name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (ward->pool.lock < 0 || !take_lock(ward, LOCK_EX))
        return fail(diag, "%s/%s: %s", texts, name, strerror(errno));
    end_strays(ward);
    flock(ward->pool.lock, LOCK_UN);
    return true;
}

/* A command that cannot be run is the job's failure. False is for ours, such as a full disk. */
static bool start_inmate(struct ward *ward, struct message order, const char *texts,
                         struct diag *diag)
{
    if (!array_reserve(ward->inmates, ward->capacity, ward->count + 1) ||
        !array_reserve(ward->sources, ward->source_capacity, ward->count + 2))
        return fail_memory(diag);
    struct errand errand = {next_text(texts), order.text_bytes - strlen(texts) - 1, -1};
    struct path path = job_checkpoint_path(&ward->folder, texts);
    if (mkdir(path.text, S_IRWXU) == 0 || errno == EEXIST) {
        path = job_log_path(&ward->folder, texts, order.part);
        errand.output = open(path.text, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    }
    if (errand.output < 0)
        return fail(diag, "%s: %s", path.text, strerror(errno));
    struct inmate inmate = {order.job, order.part, .tail = tail_open(errand.output, ward->pattern)};
    if (!inmate.tail)
        return fail_memory(diag);
    snprintf(inmate.name.text, sizeof inmate.name.text, "%s", texts);
    if (!pool_run(&ward->pool, &inmate.keeper, errand, diag)) {
        dprintf(errand.output, "dispatch: %s\n", diag->error);
        tail_close(inmate.tail);
        tell(ward, (struct message){NEWS_EXITED, order.job, order.part, 0, NOT_STARTED}, NULL);
        return true;
    }
    ward->inmates[ward->count++] = inmate;
    return true;
}

static void report_rate(struct ward *ward, const struct inmate *inmate, bool last)
{
    double rate = inmate->part || inmate->dismissed ? NAN : tail_read(inmate->tail, last);
    if (!isnan(rate))
        tell(ward, (struct message){NEWS_RATE, inmate->job, 0, 0, rate}, NULL);
}

static void pass_on(struct ward *ward, struct inmate *inmate, enum keeper_word word)
{
    report_rate(ward, inmate, true);
    tail_interrupt(inmate->tail);
    inmate->dismissed |= word == KEEPER_DISMISS;
    keeper_tell(&inmate->keeper, word);
}

static void quit(struct ward *ward)
{
    for (size_t i = 0; !ward->quitting && i < ward->count; i++)
        pass_on(ward, &ward->inmates[i], KEEPER_DISMISS);
    ward->quitting = true;
}

static void obey(struct ward *ward, struct message order, const char *texts)
{
    static const enum keeper_word words[] = {
        [ORDER_END] = KEEPER_DISMISS, [ORDER_PAUSE] = KEEPER_PAUSE, [ORDER_RESUME] = KEEPER_RESUME};
    struct diag diag = {0};
    if (order.kind == ORDER_QUIT || ward->quitting) {
        quit(ward);
    } else if (order.kind == ORDER_START) {
        if (!start_inmate(ward, order, texts, &diag))
            tell(ward, (struct message){.kind = NEWS_TROUBLE}, diag.error);
    } else if (order.kind == ORDER_CLEAR || order.kind == ORDER_HOLD) {
        bool ready =
            order.kind == ORDER_CLEAR ? clear(ward, order, texts, &diag) : take_lock(ward, LOCK_SH);
        tell(ward, (struct message){.kind = ready ? NEWS_READY : NEWS_TROUBLE}, diag.error);
    } else {
        for (size_t i = 0; i < ward->count; i++)
            if (ward->inmates[i].job == order.job && ward->inmates[i].part == order.part)
                pass_on(ward, &ward->inmates[i], words[order.kind]);
    }
}

/* Returns the command's status. If its keeper has died, the job counts as preempted. */
static int release_keeper(struct ward *ward, struct inmate *inmate, enum keeper_word word)
{
    int status = word == KEEPER_IDLE ? keeper_status(&inmate->keeper) : -1;
    if (status >= 0) {
        pool_take_back(&ward->pool, inmate->keeper);
        return status;
    }
    char mark[sizeof(struct path) + 32];
    snprintf(mark, sizeof mark, "GPUSCHED_CHECKPOINT_DIR=%s",
             job_checkpoint_path(&ward->folder, inmate->name.text).text);
    status = keeper_end(&inmate->keeper);
    end_marked(ward, mark);
    inmate->exited = false;
    return status;
}

/* False once the inmate is gone. */
static bool hear(struct ward *ward, struct inmate *inmate)
{
    enum keeper_word word = keeper_hear(&inmate->keeper);
    inmate->exited |= word == KEEPER_EXITED;
    if (word == KEEPER_PAUSE)
        tell(ward, (struct message){NEWS_PAUSED, inmate->job, inmate->part, 0, 0}, NULL);
    if (word != KEEPER_IDLE && word != KEEPER_END)
        return true;
    int status = release_keeper(ward, inmate, word);
    report_rate(ward, inmate, true);
    tail_close(inmate->tail);
    tell(ward,
         (struct message){inmate->exited ? NEWS_EXITED : NEWS_DISMISSED, inmate->job, inmate->part,
                          0, status},
         NULL);
    return false;
}

static void take_turn(struct ward *ward)
{
    short events = (short)(POLLIN | (mailbox_waiting(&ward->out) ? POLLOUT : 0));
    ward->sources[0] = (struct pollfd){ward->quitting ? -1 : ward->socket, events, 0};
    for (size_t i = 0; i < ward->count; i++)
        ward->sources[i + 1] = (struct pollfd){ward->inmates[i].keeper.line, POLLIN, 0};
    poll(ward->sources, ward->count + 1, ward->count ? TAIL_MS : -1);
    for (size_t i = ward->count; i--;)
        if (ward->sources[i + 1].revents && !hear(ward, &ward->inmates[i]))
            ward->inmates[i] = ward->inmates[--ward->count];
    if (!mailbox_write(&ward->out, ward->socket) ||
        (ward->sources[0].revents && !mailbox_read(&ward->in, ward->socket)))
        quit(ward);
    struct message order;
    for (const char *texts; mailbox_take(&ward->in, &order, &texts);)
        obey(ward, order, texts);
}

/* A job that is an MPI program must not take itself for one of our ranks, nor be bound to our core.
 */
static void leave_launcher(void)
{
    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return;
    for (char **variable = environ; *variable;) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*variable, "="), *variable);
        bool theirs = (!strncmp(name, "OMPI_", 5) && strncmp(name, "OMPI_ALLOW_", 11) != 0) ||
                      !strncmp(name, "PMIX_", 5) || !strncmp(name, "ORTE_", 5);
        variable = theirs && getenv(name) && unsetenv(name) == 0 ? environ : variable + 1;
    }
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}

/* Our dispatcher's pipes must close when it dies, and its signals are not for us. */
static void detach(void)
{
    int nothing = open("/dev/null", O_RDWR);
    for (int file = 0; file <= STDERR_FILENO; file++)
        dup2(nothing, file);
    if (nothing > STDERR_FILENO)
        close(nothing);
    setsid();
    prctl(PR_SET_NAME, "warden");
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    leave_launcher();
    struct rlimit files; /* two for each job */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < MOST_FILES) {
        files.rlim_cur = files.rlim_max < MOST_FILES ? files.rlim_max : MOST_FILES;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int serve(int socket)
{
    struct ward ward = {.socket = socket, .pool = {.lock = -1}};
    detach();
    if (!array_reserve(ward.sources, ward.source_capacity, 1))
        return 1;
    for (double tailed = 0; !ward.quitting || ward.count;) {
        take_turn(&ward);
        if (clock_seconds() - tailed < TAIL_MS * 1e-3)
            continue;
        tailed = clock_seconds();
        for (size_t i = 0; i < ward.count; i++)
            report_rate(&ward, &ward.inmates[i], false);
    }
    pool_close(&ward.pool);
    return 0;
}

bool warden_start(struct warden *warden, struct diag *diag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (*warden = (struct warden){fork(), ends[0]}).id < 0)
        return fail(diag, "cannot start a process: %s", strerror(errno));
    close(ends[warden->id != 0]);
    if (!warden->id)
        _exit(serve(ends[1]));
    return true;
}

void warden_end(struct warden *warden)
{
    close(warden->socket);
    child_reap(warden->id);
}
