/* gpusched._core: libgpusched's handles as Python objects. It uses only gpusched.h and Python's
 * stable ABI, so one build serves every Python from 3.10 on. */
#ifndef EXTENSION_BINDING_H
#define EXTENSION_BINDING_H

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gpusched.h>
#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* A method of any signature, as a PyMethodDef wants it. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
/* A function, as a PyType_Slot wants it. */
#define SLOT(function) (__extension__(void *)(function))

/* The module's types and exceptions. */
extern PyObject *config_type, *sim_type, *snapshot_type, *scheduler_type, *job_type, *episode_type;
extern PyObject *error_type, *usage_error_type, *warning_type;
extern PyType_Spec config_spec, sim_spec, snapshot_spec, scheduler_spec, job_spec, episode_spec;

/* A growing array of bytes. All zero is empty. */
struct bytes {
    char *at;
    size_t length, capacity;
};

/* module.c */
/* Makes room for `more` bytes after the present ones. False when out of memory. */
bool bytes_reserve(struct bytes *bytes, size_t more);
/* A gs_write_fn that appends to a struct bytes. It needs no GIL. */
int bytes_append(void *bytes, const char *more, size_t length);
/* A gs_warning_fn that keeps the text for this thread's next check_status. It needs no GIL. */
void keep_warning(void *context, const char *text);
/* Issues the kept warnings. Then, unless `status` is GS_OK, raises the handle's error and returns
 * false. An exception that a hook has raised comes first. */
bool check_status(gs_status status, const void *handle);
/* None if check_status passes, else NULL. */
PyObject *none_unless_failed(gs_status status, const void *handle);
/* A str of the library's UTF-8, whatever bytes it has. */
PyObject *text_object(const char *text);
/* A zeroed instance of one of the module's types. */
void *new_object(PyObject *type);
/* Frees an instance, at the end of its dealloc. */
void free_object(void *object);

/* records.c */
enum record_kind { RECORD_NODE, RECORD_GPU, RECORD_TYPE, RECORD_ROOM, RECORD_RESULT, RECORD_KINDS };

enum field_kind {
    FIELD_ID,        /* uint32_t */
    FIELD_INTEGER,   /* int32_t */
    FIELD_OPTIONAL,  /* int32_t; None if it is below 0 */
    FIELD_REAL,      /* double */
    FIELD_TEXT,      /* const char * */
    FIELD_JOB_STATE, /* a gs_job_state, as its word */
    FIELD_NODE_STATE /* a gs_node_state, as its word */
};

/* A member of one of the library's records. */
struct field {
    const char *name;
    size_t offset;
    enum field_kind kind;
};

/* The words of gs_node_state, ending with NULL. */
extern const char *const node_states[];
/* The value of a field of `record`. */
PyObject *field_value(const struct field *field, const void *record);
/* Adds a named tuple type for each kind of record. */
bool add_record_types(PyObject *module);
/* A list of named tuples. */
PyObject *record_list(enum record_kind kind, const void *records, size_t count);

/* scheduler.c */
struct scheduler_object {
    PyObject ob_base;
    gs_scheduler *handle; /* NULL once its run has ended */
    const bool *busy;     /* set while another thread has its simulation; NULL for a hook's */
    struct bytes scratch; /* for lists of records */
};

/* Wraps a handle, which the caller must take away again before it ends. */
struct scheduler_object *scheduler_new(gs_scheduler *handle, const bool *busy);
/* The handle; NULL, with an exception set, if it cannot be used now. */
gs_scheduler *scheduler_handle(const struct scheduler_object *scheduler);

/* job.c */
/* The Job with this id, which must be present. */
PyObject *job_new(struct scheduler_object *scheduler, uint32_t id);
/* The Job of a record that has just been read. */
PyObject *job_of_record(struct scheduler_object *scheduler, const gs_job *record);
/* For PyArg_Parse's O&: reads a Job or an id into a uint32_t. */
int read_job_id(PyObject *object, void *id);
/* For PyArg_Parse's O&: reads a GPU type or None into an int32_t. */
int read_type(PyObject *object, void *type);

/* hooks.c. The context of each is a callable that takes the Scheduler, and returns the hooks. */
gs_policy python_policy(const char *name, uint32_t flags, bool decides);
gs_placer python_placer(const char *name, uint32_t flags);

/* config.c */
struct config_object {
    PyObject ob_base;
    gs_config *handle;
    PyObject *policy, *placer; /* the contexts of those that are written in Python, or NULL */
};

/* sim.c */
struct sim_object {
    PyObject ob_base;
    gs_sim *handle;
    PyObject *policy, *placer; /* as in its config */
    struct scheduler_object *scheduler;
    struct bytes timeline;
    struct bytes reasons; /* only for a run that is never reset or restored */
    struct bytes dropped; /* pointers to snapshots that Python let go while it was busy */
    bool busy;            /* one of its methods is running */
    bool cancelled;       /* another thread wants its run to stop */
};

/* Marks a simulation busy. False, with an exception set, if it is already. */
bool sim_acquire(struct sim_object *sim);

#endif
