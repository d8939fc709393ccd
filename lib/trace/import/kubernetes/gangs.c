/* kubectl get pods -o json, and Kueue's Workloads. A Workload is a job, and stands for its pods.
 * Other pods of one group that run at the same time are a gang: a job as wide as they are at their
 * peak, which runs for as long as gives the same GPU-seconds. */
#include "trace/import/kubernetes/objects.h"

#include "base/divisor.h"
#include "base/order.h"
#include "model/fields.h"
#include "model/site_queues.h"

/* A pod with this many GPUs fills a node on nearly every cluster. */
enum { WHOLE_NODE_GPUS = 8 };

/* For how long the pods that name one claim ran. */
struct claim_use {
    usec first_start, last_end;
    double held;
};

/* A start or an end of some pods, in a sweep over time. */
struct edge {
    usec time;
    double gpus, cpus, memory_gb;
};

struct gang_builder {
    struct import *import;
    struct kubernetes_objects objects;
    usec until;                   /* when the pods that had not ended are taken to end */
    usec mean_run_time;           /* of the jobs that had ended */
    struct claim_use *claim_uses; /* by name; NULL if no pod has claims */
    struct edge *edges;
    size_t edge_capacity;
    char text[MAX_REASON_BYTES];
};

static const char *text_of(const struct gang_builder *builder, uint32_t id)
{
    return interned_text(&builder->objects.texts, id);
}

static usec end_of(const struct gang_builder *builder, const struct pod *pod)
{
    return pod->end_time != TIME_NONE ? pod->end_time : usec_max(builder->until, pod->start_time);
}

/* The ids of the pod's claim at `position` and of its template. False past the last. */
static bool claim_at(const struct gang_builder *builder, const struct pod *pod, size_t position,
                     uint32_t ids[2])
{
    size_t bytes = 2 * sizeof *ids;
    if (pod->claims == NO_NAME ||
        position * bytes >= builder->objects.texts.items[pod->claims].length)
        return false;
    memcpy(ids, text_of(builder, pod->claims) + position * bytes, bytes);
    return true;
}

static bool measure_claims(struct gang_builder *builder)
{
    const struct kubernetes_objects *objects = &builder->objects;
    uint32_t ids[2];
    for (const struct pod *pod = objects->pods; pod < objects->pods + objects->pod_count; pod++)
        for (size_t i = 0; pod->start_time != TIME_NONE && claim_at(builder, pod, i, ids); i++) {
            if (ids[0] == NO_NAME || pod->is_workload)
                continue;
            if (!builder->claim_uses &&
                !(builder->claim_uses = calloc(objects->names.count, sizeof *builder->claim_uses)))
                return fail_memory(builder->import->diag);
            struct claim_use *use = &builder->claim_uses[ids[0]];
            use->first_start =
                use->held > 0 ? usec_min(use->first_start, pod->start_time) : pod->start_time;
            use->last_end = usec_max(use->last_end, end_of(builder, pod));
            use->held += (double)(end_of(builder, pod) - pod->start_time);
        }
    return true;
}

/* Pods that use one claim at the same time split its GPUs. NaN if a claim's GPUs are not known. */
static double claimed_gpus(const struct gang_builder *builder, const struct pod *pod)
{
    const struct name_facts *facts = builder->objects.facts;
    double gpus = 0;
    uint32_t ids[2];
    for (size_t i = 0; claim_at(builder, pod, i, ids); i++) {
        if (ids[0] == NO_NAME || !facts[ids[0]].is_listed) {
            gpus += ids[1] != NO_NAME && facts[ids[1]].is_listed ? facts[ids[1]].gpus : NAN;
            continue;
        }
        const struct claim_use *use =
            pod->is_workload || pod->is_pending ? NULL : &builder->claim_uses[ids[0]];
        double sharers = use ? rint(use->held / fmax(1, (double)(use->last_end - use->first_start)))
                             : pod->count;
        gpus += facts[ids[0]].gpus / fmax(1, sharers);
    }
    return gpus;
}

/* The memory of one of the pod's GPUs; 0 if it is not known. */
static double gpu_memory_gb(const struct gang_builder *builder, const struct pod *pod)
{
    double of_node = pod->node == NO_NAME ? 0 : builder->objects.facts[pod->node].gpus;
    return of_node > 0 ? of_node : builder->import->options->gpu_memory_gb;
}

