/* Runs code that calls GLPK, so that GLPK can neither print nor abort, and so that a host program
 * that uses GLPK itself keeps its problems, hooks and settings. */
#ifndef SOLVE_GLPK_CALL_H
#define SOLVE_GLPK_CALL_H

#include <setjmp.h>
#include <stdbool.h>

/* The state of one call. It needs no initialising. */
struct glpk_call {
    jmp_buf escape;    /* `run` may fail the call by a longjmp here */
    char message[160]; /* why the call failed: the first line that GLPK would have printed */
};

/* Calls `run` in a new GLPK environment, which is freed afterwards with all of its objects. False
 * after an error inside GLPK. `run` may be on another thread, while the caller waits. */
bool glpk_call_run(struct glpk_call *call, void (*run)(void *context), void *context);

#endif
