#include "solve/glpk_call.h"

#include "base/memory.h"

#include <glpk.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int keep_message(void *self, const char *text)
{
    struct glpk_call *call = self;
    if (!*call->message)
        snprintf(call->message, sizeof call->message, "%.*s", (int)strcspn(text, "\n"), text);
    return 1;
}

static void escape(void *self)
{
    longjmp(((struct glpk_call *)self)->escape, 1);
}

struct invocation {
    struct glpk_call *call;
    void (*run)(void *context);
    void *context;
    struct mem_region *region; /* the caller's */
    bool succeeded;
};

enum { ENV_MADE = 0, ENV_EXISTED = 1 }; /* what glp_init_env returns */

static void explain(struct glpk_call *call, const char *message)
{
    snprintf(call->message, sizeof call->message, "%s", message);
}

/* Freeing the environment frees the problem too, and is the only way on after an error. */
static bool run_and_free_env(const struct invocation *invocation)
{
    if (setjmp(invocation->call->escape)) {
        glp_free_env();
        return false;
    }
    glp_term_hook(keep_message, invocation->call);
    glp_error_hook(escape, invocation->call);
    invocation->run(invocation->context);
    glp_free_env();
    return true;
}

static void *run_on_thread(void *context)
{
    struct invocation *invocation = context;
    int status = glp_init_env();
    if (status != ENV_MADE) {
        explain(invocation->call, status == ENV_EXISTED
                                      ? "GLPK is in use, and was built without thread-local storage"
                                      : "out of memory");
        return NULL;
    }
    mem_region_enter(invocation->region);
    invocation->succeeded = run_and_free_env(invocation);
    mem_region_enter(NULL);
    return NULL;
}

/* GLPK has one environment for each thread, and no way to read its hooks back. If this thread has
 * one already it is the host program's, so the call moves to a new thread. */
bool glpk_call_run(struct glpk_call *call, void (*run)(void *context), void *context)
{
    struct invocation invocation = {call, run, context, NULL, false};
    *call->message = '\0';
    if (glp_init_env() == ENV_MADE)
        return run_and_free_env(&invocation);
    pthread_t thread;
    invocation.region = mem_region_enter(NULL);
    if (pthread_create(&thread, NULL, run_on_thread, &invocation))
        explain(call, "cannot start a thread");
    else
        pthread_join(thread, NULL);
    mem_region_enter(invocation.region);
    return invocation.succeeded;
}
