#include "dispatch/node_agent.h"

#include "base/texts.h"
#include "dispatch/log_tail.h"
#include "dispatch/message_queue.h"
#include "dispatch/state_dir.h"
#include "proc/clock.h"
#include "proc/process_tree.h"
#include "proc/supervisor_pool.h"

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

/* One part of a job. */
struct job_part {
    uint32_t job, part;
    struct file_name name;
    struct supervisor supervisor;
    struct log_tail *tail;
    bool exited, stopped;
};

struct agent {
    int socket;
    struct message_queue in, out;
    struct state_dir dir;
    char *pattern;
    char mark[96];      /* the variable that every job of this folder gets */
    struct bytes texts; /* of the part that is being started */
    struct supervisor_pool pool;
    struct job_part *parts;
    struct pollfd *sources; /* the socket, then each supervisor's */
    size_t count, capacity, source_capacity;
    bool quitting;
};

static void reply(struct agent *agent, struct message message, const char *text)
{
    message.text_bytes = text ? (uint32_t)strlen(text) + 1 : 0;
    message_queue_put(&agent->out, message, text);
}

/* An earlier node agent may still be ending its jobs. False also if our dispatcher is gone. */
static bool take_lock(const struct agent *agent, int kind)
{
    while (flock(agent->pool.lock, kind | LOCK_NB) != 0)
        if (errno != EWOULDBLOCK || poll(&(struct pollfd){agent->socket, POLLIN, 0}, 1, WAIT_MS))
            return false;
    return true;
}

/* Once its supervisor has been killed, a job is known only by a variable that all of it inherits.
 */
static void end_marked(const struct agent *agent, const char *mark)
{
    double deadline = clock_seconds() + to_seconds(agent->pool.grace);
    if (marked_signal(mark, SIGTERM))
        while (marked_signal(mark, clock_seconds() < deadline ? SIGCONT : SIGKILL))
            clock_sleep(WAIT_MS * SECOND / 1000);
}

static void end_strays(struct agent *agent)
{
    struct stat facts = {0};
    fstat(agent->dir.file, &facts);
    snprintf(agent->mark, sizeof agent->mark, "GPUSCHED_STATE_ID=%ju-%ju", (uintmax_t)facts.st_dev,
             (uintmax_t)facts.st_ino);
    end_marked(agent, agent->mark);
}

