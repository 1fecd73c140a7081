#include "profile/profile.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/store.h"

#include <sys/stat.h>

const char *profile_string(const struct profile *profile, int64_t id)
{
    return profile->store->strings.items.at[id].bytes;
}

size_t profile_string_count(const struct profile *profile)
{
    return profile->store->strings.items.count;
}

int64_t profile_find_string(const struct profile *profile, const char *text)
{
    return pool_find(&profile->store->strings, text, strlen(text));
}

int64_t profile_intern(struct profile *profile, const char *text)
{
    return (int64_t)pool_add(&profile->store->strings, text, strlen(text));
}

void profile_name_frame(struct profile *profile, const struct symbol_row *symbol)
{
    struct frame_row *frame = &profile->frames.at[symbol->frame];
    if (frame->kind != FRAME_NATIVE)
        return;
    frame->name = symbol->name;
    frame->source = symbol->source;
    frame->line = symbol->line;
}

bool process_may_grow(const struct process *process)
{
    return process->store->fd < 0 &&
           (process->ending.how == ENDED_RUNNING || process->ending.how == ENDED_UNKNOWN);
}

bool process_is_outgrown(const struct process *process)
{
    const struct process_store *store = process->store;
    struct stat info;
    if (store->fd >= 0 || process->lacks_end)
        return false;
    if (stat(store->files.files.at[store->files.current].path, &info) != 0)
        return process->segments &&
               process->ending.how == ENDED_RUNNING; /* Later ones have taken its place. */
    return info.st_size != store->files.index.end + store->files.index.trailing_bytes;
}

const char *process_file(const struct process *process, size_t number)
{
    const struct recorded_files *files = &process->store->files;
    return !number ? process->path : number < files->files.count ? files->files.at[number].path : NULL;
}

size_t process_chunk_count(const struct process *process)
{
    return process->store->files.index.chunks.count + process->store->node_chunks.count;
}

const struct chunk_head *process_chunk(const struct process *process, size_t number)
{
    const struct process_store *store = process->store;
    size_t stored = store->files.index.chunks.count;
    return number < stored ? &store->files.index.chunks.at[number].head
                           : &store->node_chunks.at[number - stored].head;
}

const char *process_engine(const struct profile *profile, const struct process *process)
{
    const char *engine = process_fact(profile, process, ENGINE_FACT);
    return engine ? engine
           : process_is_imported(process)
               ? schema_label(ROW_PROCESS, COLUMN_INDEX(process, origin), process->info.origin)
               : ENGINE_CUPTI;
}

bool process_is_light(const struct profile *profile, const struct process *process)
{
    return text_equals(process_engine(profile, process), ENGINE_LIGHT);
}

/* Chunk heads hold the checksums of their bodies. */
uint64_t profile_identity(const struct profile *profile, uint64_t seed)
{
    uint64_t hash = hash_bytes(&profile->first_time, sizeof profile->first_time, seed);
    vec_each (string, &profile->store->strings.items)
        hash = hash_bytes(string->bytes, string->size, hash);
    vec_each (process, &profile->processes) {
        hash = hash_bytes(&(*process)->first_time, sizeof(int64_t), hash);
        hash = hash_bytes(&(*process)->ending, sizeof(struct ending_row), hash);
        vec_each (chunk, &(*process)->store->files.index.chunks)
            hash = hash_bytes(&chunk->head, sizeof chunk->head, hash);
    }
    return hash;
}

const char *process_fact(const struct profile *profile, const struct process *process, const char *key)
{
    for (size_t i = process->facts.count; i-- > 0;)
        if (text_equals(profile_string(profile, process->facts.at[i].key), key))
            return profile_string(profile, process->facts.at[i].value);
    return NULL;
}

const char *process_label(const struct profile *profile, const struct process *process,
                          enum object_kind object, int64_t id)
{
    for (size_t i = process->labels.count; i-- > 0;)
        if (process->labels.at[i].object == object && process->labels.at[i].id == id)
            return profile_string(profile, process->labels.at[i].name);
    return NULL;
}

const char *process_thread_name(const struct profile *profile, const struct process *process, int64_t id)
{
    const char *name = process_label(profile, process, OBJECT_THREAD, id);
    if (name || id == UNKNOWN)
        return name;
    return id == process->info.pid ? "main" : process_label(profile, process, OBJECT_TASK, id);
}

const struct device_row *process_device(const struct process *process, int64_t id)
{
    vec_each (device, &process->devices)
        if (device->id == id)
            return device;
    return NULL;
}

const struct device_row *process_gpu(const struct process *process, const struct kernel_row *kernel)
{
    vec_each (partition, &process->partitions)
        if (partition->context == kernel->context)
            return &partition->device;
    return process_device(process, kernel->device);
}

const struct context_row *process_context(const struct process *process, int64_t id)
{
    vec_each (context, &process->contexts)
        if (context->id == id)
            return context;
    return NULL;
}