/* Sets the pod's GPUs. Returns NULL, or why the pod is of no use. */
static const char *settle_pod(struct gang_builder *builder, struct pod *pod)
{
    const struct name_facts *facts = builder->objects.facts;
    if (!pod->is_workload && (facts[pod->job].has_workload || facts[pod->owner].has_workload))
        return "are pods of a Workload, which stands for them";
    struct pod_template template = pod_template(&builder->objects, pod);
    if (pod->is_pending && builder->import->options->live_queue &&
        pod->submit_time < builder->until)
        pod->start_time = builder->until; /* so that it joins the running pods of its gang */
    bool started = pod->start_time != TIME_NONE;
    double size = gpu_memory_gb(builder, pod), claimed = started ? claimed_gpus(builder, pod) : 0;
    double shared = size > 0 ? fmax(template.least_gpus, template.gpu_memory_gb / size) : INFINITY;
    pod->gpus = template.gpus + fmin(template.memory_gpus, shared) + (isnan(claimed) ? 0 : claimed);
    if (pod->gpus == 0 && pod->claims != NO_NAME && (isnan(claimed) || !started))
        return started ? "have resource claims whose GPUs are not known; list resourceclaims and "
                         "resourceclaimtemplates too"
                       : "have resource claims, and never started";
    if (!started)
        return NEVER_STARTED;
    return pod->end_time != TIME_NONE && pod->end_time < pod->start_time
               ? "ended before they started"
               : NULL;
}

/* Leaves only the pods that are of use. */
static void settle_pods(struct gang_builder *builder)
{
    struct kubernetes_objects *objects = &builder->objects;
    size_t kept = 0;
    for (struct pod *pod = objects->pods; pod < objects->pods + objects->pod_count; pod++) {
        const char *reason = settle_pod(builder, pod);
        builder->import->line = pod->line;
        if (!reason)
            objects->pods[kept++] = *pod;
        else if (pod->is_row)
            import_skip(builder->import, reason);
    }
    objects->pod_count = kept;
}

static int by_job_and_start(const void *left, const void *right)
{
    const struct pod *a = left, *b = right;
    if (a->job != b->job || a->in_gang != b->in_gang)
        return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(a->in_gang, b->in_gang);
    if (a->start_time != b->start_time)
        return COMPARE(a->start_time, b->start_time);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->key, b->key);
}

/* Ends come before the starts of the same instant. */
static int by_time(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return a->time != b->time
               ? COMPARE(a->time, b->time)
               : COMPARE(a->gpus + a->cpus + a->memory_gb, b->gpus + b->cpus + b->memory_gb);
}

/* Sets the job's amounts to the most that the pods held at once. */
static bool find_peak(struct gang_builder *builder, const struct pod *pods, size_t count,
                      bool gpu_pods_only, struct imported_job *job)
{
    if (!array_reserve(builder->edges, builder->edge_capacity, 2 * count))
        return fail_memory(builder->import->diag);
    for (size_t i = 0; i < count; i++) {
        struct pod_template template = pod_template(&builder->objects, &pods[i]);
        double copies = gpu_pods_only && pods[i].gpus == 0 ? 0 : pods[i].count;
        struct edge start = {pods[i].start_time, copies * pods[i].gpus, copies * template.cpus,
                             copies * template.memory_gb};
        builder->edges[2 * i] = start;
        builder->edges[2 * i + 1] =
            (struct edge){usec_max(end_of(builder, &pods[i]), start.time + 1), -start.gpus,
                          -start.cpus, -start.memory_gb};
    }
    qsort(builder->edges, 2 * count, sizeof *builder->edges, by_time);
    struct edge held = {0};
    job->cpus = job->memory_gb = 0;
    for (const struct edge *edge = builder->edges; edge < builder->edges + 2 * count; edge++) {
        job->gpus = fmax(job->gpus, held.gpus += edge->gpus);
        job->cpus = fmax(job->cpus, held.cpus += edge->cpus);
        job->memory_gb = fmax(job->memory_gb, held.memory_gb += edge->memory_gb);
    }
    job->gpus = job->gpus > 0 ? fmax(1, rint(job->gpus * WHOLE_GPU)) / WHOLE_GPU : 0;
    return true;
}

