#include "trace/import/kubernetes/object_reader.h"

uint32_t reader_keep_text(struct object_reader *reader, const char *text)
{
    uint32_t id = text && *text ? intern(&reader->objects->texts, text, strlen(text)) : NO_NAME;
    reader->out_of_memory |= text && *text && id == NO_NAME;
    return id;
}

uint32_t reader_keep_name(struct object_reader *reader, const char *kind, const char *name)
{
    struct kubernetes_objects *objects = reader->objects;
    char key[768];
    char *end = stpcpy(key, kind);
    end = mempcpy(end, reader->namespace, strnlen(reader->namespace, 255));
    *end++ = '/';
    end = mempcpy(end, name, strnlen(name, 255));
    size_t known = objects->names.count;
    uint32_t id = array_reserve(objects->facts, objects->fact_capacity, known + 1)
                      ? intern(&objects->names, key, (size_t)(end - key))
                      : NO_NAME;
    if (id == known)
        objects->facts[id] = (struct name_facts){0};
    reader->out_of_memory |= id == NO_NAME;
    return id == NO_NAME ? 0 : id;
}

struct name_facts *reader_facts_of(struct object_reader *reader, const char *kind, const char *name)
{
    uint32_t id = reader_keep_name(reader, kind, name);
    return reader->out_of_memory ? NULL : &reader->objects->facts[id];
}

uint32_t reader_keep_global(struct object_reader *reader, const char *kind, const char *name)
{
    struct object_reader global = *reader;
    global.namespace = "";
    uint32_t id = *name ? reader_keep_name(&global, kind, name) : NO_NAME;
    reader->out_of_memory |= global.out_of_memory;
    return id;
}
