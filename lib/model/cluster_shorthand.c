/* A cluster from [TYPE:][NODESx]GPUS[@PRICE],... Nodes are named TYPE-0, TYPE-1 and so on. */
#include "model/cluster_build.h"

#include "base/parse.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXAMPLES "64, v100:36,k80:24, v100:9x4 or v100:36@2.48"

struct group {
    const char *type;
    int64_t nodes, gpus;
    double price;
    bool has_nodes;
};

/* Ends the text at the last of the marks in it, and returns what followed, or NULL. */
static char *cut_at(char *text, const char *marks)
{
    for (char *at = text + strlen(text); at-- > text;)
        if (strchr(marks, *at)) {
            *at = '\0';
            return at + 1;
        }
    return NULL;
}

/* Whether a type's name holds a whole group, as `a100:8 v100` does. */
static bool holds_group(const char *type)
{
    const char *size = strchr(type, ':');
    if (!size)
        return false;
    size += 1 + strspn(size + 1, " ");
    size_t length = strspn(size, "0123456789xX@.");
    return length && size[length] && strchr(" ;+|", size[length]);
}

/* Whether the comma before a bare count is more likely a thousands or a decimal mark, as in 1,024
 * and a100:8@2,48. */
static bool continues_number(const char *text, const struct group *before)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || text[digits])
        return false;
    return isnan(before->price) ? digits == 3 && (*text == '0' || before->gpus < 100)
                                : before->price == floor(before->price);
}

static bool parse_group(char *text, struct group *group)
{
    *group = (struct group){"gpu", 1, 0, .price = NAN};
    text += strspn(text, " ");
    char *size = cut_at(text, ":");
    if (size)
        group->type = text;
    size = size ? size + strspn(size, " ") : text;
    const char *price = cut_at(size, "@"), *per_node = cut_at(size, "xX");
    group->has_nodes = per_node;
    return *group->type && strlen(group->type) <= MAX_TYPE_NAME && !holds_group(group->type) &&
           (!price || (parse_number(price, &group->price) && group->price >= 0)) &&
           (!per_node || (parse_integer(size, &group->nodes) && group->nodes > 0)) &&
           parse_integer(per_node ? per_node : size, &group->gpus) && group->gpus > 0;
}

static const char *add_group(struct cluster_builder *builder, struct group group,
                             uint32_t nodes_of_type[MAX_TYPES])
{
    struct cluster *cluster = builder->cluster;
    struct gpu_group gpu_group = {.speed = 1,
                                  .price_per_hour = group.price,
                                  .watts = NAN,
                                  .idle_watts = NAN,
                                  .nic_gbps = NAN};
    const char *problem = cluster_add_type(cluster, group.type, &gpu_group.type);
    for (int64_t i = 0; i < group.nodes && !problem; i++) {
        char name[MAX_TYPE_NAME + 16];
        snprintf(name, sizeof name, "%s-%u", cluster->types[gpu_group.type].name,
                 nodes_of_type[gpu_group.type]++);
        gpu_group.node = (uint32_t)cluster->node_count;
        problem = cluster_add_node(builder, name);
        if (!problem)
            problem = cluster_add_group(builder, gpu_group, group.gpus);
    }
    return problem;
}

static bool load_shorthand(struct cluster *cluster, const char *argument, struct diag *diag)
{
    char *rest = arena_text(&cluster->arena, argument, strlen(argument));
    struct group *groups = arena_array(&cluster->arena, struct group, strlen(argument) + 1);
    if (!rest || !groups)
        return fail_memory(diag);
    size_t count = 0;
    double gpus = 0;
    cluster->pooled = true;
    for (char *text; (text = strsep(&rest, ",")); count++) {
        if (count && continues_number(text, &groups[count - 1]))
            diag_warn(diag,
                      "cluster \"%s\": \"%s\" is read as a pool of its own; write numbers without "
                      "commas, or the pool as gpu:%s",
                      escaped(argument).text, escaped(text).text, escaped(text).text);
        if (!parse_group(text, &groups[count]))
            return fail_usage(diag, "cluster \"%s\": expected a file, or positive counts as in %s",
                              escaped(argument).text, EXAMPLES);
        cluster->pooled &= !groups[count].has_nodes;
        gpus += (double)groups[count].nodes * (double)groups[count].gpus;
    }
    struct cluster_builder builder = {.cluster = cluster};
    uint32_t nodes_of_type[MAX_TYPES] = {0};
    const char *problem = gpus > MAX_GPUS ? TOO_MANY_GPUS : NULL;
    for (size_t i = 0; i < count && !problem; i++)
        problem = add_group(&builder, groups[i], nodes_of_type);
    if (problem)
        return fail(diag, "cluster \"%s\": %s", escaped(argument).text, problem);
    return cluster_finish(cluster) || fail_memory(diag);
}

/* A plain count is never a file; write ./64 for one of that name. */
static bool is_shorthand(const char *argument)
{
    if (!argument[strspn(argument, "0123456789")])
        return true;
    if (!strcmp(argument, "-") || strchr(argument, '/') || !access(argument, F_OK))
        return false;
    return strchr(argument, ':') || !argument[strspn(argument, "0123456789xXe@.,- ")];
}

bool cluster_names_file(const char *argument)
{
    return !is_shorthand(argument);
}

bool cluster_load(struct cluster *cluster, const char *argument, struct diag *diag)
{
    *cluster = (struct cluster){0};
    if (is_shorthand(argument))
        return load_shorthand(cluster, argument, diag);
    if (!strpbrk(argument, "/.-") && access(argument, F_OK))
        return fail(diag, "%s: No such file or directory, and not a cluster such as %s",
                    escaped(argument).text, EXAMPLES);
    return cluster_read(cluster, (struct table_source){.path = argument}, diag);
}
