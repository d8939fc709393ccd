#include "compute/cpu.h"

#include "base/arena.h"
#include "compute/cpu_kernels.h"
#include "proc/library.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };
enum { FLOATS_PER_THREAD = 1 << 15, CACHE_LINE = 64 };

struct cpu {
    struct device device;
    int threads;
    size_t bytes_held;
    void (*sgemm)(int layout, int a_form, int b_form, int m, int n, int k, float alpha,
                  const float *a, int a_pitch, const float *b, int b_pitch, float beta, float *c,
                  int c_pitch);
    void (*set_blas_threads)(int threads);
};

static struct cpu *cpu_of(const struct device *device)
{
    return container_of(device, struct cpu, device);
}

bool cpu_has_threads(void)
{
#ifdef _OPENMP
    return true;
#else
    return false;
#endif
}

int cpu_threads_for(const struct device *device, size_t floats)
{
    size_t useful = floats / FLOATS_PER_THREAD + 1;
    return useful < (size_t)cpu_of(device)->threads ? (int)useful : cpu_of(device)->threads;
}

void cpu_name(char *name, size_t room)
{
    snprintf(name, room, "CPU");
    FILE *info = fopen("/proc/cpuinfo", "re");
    if (!info)
        return;
    for (char line[256], *value; fgets(line, sizeof line, info);)
        if (strncmp(line, "model name", 10) == 0 && (value = strstr(line, ": "))) {
            snprintf(name, room, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
            break;
        }
    fclose(info);
}

static int count(char *why, size_t room)
{
    (void)why, (void)room;
    return 1;
}

static struct device *open_cpu(int index, int threads)
{
    (void)index;
    struct cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return NULL;
    struct device *device = &cpu->device;
    *device = (struct device){.ops = &cpu_ops, .works_in_place = true};
    cpu->threads = cpu_has_threads() && threads > 1 ? threads : 1;
    cpu_name(device->name, sizeof device->name);

    /* Never closed: it may have threads. */
    void *blas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (blas && library_function(blas, "cblas_sgemm", &cpu->sgemm) &&
        library_function(blas, "openblas_set_num_threads", &cpu->set_blas_threads)) {
        cpu->set_blas_threads(1);
    } else {
        device->state = DEVICE_FAILED;
        snprintf(device->error, sizeof device->error,
                 "the CPU back end needs OpenBLAS (Debian's libopenblas0): %s", dlerror());
    }
    return device;
}

static void close_cpu(struct device *device)
{
    free(cpu_of(device));
}

/* Linux grants more than it has and kills whoever then touches it, so the sum is checked here. */
static void *allocate(struct device *device, size_t bytes)
{
    struct cpu *cpu = cpu_of(device);
    size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 10 * 9 * (size_t)sysconf(_SC_PAGESIZE);
    void *memory = NULL;
    if (device->state != DEVICE_OK)
        return NULL;
    if (bytes > most || cpu->bytes_held > most - bytes ||
        posix_memalign(&memory, CACHE_LINE, bytes) != 0) {
        device->state = DEVICE_OUT_OF_MEMORY;
        snprintf(device->error, sizeof device->error, "out of memory");
        return NULL;
    }
    cpu->bytes_held += malloc_usable_size(memory);
    return memory;
}

static void release(struct device *device, void *memory)
{
    if (memory)
        cpu_of(device)->bytes_held -= malloc_usable_size(memory);
    free(memory);
}

static void copy(struct device *device, enum stream_id stream, void *to, const void *from,
                 size_t bytes)
{
    (void)stream;
    if (device->state == DEVICE_OK)
        memcpy(to, from, bytes);
}

static void clear(struct device *device, void *memory, size_t bytes)
{
    if (device->state == DEVICE_OK)
        memset(memory, 0, bytes);
}

static void keep_order(struct device *device, enum stream_id stream, int mark)
{
    (void)device, (void)stream, (void)mark;
}

static bool wait(struct device *device)
{
    return device->state == DEVICE_OK;
}

static void call_blas(const struct cpu *cpu, const struct gemm *g, int64_t product)
{
    cpu->sgemm(ROW_MAJOR, g->a.transposed ? TRANSPOSED : AS_STORED,
               g->b.transposed ? TRANSPOSED : AS_STORED, g->m, g->n, g->k, g->alpha,
               g->a.at + product * g->a.stride, g->a.pitch, g->b.at + product * g->b.stride,
               g->b.pitch, g->beta, (float *)g->c.at + product * g->c.stride, g->c.pitch);
}

/* Cuts the longer side of the result, so that the operand that every thread repacks is the smaller.
 */
static struct gemm part_of(struct gemm g, int part, int parts)
{
    int *side = g.m >= g.n ? &g.m : &g.n;
    int64_t first = (int64_t)*side * part / parts;
    if (side == &g.m) {
        g.a.at += g.a.transposed ? first : first * g.a.pitch;
        g.c.at += first * g.c.pitch;
    } else {
        g.b.at += g.b.transposed ? first * g.b.pitch : first;
        g.c.at += first;
    }
    *side = (int)((int64_t)*side * (part + 1) / parts - first);
    return g;
}

static void gemm(struct device *device, const struct gemm *whole)
{
    if (device->state != DEVICE_OK)
        return;
    int batch = whole->batch ? whole->batch : 1;
    size_t work = (size_t)batch * (size_t)whole->m * (size_t)whole->n * (size_t)(whole->k / 16 + 1);
    int threads = cpu_threads_for(device, work), parts = (threads + batch - 1) / batch;
#pragma omp parallel for num_threads(threads)
    for (int task = 0; task < batch * parts; task++) {
        struct gemm part = part_of(*whole, task % parts, parts);
        if (part.m && part.n)
            call_blas(cpu_of(device), &part, task / parts);
    }
}

void cpu_vendor_gemm(struct device *device, const struct gemm *gemm, int threads)
{
    const struct cpu *cpu = cpu_of(device);
    cpu->set_blas_threads(threads);
    call_blas(cpu, gemm, 0);
    cpu->set_blas_threads(1);
}

const struct device_ops cpu_ops = {
    .count = count,
    .open = open_cpu,
    .close = close_cpu,
    .allocate = allocate,
    .release = release,
    .allocate_staging = allocate,
    .release_staging = release,
    .copy = copy,
    .clear = clear,
    .mark = keep_order,
    .follow = keep_order,
    .wait = wait,
    .gemm = gemm,
    .combine = cpu_combine,
    .add_bias = cpu_add_bias,
    .mask = cpu_mask,
    .scale_columns = cpu_scale_columns,
    .sum_columns = cpu_sum_columns,
    .softmax = cpu_softmax,
    .softmax_backward = cpu_softmax_backward,
    .label_gradient = cpu_label_gradient,
    .unfold = cpu_unfold,
    .fold = cpu_fold,
    .gather = cpu_gather,
    .scatter = cpu_scatter,
};