/* The pods with GPUs decide the job's times, if it has any. */
static void settle_times(const struct gang_builder *builder, const struct pod *pods, size_t count,
                         struct imported_job *job)
{
    double gpu_microseconds = 0;
    usec end = 0;
    job->submit_time = job->start_time = TIME_NEVER;
    for (const struct pod *pod = pods; pod < pods + count; pod++) {
        job->submit_time = usec_min(job->submit_time, pod->submit_time);
        if (job->gpus > 0 && pod->gpus == 0)
            continue;
        job->start_time = usec_min(job->start_time, pod->start_time);
        job->unfinished |= pod->end_time == TIME_NONE;
        end = usec_max(end, end_of(builder, pod));
        gpu_microseconds +=
            pod->count * pod->gpus * (double)(end_of(builder, pod) - pod->start_time);
    }
    job->duration = end - job->start_time;
    if (job->gpus > 0 && gpu_microseconds < job->gpus * (double)job->duration * (1 - 1e-5))
        job->duration = usec_round(gpu_microseconds / job->gpus);
}

/* The nodes that the job needs, where its pods settle that; else NaN. A pod is never split. */
static double count_nodes(const struct pod *pods, size_t count, const struct pod *widest,
                          double gpus)
{
    double members = gpus / widest->gpus;
    if (widest->topology == REQUIRES_NODE)
        return 1;
    if (members == 1 || widest->gpus >= WHOLE_NODE_GPUS)
        return members;
    /* Narrower pods have a node each if they ran so. */
    struct intern_table nodes = {0};
    bool apart = true;
    for (const struct pod *pod = pods; apart && pod < pods + count; pod++) {
        size_t known = nodes.count;
        apart = pod->gpus == 0 || (pod->gpus == widest->gpus && pod->node != NO_NAME &&
                                   intern(&nodes, &pod->node, sizeof pod->node) == known);
    }
    intern_table_free(&nodes);
    return apart ? members : NAN;
}

/* For a job whose pods may share nodes: the greatest number that divides the GPUs of each. */
static void settle_pod_gpus(const struct pod *pods, size_t count, const struct pod *widest,
                            struct imported_job *job)
{
    int64_t common = 0;
    for (const struct pod *pod = pods; pod < pods + count; pod++) {
        if (pod->gpus != floor(pod->gpus) || pod->gpus > MAX_GPUS)
            return;
        common = common_divisor(common, pod->count ? (int64_t)pod->gpus : 0);
    }
    job->pod_gpus = common > 1 ? (double)common : NAN;
    if ((double)common < widest->gpus)
        job_remark(job, "have pods of different sizes; the larger ones may be cut between nodes");
}

/* A job's CPUs and memory are split over its nodes as its GPUs are. Those of a launcher, which ran
 * elsewhere, may then make a pod too large for any node. */
static bool leave_out_launchers(struct gang_builder *builder, const struct pod *pods, size_t count,
                                struct imported_job *job)
{
    double parts = job->nodes == floor(job->nodes) ? job->nodes : job->gpus / job->pod_gpus;
    bool has_launcher = false;
    for (const struct pod *pod = pods; pod < pods + count; pod++)
        has_launcher |= pod->count && pod->gpus == 0;
    if (!has_launcher || isnan(parts) ||
        !nodes_are_too_small(&builder->objects.selectors, job->gpu_types, job->cpus / parts,
                             job->memory_gb / parts))
        return true;
    job_remark(job, "would fit no node with their pods that have no GPUs; those are left out");
    return find_peak(builder, pods, count, true, job);
}

/* The one GPU model of the pod's node, or of its Workload's flavor; "" if that is not known. */
static const char *recorded_product(struct gang_builder *builder, const struct pod *pod)
{
    struct kubernetes_objects *objects = &builder->objects;
    uint32_t name = pod->is_workload ? pod_template(objects, pod).gpu_flavor : pod->node;
    if (name == NO_NAME)
        return "";
    struct name_facts facts = objects->facts[name];
    const char *types = facts.product ? text_of(builder, facts.product - 1)
                                      : selected_types(&objects->selectors, facts.selector - 1);
    return types && !strchr(types, '|') ? types : "";
}

