/* The lines that an external program writes during a decision: actions and questions. */
#include "api/external.h"

#include "base/parse.h"

#include <string.h>

enum { MOST_WORDS = 5, MOST_IDS = MAX_REPLY_BYTES / 2 };

/* A line, split. */
struct words {
    char *at[MOST_WORDS + 1];
    int count;
};

#define reply(self, ...) coprocess_send(&(self)->coprocess, __VA_ARGS__)

static bool refuse(const struct external *self, const char *fault)
{
    return fail(self->view.run_diag, "external: at time %.15g, %s wrote \"%s\": %s",
                to_seconds(self->told), escaped(self->coprocess.name).text,
                escaped(self->line).text, fault);
}

static bool succeeded(const struct external *self, gs_status status)
{
    return status == GS_OK || refuse(self, gs_error(&self->view));
}

static bool read_id(const char *word, uint32_t *id)
{
    int64_t number;
    bool valid = parse_integer(word, &number) && number >= 0 && number <= INT32_MAX;
    *id = valid ? (uint32_t)number : 0;
    return valid;
}

static bool is_cancelled(const struct external *self, uint32_t job)
{
    return job < self->cancelled_capacity && self->cancelled[job];
}

static bool read_job(const struct external *self, const char *word, uint32_t *job)
{
    return (read_id(word, job) && (scheduler_job(&self->view, *job) || is_cancelled(self, *job))) ||
           refuse(self, "no such job is present");
}

/* Reads the optional third word as a GPU type. Sets *next to the word after it. */
static bool read_type(const struct external *self, const struct words *words, int32_t *type,
                      int *next)
{
    uint32_t id;
    bool given = words->count > 2 && !strchr(words->at[2], '=');
    *type = GS_ANY_TYPE;
    *next = 2 + given;
    if (!given)
        return true;
    if (!read_id(words->at[2], &id) || id >= (uint32_t)self->view.workload->cluster->type_count)
        return refuse(self, "there is no such GPU type");
    *type = (int32_t)id;
    return true;
}

/* The numbers of a word KEY=N,N,... */
struct id_list {
    uint32_t ids[MOST_IDS];
    size_t count;
};

static bool read_list(char *word, const char *key, struct id_list *list)
{
    if (!word || strncmp(word, key, strlen(key)) != 0)
        return false;
    char *rest = word + strlen(key);
    list->count = 0;
    for (const char *item; (item = strsep(&rest, ","));)
        if (!read_id(item, &list->ids[list->count++]))
            return false;
    return true;
}

/* `where` is the rest of the line, which ends with NULL. */
static gs_status assign(gs_scheduler *view, uint32_t job, int32_t type, char *const *where)
{
    struct id_list first, second;
    if (!*where)
        return gs_assign(view, job, type);
    if (!where[1] && read_list(*where, "gpus=", &first))
        return gs_assign_gpus(view, job, first.ids, first.count);
    if (!where[1] && read_list(*where, "beside=", &first) && first.count == 1)
        return gs_assign_beside(view, job, first.ids[0]);
    if (read_list(*where, "nodes=", &first) &&
        (!where[1] ||
         (!where[2] && read_list(where[1], "counts=", &second) && second.count == first.count)))
        return gs_assign_nodes(view, job, type, first.ids, where[1] ? (int32_t *)second.ids : NULL,
                               first.count);
    return gs_fail(view,
                   "expected nodes=N,... with or without counts=N,..., gpus=N,... or beside=JOB");
}

static bool start_cancelled(struct external *self, uint32_t job)
{
    if (!arena_reserve(self->view.arena, self->started, self->started_capacity,
                       self->started_count + 1))
        return fail_memory(self->view.run_diag);
    self->cancelled[job] = CANCELLED_STARTED;
    self->started[self->started_count++] = job;
    return true;
}

static bool start(struct external *self, const struct words *words, uint32_t job)
{
    bool may_fail = *words->at[0] == 't';
    int32_t type;
    int next;
    if (!read_type(self, words, &type, &next))
        return false;
    const struct job *present = scheduler_job(&self->view, job);
    if (present && sched_staged(present)) {
        /* A program that ignores `cancel` lists a job twice once it has been submitted again. */
        if (job >= self->cancelled_capacity || self->cancelled[job] != CANCELLED_WAITING)
            return refuse(self, "that job has GPUs already");
        if (may_fail)
            reply(self, "yes %d\n", sched_staged_type(present));
        return true;
    }
    if (!present && may_fail)
        reply(self, "yes %d\n", type == GS_ANY_TYPE ? 0 : type);
    if (!present)
        return start_cancelled(self, job);
    gs_status status = assign(&self->view, job, type, words->at + next);
    if (status != GS_NO_FIT && !succeeded(self, status))
        return false;
    if (may_fail)
        reply(self, status ? "no\n" : "yes %d\n", sched_staged_type(present));
    return !status || may_fail ||
           refuse(self, "the job does not fit there; it would over-book the cluster");
}

