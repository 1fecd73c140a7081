#include "import/trace/walker.h"

#include "import/bounds.h"

static bool put(struct walker *walker, const void *text, size_t size)
{
    size_t at = walker->object.bytes.count;
    if ((at + size) >> 20 >= IMPORT_MOST_VALUE_MIB) {
        walker->failed = true;
        return error_set(walker->err, "it has an event of more than the %d MiB that one may have",
                         IMPORT_MOST_VALUE_MIB);
    }
    vec_reserve(&walker->object.bytes, at + size + 1);
    memcpy(walker->object.bytes.at + at, text, size);
    walker->object.bytes.at[walker->object.bytes.count += size] = '\0';
    return true;
}

static bool hand_on(struct walker *walker, enum trace_section section)
{
    walker->failed =
        walker->objects++ >= walker->skipped && !walker->visit(walker->context, section, &walker->object);
    object_clear(&walker->object);
    return !walker->failed;
}

static void end_member(struct walker *walker)
{
    walker->object.bytes.count++;
    vec_push(walker->in_args ? &walker->object.args : &walker->object.own, walker->member);
}

static bool begin_item(struct walker *walker)
{
    bool is_first = walker->list_is_empty;
    walker->list_is_empty = false;
    return is_first || put(walker, ", ", 2);
}

static bool is_at_top(const struct walker *walker)
{
    return walker->depth == 1 && !walker->is_bare;
}

static bool on_scalar(struct walker *walker, const void *text, size_t size)
{
    walker->tokens++;
    if (walker->deaf_depth || !(walker->in_object || is_at_top(walker)))
        return true;
    if (walker->lists)
        return begin_item(walker) && put(walker, text, size);
    if (!put(walker, text, size))
        return false;
    end_member(walker);
    return walker->in_object || hand_on(walker, SECTION_TOP);
}

static int on_null(void *context)
{
    struct walker *walker = context;
    walker->tokens++;
    return !walker->lists || on_scalar(walker, "", 0);
}

static int on_boolean(void *walker, int value)
{
    return on_scalar(walker, value ? "1" : "0", 1);
}

static int on_number(void *walker, const char *text, size_t size)
{
    return on_scalar(walker, text, size);
}

static int on_string(void *walker, const unsigned char *text, size_t size)
{
    return on_scalar(walker, text, size);
}

static bool key_is(const struct walker *walker, const char *key)
{
    return strcmp(walker->object.bytes.at + walker->member.key, key) == 0;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct walker *walker = context;
    walker->tokens++;
    if (walker->deaf_depth)
        return true;
    if (is_at_top(walker))
        object_clear(&walker->object);
    walker->member.key = (uint32_t)walker->object.bytes.count;
    walker->member.key_size = (uint32_t)size;
    if (!put(walker, text, size))
        return false;
    walker->member.text = (uint32_t)++walker->object.bytes.count;
    return true;
}

/* Decides what a member of the top object, or the top array, is. */
static void enter_section(struct walker *walker, bool is_list)
{
    walker->section = walker->is_bare                                 ? SECTION_EVENT
                      : is_list && key_is(walker, "traceEvents")      ? SECTION_EVENT
                      : is_list && key_is(walker, "deviceProperties") ? SECTION_DEVICE
                      : !is_list && key_is(walker, "distributedInfo") ? SECTION_RANKS
                                                                      : SECTION_OTHER;
    walker->object_depth = walker->depth + is_list;
    walker->saw_events |= walker->section == SECTION_EVENT;
    walker->deaf_depth = walker->section == SECTION_OTHER ? walker->depth : 0;
    object_clear(&walker->object);
}

static bool on_open(struct walker *walker, bool is_list)
{
    walker->tokens++;
    if (++walker->depth > IMPORT_MOST_DEPTH) {
        walker->failed = true;
        return error_set(walker->err, "its JSON is nested more than %d deep", IMPORT_MOST_DEPTH);
    }
    if (walker->deaf_depth)
        return true;
    if (walker->depth == 1 && !(walker->is_bare = is_list))
        return true;
    if (walker->depth == (walker->is_bare ? 1 : 2)) {
        enter_section(walker, is_list);
        walker->in_object = !is_list && !walker->deaf_depth;
    } else if (!walker->in_object && !is_list) {
        walker->in_object = true;
    } else if (walker->in_object && is_list) {
        bool fits = (!walker->lists++ || begin_item(walker)) && put(walker, "[", 1);
        walker->list_is_empty = true;
        return fits;
    } else if (walker->in_object && walker->depth == walker->object_depth + 1 && key_is(walker, "args")) {
        walker->in_args = true;
    } else {
        walker->deaf_depth = walker->depth;
    }
    return true;
}

static int on_close(void *context)
{
    struct walker *walker = context;
    int depth = walker->depth--;
    walker->tokens++;
    if (walker->deaf_depth) {
        walker->deaf_depth = depth == walker->deaf_depth ? 0 : walker->deaf_depth;
    } else if (walker->lists) {
        if (!put(walker, "]", 1))
            return false;
        walker->list_is_empty = false;
        if (!--walker->lists)
            end_member(walker);
    } else if (walker->in_args) {
        walker->in_args = false;
    } else if (walker->in_object) {
        walker->in_object = false;
        return hand_on(walker, walker->section);
    } else {
        walker->section = SECTION_OTHER;
    }
    return true;
}

static int on_object(void *walker)
{
    return on_open(walker, false);
}

static int on_list(void *walker)
{
    return on_open(walker, true);
}

void walker_begin(struct walker *walker, bool in_events)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,     NULL,    on_number, on_string,
                                             on_object, on_key,     on_close, on_list, on_close};
    const char *opening = !in_events ? "" : walker->is_bare ? "[" : "{\"traceEvents\":[";
    if (walker->parser)
        yajl_free(walker->parser);
    if (!(walker->parser = yajl_alloc(&callbacks, NULL, walker)))
        out_of_memory();
    yajl_config(walker->parser, yajl_dont_validate_strings, 1);
    walker->section = SECTION_OTHER;
    walker->depth = walker->deaf_depth = walker->lists = 0;
    walker->in_object = walker->in_args = walker->is_bare = false;
    object_clear(&walker->object);
    yajl_parse(walker->parser, (const unsigned char *)opening, strlen(opening));
}

void walker_free(struct walker *walker)
{
    if (walker->parser)
        yajl_free(walker->parser);
    object_free(&walker->object);
}