static void describe_job(struct gang_builder *builder, const struct pod *widest,
                         struct imported_job *job)
{
    struct kubernetes_objects *objects = &builder->objects;
    struct pod_template template = pod_template(objects, widest);
    job->id = interned_text(&objects->names, widest->job);
    job->user = text_of(builder, template.user);
    uint32_t queue =
        template.local_queue == NO_NAME ? 0 : objects->facts[template.local_queue].queue;
    job->entity = text_of(builder, queue ? queue - 1 : template.entity);
    if (builder->import->options->live_queue && objects->has_queues &&
        !strcmp(text_of(builder, template.flavors), NO_FLAVORS))
        job->entity = NO_FLAVORS; /* Kueue does not manage it */
    job->class_name = text_of(builder, template.class_name);
    job->state = text_of(builder, template.state);
    job->priority = template.priority;
    job->estimate = template.estimate;
    job->topology = widest->topology == REQUIRES_RACK  ? "required"
                    : widest->topology == PREFERS_RACK ? "preferred"
                                                       : NULL;
    if (widest->topology == REQUIRES_RACK &&
        label_spans_racks(&objects->selectors, text_of(builder, template.required_level))) {
        job->topology = "preferred";
        job_remark(job, "require a level above the rack; they only prefer one rack");
    }
    job->gpu_types = text_of(builder, template.gpu_types);
    if (!*job->gpu_types && job->gpus > 0) {
        const char *selected =
            vendor_types(&objects->selectors, template.selector, template.vendor);
        job->gpu_types = selected ? selected : "";
    }
    const char *slice = gpu_slice_profile(job->gpu_types);
    job->ran_on = strchr(job->gpu_types, '|') || slice == job->gpu_types ? NULL : job->gpu_types;
    const char *product = job->gpus > 0 && !slice ? recorded_product(builder, widest) : "";
    if (*product)
        job->ran_on = product;
    if (slice == job->gpu_types)
        job_remark(job, MIG_SLICES);
    if (objects->has_slices && !*job->gpu_types && job->gpus > 0)
        job->gpu_types = WHOLE_GPUS;
    if (template.memory_gpus > 0 && gpu_memory_gb(builder, widest) == 0)
        job_remark(job, "ask for part of a GPU's memory, and count whole GPUs; see --gpu-memory");
    if (widest->claims != NO_NAME && isnan(claimed_gpus(builder, widest)))
        job_remark(job, "also have resource claims whose devices are not known, and not counted");
    if (widest->was_evicted)
        job_remark(job, "were evicted before; only their last run is known");
}

/* Names an unknown resource of the pods in builder->text. False if they have none. */
static bool name_unknown(struct gang_builder *builder, const struct pod *pods, size_t count)
{
    for (const struct pod *pod = pods; pod < pods + count; pod++) {
        uint32_t unknown = pod_template(&builder->objects, pod).unknown;
        if (unknown != NO_NAME)
            return snprintf(builder->text, sizeof builder->text,
                            "ask for %s, which is not known to be a GPU; see --gpu-resource",
                            escaped(text_of(builder, unknown)).text);
    }
    return false;
}

static void describe_live_job(const struct gang_builder *builder, const struct pod *widest,
                              struct imported_job *job)
{
    if (job->start_time < builder->until) {
        job->live_state = "running";
        job->unfinished = false;
        job->running_since = job->start_time;
        job_remark(job, "were running when the dump was made, and count up to then");
        job->running_on = text_of(builder, pod_template(&builder->objects, widest).flavors);
    } else if (widest->is_pending) {
        job->live_state = "pending";
        job->unfinished = false;
        job->start_time = TIME_NONE;
        job->duration =
            usec_min(builder->mean_run_time, job->estimate > 0 ? job->estimate : TIME_NEVER);
        job_remark(job, "were waiting when the dump was made; their duration is the others' mean");
    }
}

static bool submit(struct gang_builder *builder, struct imported_job *job, bool has_unknown)
{
    struct import *import = builder->import;
    if (has_unknown && job->gpus == 0 && !import->options->keep_cpu_jobs)
        return import_skip(import, builder->text);
    if (job->unfinished && builder->until <= job->start_time)
        return import_skip(import, STILL_RUNNING);
    if (has_unknown)
        job_remark(job, builder->text);
    return import_job(import, job);
}