static bool stop(struct external *self, const struct words *words, uint32_t job)
{
    (void)words;
    const struct job *present = scheduler_job(&self->view, job);
    if (!present)
        return (self->cancelled[job] = CANCELLED_WAITING);
    return sched_staged(present) ? succeeded(self, gs_release(&self->view, job))
                                 : refuse(self, "that job has no GPUs");
}

static bool reject(struct external *self, const struct words *words, uint32_t job)
{
    (void)words;
    const struct job *present = scheduler_job(&self->view, job);
    if (present && (sched_staged(present) || present->first_start != TIME_NONE))
        return refuse(self, "that job has been started");
    return !present || succeeded(self, gs_reject(&self->view, job));
}

static bool resize(struct external *self, const struct words *words, uint32_t job)
{
    uint32_t gpus;
    return read_id(words->at[2], &gpus)
               ? succeeded(self, gs_resize(&self->view, job, (int32_t)gpus))
               : refuse(self, "expected a number of GPUs");
}

static bool wake(struct external *self, const struct words *words, uint32_t job)
{
    usec time = TIME_NEVER;
    if (strcmp(words->at[1], "never") != 0 &&
        (!parse_seconds(words->at[1], &time) || time <= self->told))
        return refuse(self, "expected a later time");
    if (words->count > 2 && !read_job(self, words->at[2], &job))
        return false;
    if (words->count == 2 || scheduler_job(&self->view, job))
        sched_wake_at(self->view.sched, words->count > 2 ? scheduler_job(&self->view, job) : NULL,
                      time);
    return true;
}

static bool test(struct external *self, const struct words *words, uint32_t job)
{
    static const char *const names[] = {
        [GS_FITS] = "fits",          [GS_REASON_RESOURCES] = "resources",
        [GS_REASON_QUOTA] = "quota", [GS_REASON_RESERVATION] = "reservation",
        [GS_REASON_POWER] = "power", [GS_REASON_NODE_DOWN] = "node_down",
        [GS_REASON_TYPE] = "type",
    };
    int32_t type;
    int next;
    gs_reason reason;
    if (!read_type(self, words, &type, &next) ||
        !succeeded(self, gs_test(&self->view, job, type, &reason)))
        return false;
    reply(self, "%s\n", names[reason]);
    return true;
}

static bool tell_job(struct external *self, const struct words *words, uint32_t job)
{
    (void)words;
    gs_job record;
    if (!succeeded(self, gs_job_get(&self->view, job, &record, sizeof record)))
        return false;
    reply(self, "state=%s type=%d gpus=%.9g held=%.15g speed=%.9g work_done=%.15g preemptions=%d",
          record.state == GS_JOB_RUNNING ? "running" : "waiting", record.type, record.num_gpus,
          record.held, record.speed, record.work_done, record.preemptions);
    reply(self, isnan(record.work_left) ? "\n" : " work_left=%.15g\n", record.work_left);
    return true;
}

static bool tell_column(struct external *self, const struct words *words, uint32_t job)
{
    const char *text;
    if (!succeeded(self, gs_job_column(&self->view, job, words->at[2], &text)))
        return false;
    external_send_text(self, "", text);
    reply(self, "\n");
    return true;
}

/* Room for the records of a question's answer; NULL, with the run failed, when out of memory. */
static void *records(const struct external *self, size_t count, size_t size)
{
    void *items = mem_calloc(count + 1, size);
    if (!items)
        (void)fail_memory(self->view.run_diag);
    return items;
}

static bool tell_holds(struct external *self, const struct words *words, uint32_t job)
{
    (void)words;
    size_t count = 0;
    if (!succeeded(self, gs_job_gpus(&self->view, job, NULL, 0, &count)))
        return false;
    uint32_t *gpus = records(self, count, sizeof *gpus);
    bool told = gpus && succeeded(self, gs_job_gpus(&self->view, job, gpus, count, &count));
    for (size_t i = 0; told && i < count; i++)
        reply(self, i ? " %u" : "%u", gpus[i]);
    reply(self, "\n");
    mem_free(gpus);
    return told;
}

