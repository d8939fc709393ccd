/* external: a policy in any language, which hears of events on its standard input and answers with
 * actions on its standard output. gpusched-external(7) has the protocol. */
#include "base/format.h"
#include "base/parse.h"
#include "policy/actions.h"
#include "policy/policy.h"
#include "proc/coprocess.h"

#include <ctype.h>
#include <string.h>

enum { PROTOCOL = 1, MOST_WORDS = 3 };

struct external {
    struct policy_setup setup;
    struct coprocess coprocess;
    struct job **jobs; /* those present, by index */
    bool run_times;
    usec told; /* the time that it has heard last */
    char line[MAX_REPLY_BYTES + 1];
};

static void send_time(struct external *self, const char *label, usec time)
{
    char text[FORMAT_BYTES + 1];
    *format_time(text, time) = '\0';
    if (time != TIME_NONE)
        coprocess_send(&self->coprocess, "%s%s", label, text);
}

/* As in a URL, so that no text can break a line or a word. */
static void send_text(struct external *self, const char *label, const char *text)
{
    if (*text)
        coprocess_send(&self->coprocess, "%s", label);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        coprocess_send(&self->coprocess, isalnum(*at) || strchr("-_./", *at) ? "%c" : "%%%02X",
                       *at);
}

static void tell_time(struct external *self)
{
    if (self->told == sched_now(self->setup.sched))
        return;
    send_time(self, "time ", self->told = sched_now(self->setup.sched));
    coprocess_send(&self->coprocess, "\n");
}

static void tell_arrival(struct external *self, const struct job *job)
{
    const struct workload *workload = self->setup.workload;
    const struct jobs *jobs = workload->jobs;
    const struct job_spec *spec = job->spec;
    coprocess_send(&self->coprocess, "arrive %u gpus=%.9g weight=%.9g priority=%.9g", job->index,
                   job->profile->gpus, spec->weight, spec->priority);
    for (int type = 0; type < workload->cluster->type_count; type++)
        coprocess_send(&self->coprocess, "%s%.9g",
                       type ? "," : " speeds=", job->profile->packed[type]);
    send_time(self, " submit_time=", spec->submit_time);
    send_time(self, " held=", job->held);
    send_time(self, " estimate=", spec->estimate);
    send_time(self, " deadline=", spec->deadline);
    send_time(self, " run_time=", self->run_times ? usec_round(job->work_left) : TIME_NONE);
    send_text(self, " job_id=", job_id(spec));
    send_text(self, " user=", interned_text(&jobs->users, spec->user));
    send_text(self, " entity=", interned_text(&jobs->entities, spec->entity));
    send_text(self, " class=", interned_text(&jobs->classes, spec->class_name));
    send_text(self, " model=", interned_text(&jobs->models, jobs->requests[spec->request].model));
    send_text(self, " partition=",
              interned_text(&workload->cluster->partitions, job->profile->demand.partition));
    coprocess_send(&self->coprocess, "\n");
}

static bool notify(void *state, struct event event)
{
    struct external *self = state;
    tell_time(self);
    if (event.type == EVENT_TIMER) {
        coprocess_send(&self->coprocess, "timer\n");
    } else if (event.type == EVENT_ARRIVAL) {
        tell_arrival(self, self->jobs[event.job->index] = event.job);
    } else {
        coprocess_send(&self->coprocess, "%s %u\n", event.type == EVENT_EVICTION ? "evict" : "end",
                       event.job->index);
        self->jobs[event.job->index] = NULL;
    }
    return true;
}

static bool refuse(const struct external *self, const char *fault)
{
    return fail(self->setup.diag, "external: at time %.15g, %s wrote \"%s\": %s",
                to_seconds(self->told), escaped(self->coprocess.name).text,
                escaped(self->line).text, fault);
}

static bool read_number(const char *word, size_t count, int64_t *number)
{
    return word && parse_integer(word, number) && *number >= 0 && (size_t)*number < count;
}

static bool start(struct external *self, struct job *job, const char *type_word, bool may_fail)
{
    struct sched *sched = self->setup.sched;
    int64_t type = NO_TYPE;
    if (type_word &&
        !read_number(type_word, (size_t)self->setup.workload->cluster->type_count, &type))
        return refuse(self, "there is no such GPU type");
    if (sched_staged(job))
        return refuse(self, "that job has GPUs already");
    bool started =
        type_word ? sched_assign(sched, job, (int)type) : sched_assign_fastest(sched, job);
    if (may_fail)
        coprocess_send(&self->coprocess, started ? "yes %d\n" : "no\n", sched_staged_type(job));
    return started || may_fail ||
           refuse(self, "the job does not fit there; it would over-book the cluster");
}

