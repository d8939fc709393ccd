#include "model/job_links.h"

#include "model/fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct sought_id {
    const struct jobs *jobs;
    const char *id;
    size_t length;
};

static bool has_id(const void *context, uint32_t job)
{
    const struct sought_id *sought = context;
    const char *id = job_id(&sought->jobs->specs[job]);
    return !strncmp(id, sought->id, sought->length) && !id[sought->length];
}

static struct hash_slot *slot_of(const struct hash_index *index, struct sought_id sought,
                                 uint32_t hash)
{
    return hash_index_find(index, hash, has_id, &sought);
}

static bool index_ids(const struct hash_index *index, const struct jobs *jobs, struct diag *diag)
{
    enum { BATCH = 32 }; /* whose slots are fetched from memory together */
    for (size_t first = 0; first < jobs->count; first += BATCH) {
        size_t count = jobs->count - first < BATCH ? jobs->count - first : BATCH, lengths[BATCH];
        uint32_t hashes[BATCH];
        const struct job_spec *specs = &jobs->specs[first];
        for (size_t i = 0; i < count; i++) {
            lengths[i] = strlen(job_id(&specs[i]));
            hashes[i] = (uint32_t)hash_bytes(job_id(&specs[i]), lengths[i]);
            __builtin_prefetch(hash_index_start(index, hashes[i]));
        }
        for (size_t i = 0; i < count; i++) {
            struct hash_slot *slot =
                slot_of(index, (struct sought_id){jobs, job_id(&specs[i]), lengths[i]}, hashes[i]);
            if (slot->item_plus_1)
                return fail(diag, "%s:%u: job_id: duplicate id \"%s\", first on line %u",
                            jobs->source, specs[i].line, escaped(job_id(&specs[i])).text,
                            jobs->specs[slot->item_plus_1 - 1].line);
            *slot = (struct hash_slot){(uint32_t)(first + i + 1), hashes[i]};
        }
    }
    return true;
}

/* Ids that count upwards are distinct, without an index to show it. */
static bool ids_ascend(const struct jobs *jobs)
{
    const char *previous = "";
    size_t previous_length = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const char *id = job_id(&jobs->specs[i]);
        size_t length = strlen(id);
        if (length < previous_length || (length == previous_length && strcmp(id, previous) <= 0))
            return false;
        previous = id;
        previous_length = length;
    }
    return true;
}

static bool resolve(struct jobs *jobs, const struct hash_index *index,
                    const struct after_cell *cells, size_t cell_count, struct diag *diag)
{
    size_t total = 0, length;
    const char *id;
    for (size_t i = 0; i < cell_count; i++)
        for (const char *list = cells[i].ids; next_item(&list, &id, &length);)
            total++;
    jobs->after_start = arena_array(&jobs->arena, uint32_t, jobs->count + 1);
    jobs->after = arena_array(&jobs->arena, uint32_t, total);
    if (!jobs->after_start || !jobs->after || total > UINT32_MAX)
        return fail_memory(diag);
    uint32_t used = 0;
    for (size_t job = 0, i = 0; job < jobs->count; job++) {
        const char *list = i < cell_count && cells[i].job == job ? cells[i++].ids : "";
        while (next_item(&list, &id, &length)) {
            uint32_t found = slot_of(index, (struct sought_id){jobs, id, length},
                                     (uint32_t)hash_bytes(id, length))
                                 ->item_plus_1;
            if (!found) {
                char name[128];
                snprintf(name, sizeof name, "%.*s", (int)length, id);
                return fail(diag, "%s:%u: after: unknown job \"%s\"", jobs->source,
                            jobs->specs[job].line, escaped(name).text);
            }
            jobs->after[used++] = found - 1;
        }
        jobs->after_start[job + 1] = used;
    }
    return true;
}

/* Each job of the cycle comes after the next, and the last after the first. */
static bool refuse_cycle(const struct jobs *jobs, const uint32_t *cycle, size_t length,
                         struct diag *diag)
{
    enum { MOST_SHOWN = 5 };
    char chain[(MOST_SHOWN + 1) * (sizeof(struct escaped) + 8)], *out = chain;
    for (size_t i = 0; i < length && i <= MOST_SHOWN; i++) {
        out = stpcpy(out, i < MOST_SHOWN ? escaped(job_id(&jobs->specs[cycle[i]])).text : "...");
        out = stpcpy(out, " after ");
    }
    *out = '\0';
    const struct job_spec *first = &jobs->specs[cycle[0]];
    return fail(diag, "%s:%u: after: a dependency cycle: %s%s", jobs->source, first->line, chain,
                escaped(job_id(first)).text);
}

/* A depth-first search. `place` is a job's position on `path` plus 1, 0 before, CLEARED after. */
static bool search_cycles(const struct jobs *jobs, uint32_t *path, uint32_t *place,
                          uint32_t *followed, struct diag *diag)
{
    const uint32_t cleared = UINT32_MAX;
    for (uint32_t root = 0; root < jobs->count; root++) {
        if (place[root])
            continue;
        path[0] = root;
        place[root] = 1;
        for (uint32_t depth = 1; depth;) {
            uint32_t job = path[depth - 1], link = jobs->after_start[job] + followed[job]++;
            if (link == jobs->after_start[job + 1]) {
                place[job] = cleared;
                depth--;
                continue;
            }
            uint32_t next = jobs->after[link];
            if (place[next] && place[next] != cleared)
                return refuse_cycle(jobs, path + place[next] - 1, depth - place[next] + 1, diag);
            if (!place[next]) {
                path[depth] = next;
                place[next] = ++depth;
            }
        }
    }
    return true;
}

static bool refuse_cycles(const struct jobs *jobs, struct diag *diag)
{
    uint32_t *room = mem_calloc(jobs->count, 3 * sizeof *room);
    if (!room)
        return fail_memory(diag);
    bool acyclic = search_cycles(jobs, room, room + jobs->count, room + 2 * jobs->count, diag);
    mem_free(room);
    return acyclic;
}

bool jobs_link(struct jobs *jobs, const struct after_cell *cells, size_t cell_count,
               struct diag *diag)
{
    if (!cell_count && ids_ascend(jobs))
        return true;
    struct hash_index index = {0};
    if (!hash_index_reserve(&index, jobs->count))
        return fail_memory(diag);
    bool linked = index_ids(&index, jobs, diag) &&
                  (!cell_count || resolve(jobs, &index, cells, cell_count, diag));
    hash_index_free(&index);
    return linked && (!cell_count || refuse_cycles(jobs, diag));
}
