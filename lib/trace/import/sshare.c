/* sshare -P: the tree of accounts, each indented by one space more than its parent. */
#include "trace/import/format.h"

#include "model/entities.h"

enum { ACCOUNT, SHARES, USER, FIELDS };
enum { MAX_FIELDS = 64, MAX_PATH_BYTES = 4096, MAX_ACCOUNTS = 1000000 };
static const char *const names[] = {"Account", "RawShares", "User"};
static const char *const columns[] = {"Account", "RawShares", NULL};

struct tree {
    size_t at[FIELDS], width;
    char separator[2];
    char path[MAX_PATH_BYTES];
    struct level {
        size_t indent, path_length;
    } levels[MAX_ENTITY_DEPTH];
    size_t depth;
    size_t deferring_line; /* of the last account, if its share is "parent"; else 0 */
    struct intern_table paths;
};

static bool read_weight(struct import *import, const char *text, double *weight)
{
    if (!import_number(import, "RawShares", text, weight))
        return false;
    if (*weight != 0)
        return true;
    *weight = NO_SHARES_WEIGHT;
    return import_note(import, "have no shares; weight set to 0.000001");
}

static bool write_account(struct import *import, const char *path, double weight)
{
    write_text(import->rows, path);
    write_exact(import->rows, weight);
    write_end_row(import->rows);
    import->account->kept++;
    return true;
}

/* An account whose share is "parent" has no level of its own: its children compete at its level. */
static void settle_deferring(struct import *import, struct tree *tree, bool has_children)
{
    size_t line = import->line;
    if (!tree->deferring_line)
        return;
    import->line = tree->deferring_line;
    if (has_children) {
        import_skip(import, "have the share \"parent\"; their children move up a level");
    } else {
        import_note(import, "use their parent's shares; weight left at 1");
        write_account(import, tree->path, NAN);
    }
    import->line = line;
    tree->deferring_line = 0;
}

static bool read_account(struct import *import, struct tree *tree, const char *cell,
                         const char *shares)
{
    size_t indent = strspn(cell, " "), known = tree->paths.count;
    settle_deferring(import, tree, tree->depth && indent > tree->levels[tree->depth - 1].indent);
    while (tree->depth && tree->levels[tree->depth - 1].indent >= indent)
        tree->depth--;
    size_t used = tree->depth ? tree->levels[tree->depth - 1].path_length : 0;
    size_t parent_length = used;
    used += (size_t)snprintf(tree->path + used, MAX_PATH_BYTES - used, "%s%s", used ? "/" : "",
                             cell + indent);
    if (tree->depth == MAX_ENTITY_DEPTH || used >= MAX_PATH_BYTES || known == MAX_ACCOUNTS)
        return import_fail(import,
                           "past the limit of 64 levels, 4,096 bytes a path or 1,000,000 accounts");
    if (!cell[indent])
        return import_fail(import, "Account: the cell is empty");
    bool defers = !strcasecmp(shares, "parent");
    tree->levels[tree->depth++] = (struct level){indent, defers ? parent_length : used};
    if (intern(&tree->paths, tree->path, used) < known)
        return import_skip(import, "repeat an earlier row");
    tree->deferring_line = defers ? import->line : 0;
    double weight = NAN;
    return defers ||
           (read_weight(import, shares, &weight) && write_account(import, tree->path, weight));
}

static bool read_row(struct import *import, struct tree *tree, char *line)
{
    char *fields[MAX_FIELDS];
    size_t count = split_line(line, tree->separator, fields, MAX_FIELDS);
    if (count != tree->width)
        return import_fail(import, "expected %zu fields, got %zu", tree->width, count);
    if (tree->at[USER] < count && *fields[tree->at[USER]])
        return import_skip(import, "are a user's share within an account");
    if (!strcmp(trim_spaces(fields[tree->at[ACCOUNT]]), "root") && !tree->depth)
        return import_skip(import, "are the root");
    return read_account(import, tree, fields[tree->at[ACCOUNT]], fields[tree->at[SHARES]]);
}

static bool read_header(struct import *import, struct tree *tree)
{
    char *line, *fields[MAX_FIELDS];
    while ((line = import_line(import)) &&
           !(*tree->separator = table_header_separator(line, columns)))
        continue;
    tree->width = line ? split_line(line, tree->separator, fields, MAX_FIELDS) : 0;
    for (int field = 0; field < FIELDS && tree->width <= MAX_FIELDS; field++)
        while (tree->at[field] < tree->width &&
               strcasecmp(fields[tree->at[field]], names[field]) != 0)
            tree->at[field]++;
    return (tree->width <= MAX_FIELDS && tree->at[ACCOUNT] < tree->width &&
            tree->at[SHARES] < tree->width) ||
           stream_fail(import->stream, 1, "expected Account and RawShares, as from: sshare -P");
}

static bool read_sshare(struct import *import)
{
    struct tree tree = {0};
    bool read = read_header(import, &tree);
    write_raw(import->rows, "entity,weight\n", 14);
    for (char *line; read && (line = import_line(import));)
        read = read_row(import, &tree, line);
    settle_deferring(import, &tree, false);
    intern_table_free(&tree.paths);
    return read;
}

const struct format sshare_format = {"sshare", "entities", "Slurm's sshare -P", columns,
                                     .read = read_sshare};
