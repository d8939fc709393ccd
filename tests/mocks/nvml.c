/* A mock of libnvidia-ml.so.1; put its folder, $MOCKS/nvml, on LD_LIBRARY_PATH.
 *
 *     MOCK_GPUS     the GPUs' names, split by commas. "denied" is one that we may not use.
 *                   Unset: the driver is not loaded.
 *                   A name with " MIG " in it is a GPU with one slice, which has the whole name.
 *     MOCK_ENERGY   "power" for GPUs without an energy counter, "none" for no reading at all
 *
 * GPU i has 16 GiB and the UUID GPU-0000000i-0000-0000-0000-000000000000, and draws 100(i+1) W.
 * The UUID of its slice starts with MIG in place of GPU. */
#include "proc/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED,
    NO_PERMISSION,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9
};

/* A GPU's handle is the address of its name in MOCK_GPUS, and its slice's is one more. */
static char *name_at(unsigned index)
{
    char *name = getenv("MOCK_GPUS");
    for (; name && index > 0; index--)
        if ((name = strchr(name, ',')))
            name++;
    return name && *name ? name : NULL;
}

static unsigned index_of(const char *handle)
{
    unsigned index = 0;
    while (name_at(index) != handle && name_at(index) != handle - 1)
        index++;
    return index;
}

static int energy_is(const char *mode)
{
    const char *set = getenv("MOCK_ENERGY");
    return set && strcmp(set, mode) == 0;
}

int nvmlInit_v2(void)
{
    return getenv("MOCK_GPUS") ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

const char *nvmlErrorString(int error)
{
    return error == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    for (*count = 0; name_at(*count);)
        ++*count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **handle)
{
    if (!(*handle = name_at(index)))
        return INVALID_ARGUMENT;
    return strncmp(*handle, "denied", 6) == 0 ? NO_PERMISSION : SUCCESS;
}

int nvmlDeviceGetName(char *handle, char *name, unsigned room)
{
    const char *whole = name_at(index_of(handle));
    snprintf(name, room, "%.*s", (int)strcspn(whole, ","), whole);
    char *slice = strstr(name, " MIG ");
    if (slice && handle == whole)
        *slice = '\0';
    return SUCCESS;
}

int nvmlDeviceGetUUID(char *handle, char *uuid, unsigned room)
{
    snprintf(uuid, room, "%s-%08x-0000-0000-0000-000000000000",
             handle == name_at(index_of(handle)) ? "GPU" : "MIG", index_of(handle));
    return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(char *handle, unsigned *count)
{
    const char *slice = strstr(handle, " MIG ");
    *count = slice && slice < handle + strcspn(handle, ",") ? 7 : 0;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(char *handle, unsigned index, char **slice)
{
    *slice = handle + 1;
    return index == 2 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(char *handle, unsigned long long total_free_used[3])
{
    total_free_used[0] = total_free_used[1] = 16ULL << 30;
    total_free_used[2] = 0;
    return handle ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(char *handle, unsigned *milliwatts)
{
    *milliwatts = 100000 * (index_of(handle) + 1);
    return energy_is("none") ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(char *handle, unsigned long long *millijoules)
{
    *millijoules = (unsigned long long)(clock_seconds() * 100000 * (index_of(handle) + 1));
    return energy_is("none") || energy_is("power") ? NOT_SUPPORTED : SUCCESS;
}
