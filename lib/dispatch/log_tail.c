#include "dispatch/log_tail.h"

#include "proc/rate_estimator.h"
#include "proc/steps.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 1 << 14, MOST_AT_ONCE = 1 << 22 };
#define WORTH_TELLING 0.05

struct log_tail {
    int log;
    off_t at;
    const char *pattern;
    struct step_reader *reader; /* NULL until there is output */
    struct rate_estimator *estimator;
    unsigned series;
    double told;
};

struct log_tail *tail_open(int log, const char *pattern)
{
    struct log_tail *tail = malloc(sizeof *tail);
    if (tail)
        *tail = (struct log_tail){log, lseek(log, 0, SEEK_END), .pattern = pattern};
    else
        close(log);
    return tail;
}

void tail_close(struct log_tail *tail)
{
    if (!tail)
        return;
    close(tail->log);
    step_reader_close(tail->reader);
    free(tail->estimator);
    free(tail);
}

void tail_interrupt(struct log_tail *tail)
{
    if (tail && tail->estimator)
        tail->estimator->count = 0;
}

/* The file's time of change dates a report better than the moment at which it is read. */
static void read_more(struct log_tail *tail, const struct stat *facts)
{
    char bytes[PIECE];
    struct step_count count = {0};
    if (facts->st_size - tail->at > MOST_AT_ONCE) {
        tail->at = facts->st_size - MOST_AT_ONCE;
        tail_interrupt(tail);
    }
    for (ssize_t length; tail->at < facts->st_size; tail->at += length) {
        off_t left = facts->st_size - tail->at;
        if ((length = pread(tail->log, bytes, left < PIECE ? (size_t)left : PIECE, tail->at)) <= 0)
            return;
        count = step_reader_feed(tail->reader, bytes, (size_t)length);
    }
    if (count.series != tail->series)
        tail_interrupt(tail);
    double seconds = (double)facts->st_mtim.tv_sec + (double)facts->st_mtim.tv_nsec * 1e-9;
    if ((tail->series = count.series))
        rate_estimator_add(tail->estimator, (struct rate_sample){seconds, count.steps, NAN});
}

double tail_read(struct log_tail *tail, bool last)
{
    struct stat facts;
    if (!tail || fstat(tail->log, &facts) != 0)
        return NAN;
    bool grown = facts.st_size > tail->at;
    if (grown && !tail->reader) {
        tail->reader = step_reader_open(tail->pattern, &(struct diag){0});
        tail->estimator = tail->reader ? calloc(1, sizeof *tail->estimator) : NULL;
    }
    if (!tail->estimator || !(grown || last))
        return NAN;
    if (grown)
        read_more(tail, &facts);
    const struct rate_estimator *estimator = tail->estimator;
    double rate = rate_estimator_read(estimator).steps_per_sec;
    if (isnan(rate) ||
        (!last &&
         (rate_estimator_seconds(estimator, estimator->samples[estimator->count - 1].seconds) < 1 ||
          fabs(rate - tail->told) < WORTH_TELLING * rate)))
        return NAN;
    return tail->told = rate;
}