static bool tell_rooms(struct external *self, const struct words *words, uint32_t job)
{
    int32_t type;
    int next;
    const struct cluster *cluster = self->view.workload->cluster;
    size_t count = cluster->gpu_group_count + cluster->node_count;
    gs_room *rooms = records(self, count, sizeof *rooms);
    bool told =
        rooms && read_type(self, words, &type, &next) &&
        succeeded(self, gs_rooms(&self->view, job, type, rooms, sizeof *rooms, count, &count));
    reply(self, "%zu\n", count);
    for (const gs_room *at = rooms; told && at < rooms + count; at++)
        reply(self, "node=%u type=%d gpus=%d idle_gpus=%d\n", at->node, at->type, at->gpus,
              at->idle_gpus);
    mem_free(rooms);
    return told;
}

static bool tell_nodes(struct external *self, const struct words *words, uint32_t job)
{
    static const char *const states[] = {
        [GS_NODE_UP] = "up", [GS_NODE_DOWN] = "down", [GS_NODE_DRAINING] = "draining"};
    (void)words, (void)job;
    size_t count = self->view.workload->cluster->node_count;
    gs_node *nodes = records(self, count, sizeof *nodes);
    bool told =
        nodes && succeeded(self, gs_nodes(&self->view, nodes, sizeof *nodes, count, &count));
    reply(self, "%zu\n", count);
    for (const gs_node *at = nodes; told && at < nodes + count; at++) {
        reply(self,
              "node=%u state=%s rack=%d type=%d gpus=%d idle_gpus=%d free_gpus=%.13g cpus=%.13g "
              "free_cpus=%.13g memory_gb=%.13g free_memory_gb=%.13g",
              at->id, states[at->state], at->rack, at->type, at->gpus, at->idle_gpus, at->free_gpus,
              at->cpus, at->free_cpus, at->memory_gb, at->free_memory_gb);
        external_send_text(self, " name=", at->name);
        reply(self, "\n");
    }
    mem_free(nodes);
    return told;
}

static bool tell_gpus(struct external *self, const struct words *words, uint32_t job)
{
    (void)words, (void)job;
    size_t count = (size_t)self->view.workload->cluster->gpus;
    gs_gpu *gpus = records(self, count, sizeof *gpus);
    bool told = gpus && succeeded(self, gs_gpus(&self->view, gpus, sizeof *gpus, count, &count));
    reply(self, "%zu\n", count);
    for (const gs_gpu *at = gpus; told && at < gpus + count; at++)
        reply(self, "gpu=%u node=%u type=%d free=%.9g\n", at->id, at->node, at->type, at->free);
    mem_free(gpus);
    return told;
}

static const struct verb {
    const char *name;
    int least_words, most_words;
    bool names_job; /* in its second word */
    bool (*answer)(struct external *self, const struct words *words, uint32_t job);
} verbs[] = {
    {"start", 2, 5, true, start},        {"try", 2, 5, true, start},
    {"stop", 2, 2, true, stop},          {"reject", 2, 2, true, reject},
    {"resize", 3, 3, true, resize},      {"wake", 2, 3, false, wake},
    {"test", 2, 3, true, test},          {"job", 2, 2, true, tell_job},
    {"column", 3, 3, true, tell_column}, {"holds", 2, 2, true, tell_holds},
    {"rooms", 2, 3, true, tell_rooms},   {"nodes", 1, 1, false, tell_nodes},
    {"gpus", 1, 1, false, tell_gpus},
};

bool external_answer(struct external *self, char *line, bool *done)
{
    struct words words = {0};
    char *rest;
    memcpy(self->line, line, strlen(line) + 1);
    while (words.count <= MOST_WORDS &&
           (words.at[words.count] = strtok_r(words.count ? NULL : line, " \t\r", &rest)))
        words.count++;
    *done = words.count == 1 && !strcmp(words.at[0], "done");
    if (*done || !words.count)
        return true;
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        uint32_t job = GS_NO_JOB;
        if (!strcmp(verb->name, words.at[0]) && words.count >= verb->least_words &&
            words.count <= verb->most_words)
            return (!verb->names_job || read_job(self, words.at[1], &job)) &&
                   verb->answer(self, &words, job);
    }
    return refuse(self,
                  "expected start JOB [TYPE], try JOB [TYPE], stop JOB, reject JOB, wake TIME "
                  "or done, or another line of gpusched-external(7)");
}