static bool clear(struct agent *agent, struct message request, const char *texts, struct diag *diag)
{
    char name[HOST_NAME_MAX + 8] = "";
    gethostname(name, HOST_NAME_MAX);
    memcpy(name + strlen(name), ".lock", sizeof ".lock");
    agent->pool.grace = from_seconds(request.number);
    agent->pattern = *next_text(texts) ? strdup(next_text(texts)) : NULL;
    if (!state_dir_open(&agent->dir, texts, true, diag))
        return false;
    agent->pool.lock =
        openat(agent->dir.file, name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (agent->pool.lock < 0 || !take_lock(agent, LOCK_EX))
        return fail(diag, "%s/%s: %s", texts, name, strerror(errno));
    end_strays(agent);
    flock(agent->pool.lock, LOCK_UN);
    return true;
}

/* A command that cannot be run is the job's failure. False is for ours, such as a full disk. */
static bool start_part(struct agent *agent, struct message request, const char *texts,
                       struct diag *diag)
{
    agent->texts.length = 0;
    bytes_add(&agent->texts, next_text(texts), request.text_bytes - strlen(texts) - 1);
    bytes_add_text(&agent->texts, agent->mark);
    if (agent->texts.failed || !array_reserve(agent->parts, agent->capacity, agent->count + 1) ||
        !array_reserve(agent->sources, agent->source_capacity, agent->count + 2))
        return fail_memory(diag);
    struct exec_request exec_request = {agent->texts.at, agent->texts.length, -1};
    struct path path = job_checkpoint_path(&agent->dir, texts);
    if (mkdir(path.text, S_IRWXU) == 0 || errno == EEXIST) {
        path = job_log_path(&agent->dir, texts, request.part);
        exec_request.output =
            open(path.text, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    }
    if (exec_request.output < 0)
        return fail(diag, "%s: %s", path.text, strerror(errno));
    struct job_part job_part = {request.job, request.part,
                                .tail = tail_open(exec_request.output, agent->pattern)};
    if (!job_part.tail)
        return fail_memory(diag);
    snprintf(job_part.name.text, sizeof job_part.name.text, "%s", texts);
    if (!supervisor_pool_run(&agent->pool, &job_part.supervisor, exec_request, diag)) {
        dprintf(exec_request.output, "dispatch: %s\n", diag->error);
        tail_close(job_part.tail);
        reply(agent, (struct message){REPLY_EXITED, request.job, request.part, 0, NOT_STARTED},
              NULL);
        return true;
    }
    agent->parts[agent->count++] = job_part;
    return true;
}

static void report_rate(struct agent *agent, const struct job_part *job_part, bool last)
{
    double rate = job_part->part || job_part->stopped ? NAN : tail_read(job_part->tail, last);
    if (!isnan(rate))
        reply(agent, (struct message){REPLY_RATE, job_part->job, 0, 0, rate}, NULL);
}

static void forward(struct agent *agent, struct job_part *job_part, enum supervisor_message message)
{
    report_rate(agent, job_part, true);
    tail_interrupt(job_part->tail);
    job_part->stopped |= message == SUPERVISOR_STOP;
    supervisor_send(&job_part->supervisor, message);
}

static void quit(struct agent *agent)
{
    for (size_t i = 0; !agent->quitting && i < agent->count; i++)
        forward(agent, &agent->parts[i], SUPERVISOR_STOP);
    agent->quitting = true;
}

static void handle_request(struct agent *agent, struct message request, const char *texts)
{
    static const enum supervisor_message messages[] = {[REQUEST_END] = SUPERVISOR_STOP,
                                                       [REQUEST_PAUSE] = SUPERVISOR_PAUSE,
                                                       [REQUEST_RESUME] = SUPERVISOR_RESUME};
    struct diag diag = {0};
    if (request.kind == REQUEST_QUIT || agent->quitting) {
        quit(agent);
    } else if (request.kind == REQUEST_START) {
        if (!start_part(agent, request, texts, &diag))
            reply(agent, (struct message){.kind = REPLY_ERROR}, diag.error);
    } else if (request.kind == REQUEST_CLEAR || request.kind == REQUEST_LOCK) {
        bool ready = request.kind == REQUEST_CLEAR ? clear(agent, request, texts, &diag)
                                                   : take_lock(agent, LOCK_SH);
        reply(agent, (struct message){.kind = ready ? REPLY_READY : REPLY_ERROR}, diag.error);
    } else {
        for (size_t i = 0; i < agent->count; i++)
            if (agent->parts[i].job == request.job && agent->parts[i].part == request.part)
                forward(agent, &agent->parts[i], messages[request.kind]);
    }
}

/* Returns the command's status. If its supervisor has died, the job counts as preempted. */
static int release_supervisor(struct agent *agent, struct job_part *job_part,
                              enum supervisor_message message)
{
    int status = message == SUPERVISOR_IDLE ? supervisor_status(&job_part->supervisor) : -1;
    if (status >= 0) {
        supervisor_pool_return(&agent->pool, job_part->supervisor);
        return status;
    }
    char mark[sizeof(struct path) + 32];
    snprintf(mark, sizeof mark, "GPUSCHED_CHECKPOINT_DIR=%s",
             job_checkpoint_path(&agent->dir, job_part->name.text).text);
    status = supervisor_end(&job_part->supervisor);
    end_marked(agent, mark);
    job_part->exited = false;
    return status;
}

/* False once the part is gone. */
static bool read_supervisor(struct agent *agent, struct job_part *job_part)
{
    enum supervisor_message message = supervisor_receive(&job_part->supervisor);
    job_part->exited |= message == SUPERVISOR_EXITED;
    if (message == SUPERVISOR_PAUSE)
        reply(agent, (struct message){REPLY_PAUSED, job_part->job, job_part->part, 0, 0}, NULL);
    if (message != SUPERVISOR_IDLE && message != SUPERVISOR_END)
        return true;
    int status = release_supervisor(agent, job_part, message);
    report_rate(agent, job_part, true);
    tail_close(job_part->tail);
    reply(agent,
          (struct message){job_part->exited ? REPLY_EXITED : REPLY_STOPPED, job_part->job,
                           job_part->part, 0, status},
          NULL);
    return false;
}

static void poll_once(struct agent *agent)
{
    short events = (short)(POLLIN | (message_queue_waiting(&agent->out) ? POLLOUT : 0));
    agent->sources[0] = (struct pollfd){agent->quitting ? -1 : agent->socket, events, 0};
    for (size_t i = 0; i < agent->count; i++)
        agent->sources[i + 1] = (struct pollfd){agent->parts[i].supervisor.socket, POLLIN, 0};
    poll(agent->sources, agent->count + 1, agent->count ? TAIL_MS : -1);
    for (size_t i = agent->count; i--;)
        if (agent->sources[i + 1].revents && !read_supervisor(agent, &agent->parts[i]))
            agent->parts[i] = agent->parts[--agent->count];
    if (!message_queue_write(&agent->out, agent->socket) ||
        (agent->sources[0].revents && !message_queue_read(&agent->in, agent->socket)))
        quit(agent);
    struct message request;
    for (const char *texts; message_queue_take(&agent->in, &request, &texts);)
        handle_request(agent, request, texts);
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
    prctl(PR_SET_NAME, "node-agent");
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
    struct agent agent = {.socket = socket, .pool = {.lock = -1}};
    detach();
    if (!array_reserve(agent.sources, agent.source_capacity, 1))
        return 1;
    for (double tailed = 0; !agent.quitting || agent.count;) {
        poll_once(&agent);
        if (clock_seconds() - tailed < TAIL_MS * 1e-3)
            continue;
        tailed = clock_seconds();
        for (size_t i = 0; i < agent.count; i++)
            report_rate(&agent, &agent.parts[i], false);
    }
    supervisor_pool_close(&agent.pool);
    return 0;
}

bool node_agent_start(struct node_agent *node_agent, struct diag *diag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (*node_agent = (struct node_agent){fork(), ends[0]}).id < 0)
        return fail(diag, "cannot start a process: %s", strerror(errno));
    close(ends[node_agent->id != 0]);
    if (!node_agent->id)
        _exit(serve(ends[1]));
    return true;
}

void node_agent_end(struct node_agent *node_agent)
{
    close(node_agent->socket);
    child_reap(node_agent->id);
}
