#include "profile/names.h"

#include "base/text.h"
#include "profile/store.h"

#include <inttypes.h>
#include <pthread.h>

struct known_name {
    const char *full;
    char *brief;
};

struct names {
    pthread_mutex_t lock;
    struct idmap numbers; /* By string id. */
    struct pool fulls;    /* Numbers what is known. */
    VEC(struct known_name) known;
    struct pool briefs;
    struct idmap namesakes; /* How many have each of those. */
    int64_t next_id;        /* Every signature before it is known. */
};

struct names *names_new(void)
{
    struct names *names = must_calloc(1, sizeof *names);
    pthread_mutex_init(&names->lock, NULL);
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    vec_each (name, &names->known)
        free(name->brief);
    pool_free(&names->fulls);
    pool_free(&names->briefs);
    idmap_free(&names->namesakes);
    vec_free(&names->known);
    idmap_free(&names->numbers);
    free(names);
}

static char *distinct_brief(struct names *names, const char *full)
{
    char *brief = names_shorten(full);
    int64_t number = (int64_t)pool_add(&names->briefs, brief, strlen(brief));
    int64_t count = max64(idmap_get(&names->namesakes, number), 0) + 1;
    idmap_put(&names->namesakes, number, count);
    if (count == 1)
        return brief;
    char *numbered = must_asprintf("%s #%" PRId64, brief, count);
    free(brief);
    return numbered;
}

static size_t learn(const struct profile *profile, int64_t id)
{
    struct names *names = profile->store->names;
    int64_t known = idmap_get(&names->numbers, id);
    if (known != UNKNOWN)
        return (size_t)known;
    char *full = names_demangle(profile_string(profile, id));
    size_t number = pool_add(&names->fulls, full, strlen(full));
    if (number == names->known.count)
        vec_push(&names->known,
                 (struct known_name){names->fulls.items.at[number].bytes, distinct_brief(names, full)});
    idmap_put(&names->numbers, id, (int64_t)number);
    free(full);
    return number;
}

/* Mangled, or demangled by the tool that wrote it. Other texts are short already. */
static bool is_signature(const char *text)
{
    return names_is_mangled(text) ||
           (text_ends(text, ")") && (text_starts(text, "void ") || strstr(text, "::")));
}

/* Signatures are learnt in the order that they were recorded, and before plain names, so that each has one
 * number in every view. */
static struct known_name look_up(const struct profile *profile, int64_t id)
{
    struct names *names = profile->store->names;
    pthread_mutex_lock(&names->lock);
    int64_t end = is_signature(profile_string(profile, id)) ? id : (int64_t)profile_string_count(profile);
    for (; names->next_id < end; names->next_id++)
        if (is_signature(profile_string(profile, names->next_id)))
            learn(profile, names->next_id);
    size_t number = learn(profile, id);
    struct known_name name = names->known.at[number];
    pthread_mutex_unlock(&names->lock);
    return name;
}

const char *names_full(const struct profile *profile, int64_t id)
{
    return look_up(profile, id).full;
}

const char *names_short(const struct profile *profile, int64_t id)
{
    return look_up(profile, id).brief;
}

const char *names_of_work(const struct profile *profile, enum row_kind kind, const void *row, bool brief)
{
    static const char *const copies[COPY_KIND_COUNT] = {
        "[copy]",      "[copy HtoD]", "[copy DtoH]", "[copy HtoA]", "[copy AtoH]", "[copy AtoA]",
        "[copy AtoD]", "[copy DtoA]", "[copy DtoD]", "[copy HtoH]", "[copy PtoP]"};
    const struct kernel_row *kernel = row;
    const struct copy_row *copy = row;
    if (kind == ROW_KERNEL)
        return brief ? names_short(profile, kernel->name) : names_full(profile, kernel->name);
    if (kind != ROW_COPY)
        return kind == ROW_MEMSET ? "[memset]" : "[graph replay]";
    return copies[(uint64_t)copy->kind < COPY_KIND_COUNT ? copy->kind : COPY_UNKNOWN];
}