static bool import_gang(struct gang_builder *builder, const struct pod *pods, size_t count)
{
    struct import *import = builder->import;
    struct imported_job job = new_job();
    const struct pod *widest = pods;
    const char *failed = NULL;
    size_t rows = 0, kept = import->account->kept;
    for (const struct pod *pod = pods; pod < pods + count; pod++) {
        const char *state = text_of(builder, pod_template(&builder->objects, pod).state);
        widest = pod->count && pod->gpus > widest->gpus ? pod : widest;
        failed = strcmp(state, "Failed") ? failed : state;
        rows += pod->is_row;
    }
    import->line = pods->line;
    if (!find_peak(builder, pods, count, false, &job))
        return false;
    settle_times(builder, pods, count, &job);
    describe_job(builder, widest, &job);
    job.state = failed && !job.unfinished ? failed : job.state;
    job.nodes = job.gpus > 0 ? count_nodes(pods, count, widest, job.gpus) : NAN;
    if (job.gpus > 0 && (isnan(job.nodes) || job.nodes != floor(job.nodes)))
        settle_pod_gpus(pods, count, widest, &job);
    if (!leave_out_launchers(builder, pods, count, &job))
        return false;
    /* A simulation rounds to mebibytes, and jobs that fill a quota exactly must still fit it. */
    if (import->options->live_queue)
        job.memory_gb = floor(job.memory_gb * MB_PER_GB + 1e-6) / MB_PER_GB;
    job.holds_quota = import->options->live_queue && widest->is_workload;
    if (job.unfinished && import->options->live_queue)
        describe_live_job(builder, widest, &job);
    if (rows && !submit(builder, &job, name_unknown(builder, pods, count)))
        return false;
    bool was_kept = import->account->kept > kept;
    for (; rows > 1; rows--) {
        import->account->kept += was_kept;
        if (was_kept)
            import_note(import, "are further pods of a gang, and were merged into its job");
        else
            import_skip(import, "are further pods of a gang that was skipped");
    }
    return true;
}

/* How many of the sorted pods, from the first, are one job. Pods of a group that do not overlap in
 * time, as after a restart, are separate jobs. */
static size_t gang_size(const struct pod *pods, size_t count)
{
    usec end = 0;
    size_t size = 0;
    for (; size < count; size++) {
        const struct pod *pod = &pods[size];
        if (size && (pod->job != pods->job || !pods->in_gang ||
                     (pod->start_time >= end && pod->start_time > pods->start_time)))
            break;
        end = usec_max(end, pod->end_time == TIME_NONE ? TIME_NEVER : pod->end_time);
    }
    return size;
}

/* The mean is an hour if no job that is kept has ended. */
static bool find_mean_run_time(struct gang_builder *builder)
{
    const struct pod *pods = builder->objects.pods, *end = pods + builder->objects.pod_count;
    double sum = 0, count = 0;
    for (size_t size; pods < end; pods += size) {
        struct imported_job job = new_job();
        size = gang_size(pods, (size_t)(end - pods));
        if (!find_peak(builder, pods, size, false, &job))
            return false;
        settle_times(builder, pods, size, &job);
        if (!job.unfinished && job.duration > 0 &&
            (job.gpus > 0 || builder->import->options->keep_cpu_jobs)) {
            sum += (double)job.duration;
            count++;
        }
    }
    builder->mean_run_time = count > 0 ? usec_round(sum / count) : HOUR;
    return true;
}

static bool import_gangs(struct gang_builder *builder)
{
    struct pod *pods = builder->objects.pods;
    size_t count = builder->objects.pod_count;
    if (count)
        qsort(pods, count, sizeof *pods, by_job_and_start);
    if (builder->import->options->live_queue && !find_mean_run_time(builder))
        return false;
    for (size_t first = 0, size; first < count; first += size) {
        size = gang_size(pods + first, count - first);
        if (!import_gang(builder, pods + first, size))
            return false;
    }
    return true;
}

static bool read_pods(struct import *import)
{
    struct gang_builder builder = {.import = import};
    bool read = kubernetes_read(import, &builder.objects);
    builder.until = import->options->until;
    if (import->options->live_queue && !builder.until)
        builder.until = builder.objects.latest_time + SECOND;
    import->account->until = builder.until;
    const char *mixed = type_of_several_vendors(&builder.objects.selectors);
    if (read && mixed)
        diag_warn(import->diag,
                  "GPUs of several vendors have the type \"%s\", so a job may get either; give "
                  "each its own type in the tables",
                  escaped(mixed).text);
    if (read && builder.objects.pod_count && (read = measure_claims(&builder))) {
        hash_index_free(&builder.objects.pod_index);
        settle_pods(&builder);
        read = import_gangs(&builder);
    }
    read = read && (!builder.objects.selectors.arena.failed || fail_memory(import->diag));
    kubernetes_free(&builder.objects);
    free(builder.claim_uses);
    free(builder.edges);
    return read;
}

static bool detect(const struct sample *sample)
{
    return first_kind_is_node(sample) == 0;
}

const struct format kubectl_pods_format = {"kubectl-pods",
                                           "jobs",
                                           "kubectl get pods -A -o json, or Kueue's workloads",
                                           .detect = detect,
                                           .read = read_pods,
                                           .takes_with = true};
