#include "proc/nvml.h"

#include "base/arena.h"
#include "base/parse.h"
#include "proc/library.h"

#include <stdlib.h>

#define LIBRARY "libnvidia-ml.so.1"

struct memory_bytes {
    unsigned long long total, free, used;
};

/* The toolkit need not have nvml.h, so the few functions used are declared here. 0 is success. */
struct nvml {
    void *library;
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*error_text)(int error);
    int (*get_count)(unsigned *count);
    int (*get_handle)(unsigned index, void **handle);
    int (*get_name)(void *handle, char *name, unsigned room);
    int (*get_uuid)(void *handle, char *uuid, unsigned room);
    int (*get_memory)(void *handle, struct memory_bytes *memory);
    int (*get_millijoules)(void *handle, unsigned long long *millijoules); /* may be NULL */
    int (*get_milliwatts)(void *handle, unsigned *milliwatts);
    int (*get_most_slices)(void *handle, unsigned *count);        /* may be NULL */
    int (*get_slice)(void *handle, unsigned index, void **slice); /* may be NULL */

    bool started;
    struct nvml_gpu *gpus; /* the whole GPUs, and then their MIG slices */
    size_t count, slice_count, capacity;
};

static bool load(struct nvml *nvml, struct diag *diag)
{
    void *library = nvml->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(diag, "no NVIDIA driver: %s", dlerror());
    library_function(library, "nvmlDeviceGetTotalEnergyConsumption", &nvml->get_millijoules);
    library_function(library, "nvmlDeviceGetMaxMigDeviceCount", &nvml->get_most_slices);
    library_function(library, "nvmlDeviceGetMigDeviceHandleByIndex", &nvml->get_slice);
    return (library_function(library, "nvmlInit_v2", &nvml->init) &&
            library_function(library, "nvmlShutdown", &nvml->shutdown) &&
            library_function(library, "nvmlErrorString", &nvml->error_text) &&
            library_function(library, "nvmlDeviceGetCount_v2", &nvml->get_count) &&
            library_function(library, "nvmlDeviceGetHandleByIndex_v2", &nvml->get_handle) &&
            library_function(library, "nvmlDeviceGetName", &nvml->get_name) &&
            library_function(library, "nvmlDeviceGetUUID", &nvml->get_uuid) &&
            library_function(library, "nvmlDeviceGetMemoryInfo", &nvml->get_memory) &&
            library_function(library, "nvmlDeviceGetPowerUsage", &nvml->get_milliwatts)) ||
           fail(diag, "the NVIDIA driver is too old: %s", dlerror());
}

static int describe(const struct nvml *nvml, void *handle, struct nvml_gpu *gpu)
{
    struct memory_bytes memory;
    *gpu = (struct nvml_gpu){.handle = handle};
    int error = nvml->get_name(gpu->handle, gpu->name, sizeof gpu->name);
    if (!error)
        error = nvml->get_uuid(gpu->handle, gpu->uuid, sizeof gpu->uuid);
    if (!error && nvml->get_memory(gpu->handle, &memory) == 0)
        gpu->memory_gb = (double)memory.total / (1 << 30);
    return error;
}

static bool list_gpus(struct nvml *nvml, struct diag *diag)
{
    enum { NO_PERMISSION = 4 };
    unsigned count = 0;
    int error = nvml->init();
    nvml->started = !error;
    if (error || (error = nvml->get_count(&count)))
        return fail(diag, "the NVIDIA driver does not answer: %s", nvml->error_text(error));
    if (!array_reserve(nvml->gpus, nvml->capacity, (size_t)count + 1))
        return fail_memory(diag);
    /* The count includes GPUs that a cgroup keeps from us. */
    for (unsigned index = 0; index < count; index++) {
        void *handle;
        if (!(error = nvml->get_handle(index, &handle)))
            error = describe(nvml, handle, &nvml->gpus[nvml->count]);
        nvml->count += !error;
        if (error && error != NO_PERMISSION)
            diag_warn(diag, "GPU %u is left out: %s", index, nvml->error_text(error));
    }
    return true;
}

/* An index that has no slice gives an error, and later ones may still have one. */
static bool list_slices(struct nvml *nvml, struct diag *diag)
{
    for (size_t gpu = 0; nvml->get_most_slices && nvml->get_slice && gpu < nvml->count; gpu++) {
        void *handle = nvml->gpus[gpu].handle, *slice;
        unsigned most;
        if (nvml->get_most_slices(handle, &most) != 0)
            continue;
        if (!array_reserve(nvml->gpus, nvml->capacity, nvml->count + nvml->slice_count + most))
            return fail_memory(diag);
        for (unsigned index = 0; index < most; index++)
            if (nvml->get_slice(handle, index, &slice) == 0 &&
                describe(nvml, slice, &nvml->gpus[nvml->count + nvml->slice_count]) == 0)
                nvml->slice_count++;
    }
    return true;
}

struct nvml *nvml_open(struct diag *diag)
{
    struct nvml *nvml = calloc(1, sizeof *nvml);
    if (nvml ? load(nvml, diag) && list_gpus(nvml, diag) && list_slices(nvml, diag)
             : fail_memory(diag))
        return nvml;
    nvml_close(nvml);
    return NULL;
}

void nvml_close(struct nvml *nvml)
{
    if (!nvml)
        return;
    if (nvml->started)
        nvml->shutdown();
    if (nvml->library)
        dlclose(nvml->library);
    free(nvml->gpus);
    free(nvml);
}

size_t nvml_count(const struct nvml *nvml)
{
    return nvml->count;
}

const struct nvml_gpu *nvml_gpu(const struct nvml *nvml, size_t position)
{
    return &nvml->gpus[position];
}

const struct nvml_gpu *nvml_find(const struct nvml *nvml, const char *entry)
{
    int64_t position;
    if (parse_integer(entry, &position))
        return position >= 0 && (size_t)position < nvml->count ? &nvml->gpus[position] : NULL;
    const struct nvml_gpu *found = NULL;
    for (size_t i = 0; *entry && i < nvml->count + nvml->slice_count; i++)
        if (strncasecmp(nvml->gpus[i].uuid, entry, strlen(entry)) == 0) {
            if (found)
                return NULL;
            found = &nvml->gpus[i];
        }
    return found;
}

bool nvml_joules(const struct nvml *nvml, const struct nvml_gpu *gpu, double *joules)
{
    unsigned long long millijoules;
    if (!nvml->get_millijoules || nvml->get_millijoules(gpu->handle, &millijoules) != 0)
        return false;
    *joules = (double)millijoules / 1000;
    return true;
}

bool nvml_watts(const struct nvml *nvml, const struct nvml_gpu *gpu, double *watts)
{
    unsigned milliwatts;
    if (nvml->get_milliwatts(gpu->handle, &milliwatts) != 0)
        return false;
    *watts = milliwatts / 1000.0;
    return true;
}
