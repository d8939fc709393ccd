/* pbsnodes -av of PBS and pbsnodes -a of Torque: a node's name, then indented KEY = VALUE lines; or
 * the same as JSON. Each vnode is a node. */
#include "trace/import/json.h"
#include "trace/import/pbs.h"

#define AVAILABLE "resources_available."

/* One node while its attributes are read. */
struct pbs_node {
    char name[257], state[64], gpu_type[MAX_TYPE_NAME + 2], queues[4097];
    double gpus, cpus, memory_gb;
    size_t line;
};

static bool detect(const struct sample *sample)
{
    if (json_sample_find(sample, "\"pbs_version\""))
        return strstr(sample->text, "\"nodes\"");
    return strstr(sample->text, " state = ") && !strstr(sample->text, "Job Id: ") &&
           (strstr(sample->text, " ntype = ") || strstr(sample->text, " " AVAILABLE));
}

static void start_node(struct pbs_node *node, const char *name, size_t line)
{
    *node = (struct pbs_node){.cpus = NAN, .memory_gb = NAN, .line = line};
    snprintf(node->name, sizeof node->name, "%s", name);
}

static bool read_resource(struct import *import, struct pbs_node *node, const char *key,
                          const char *value)
{
    if (*value == '@') /* it borrows the resource of another vnode */
        return true;
    if (pbs_names_gpu_type(key))
        snprintf(node->gpu_type, sizeof node->gpu_type, "%s", value);
    if (!strcasecmp(key, "Qlist") && !*node->queues)
        snprintf(node->queues, sizeof node->queues, "%s", value);
    if (!strcmp(key, "ngpus"))
        return import_number(import, "ngpus", value, &node->gpus);
    if (!strcmp(key, "ncpus"))
        return import_number(import, "ncpus", value, &node->cpus);
    return strcmp(key, "mem") != 0 || pbs_size(import, "mem", value, &node->memory_gb);
}

static bool read_attribute(struct import *import, struct pbs_node *node, const char *key,
                           const char *value)
{
    if (starts_with(key, AVAILABLE))
        return read_resource(import, node, key + strlen(AVAILABLE), value);
    if (!strcmp(key, "state"))
        snprintf(node->state, sizeof node->state, "%s", value);
    if (!strcmp(key, "queue"))
        snprintf(node->queues, sizeof node->queues, "%s", value);
    if (!strcmp(key, "gpus"))
        return read_resource(import, node, "ngpus", value);
    if (!strcmp(key, "np"))
        return read_resource(import, node, "ncpus", value);
    const char *memory = strcmp(key, "status") ? NULL : strstr(value, "physmem=");
    char size[32];
    if (memory)
        snprintf(size, sizeof size, "%.*s", (int)strcspn(memory + 8, ","), memory + 8);
    return !memory || read_resource(import, node, "mem", size);
}

static bool finish_node(struct import *import, const struct pbs_node *node)
{
    struct imported_node imported = {node->name, node->queues, .state = node->state,
                                     .cpus = node->cpus, .memory_gb = node->memory_gb};
    import->line = node->line;
    if (!*node->state)
        return import_skip(import, "are not nodes");
    if (node->gpus > 0 && (strstr(node->state, "down") || strstr(node->state, "offline")))
        import_note(import, "list GPUs that are down or offline now; they are included");
    return import_plain_node(import, &imported, node->gpu_type, node->gpus);
}

static bool read_text(struct import *import)
{
    struct pbs_node node = {.line = 0};
    for (char *line; (line = import_line(import));) {
        char *equals = strstr(line, " = ");
        if (!equals && *line != ' ' && *line != '\t') {
            size_t number = import->line;
            if (node.line && !finish_node(import, &node))
                return false;
            start_node(&node, trim_spaces(line), number);
        } else if (equals && node.line) {
            *equals = '\0';
            if (!read_attribute(import, &node, line + strspn(line, " \t"), trim_spaces(equals + 3)))
                return false;
        }
    }
    return !node.line || finish_node(import, &node);
}

static bool read_json_node(struct import *import, const char *section, const struct json *record,
                           void *context)
{
    (void)section, (void)context;
    struct pbs_node node;
    start_node(&node, record->key, import->line);
    for (const struct json *item = record->first; item; item = item->next)
        if (!read_attribute(import, &node, item->key, item->text))
            return false;
    for (const struct json *item = json_first(record, "resources_available"); item;
         item = item->next)
        if (!read_resource(import, &node, item->key, item->text))
            return false;
    return finish_node(import, &node);
}

static bool read_nodes(struct import *import)
{
    if (json_sample_find(&import->sample, "\""))
        return import_json(import, (struct json_records){2, "nodes", read_json_node, NULL});
    return read_text(import);
}

const struct format pbsnodes_format = {"pbsnodes", "cluster",
                                       "pbsnodes -av of PBS or Torque, as text or JSON",
                                       .detect = detect, .read = read_nodes};