static bool act_on_job(struct external *self, char **words, int count)
{
    int64_t index;
    bool starts = !strcmp(words[0], "start") || !strcmp(words[0], "try");
    if ((!starts && strcmp(words[0], "stop") != 0 && strcmp(words[0], "reject") != 0) ||
        count < 2 || count > 2 + starts)
        return refuse(
            self,
            "expected start JOB [TYPE], try JOB [TYPE], stop JOB, reject JOB, wake TIME or done");
    if (!read_number(words[1], self->setup.workload->jobs->count, &index) || !self->jobs[index])
        return refuse(self, "no such job is present");
    struct job *job = self->jobs[index];
    if (starts)
        return start(self, job, count > 2 ? words[2] : NULL, *words[0] == 't');
    if (*words[0] == 's') {
        if (!sched_staged(job))
            return refuse(self, "that job has no GPUs");
        sched_release(self->setup.sched, job);
        return true;
    }
    if (sched_staged(job) || job->first_start != TIME_NONE)
        return refuse(self, "that job has been started");
    sched_reject(self->setup.sched, job);
    self->jobs[index] = NULL;
    return true;
}

static bool wake(struct external *self, const char *word)
{
    usec time;
    if (!parse_seconds(word, &time) || time <= self->told)
        return refuse(self, "expected a later time");
    sched_wake_at(self->setup.sched, NULL, time);
    return true;
}

static bool decide(void *state)
{
    struct external *self = state;
    tell_time(self);
    coprocess_send(&self->coprocess, "decide");
    for (int type = 0; type < self->setup.workload->cluster->type_count; type++)
        coprocess_send(&self->coprocess, " %.13g",
                       (double)sched_free_share(self->setup.sched, NO_NAME, type) / WHOLE_GPU);
    coprocess_send(&self->coprocess, "\n");
    coprocess_start_clock(&self->coprocess);
    for (char *line; (line = coprocess_receive(&self->coprocess));) {
        char *words[MOST_WORDS + 1], *rest;
        int count = 0;
        memcpy(self->line, line, strlen(line) + 1);
        while (count <= MOST_WORDS &&
               (words[count] = strtok_r(count ? NULL : line, " \t\r", &rest)))
            count++;
        if (count == 1 && !strcmp(words[0], "done"))
            return true;
        if (count && !(count == 2 && !strcmp(words[0], "wake") ? wake(self, words[1])
                                                               : act_on_job(self, words, count)))
            return false;
    }
    return false;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct external *self = state;
    const struct cluster *cluster = setup->workload->cluster;
    const char *typed = spec_value(setup->spec, "command")->text;
    size_t length = typed ? strlen(typed) : 0, count = 0;
    char *command = arena_text(setup->arena, typed ? typed : "", length), *rest;
    const char **argv = arena_array(setup->arena, const char *, length + 1);
    self->jobs = arena_array(setup->arena, struct job *, setup->workload->jobs->count);
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    while ((argv[count] = strtok_r(count ? NULL : command, " ", &rest)))
        count++;
    if (!count)
        return fail_usage(setup->diag, "external needs command=PROGRAM");
    self->setup = *setup;
    self->told = TIME_NONE;
    self->run_times = spec_flag(setup->spec, "run_times");
    if (!coprocess_open(&self->coprocess, argv, spec_value(setup->spec, "timeout")->time,
                        setup->diag))
        return false;
    coprocess_send(&self->coprocess, "gpusched %d\n", PROTOCOL);
    for (int type = 0; type < cluster->type_count; type++) {
        coprocess_send(&self->coprocess, "type %d %d", type, cluster->types[type].gpus);
        send_text(self, " ", cluster->types[type].name);
        coprocess_send(&self->coprocess, "\n");
    }
    return true;
}

static void destroy(void *state)
{
    coprocess_close(&((struct external *)state)->coprocess);
}

static const struct option_spec options[] = {
    {"command", OPTION_TEXT, .help = "the program and its arguments, split on spaces"},
    {"timeout", OPTION_TIME, "10", .help = "the real time that it has for one decision"},
    {"run_times", OPTION_FLAG, "no", .help = "tell it each job's true run time"},
    {0},
};

const struct policy external_policy = {
    .name = "external",
    .shape = "other",
    .summary = "a program of your own, over a line protocol",
    .options = options,
    .needs = NEEDS_SPEEDS,
    .state_bytes = sizeof(struct external),
    .create = create,
    .notify = notify,
    .decide = decide,
    .destroy = destroy,
};
