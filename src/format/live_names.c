#include "format/live_names.h"

#include "base/pages.h"
#include "format/shelf.h"

#define GENERATION_NAMES (1 << 16)
#define GENERATION_TEXT_BYTES (4 << 20)
/* A generation can be late to end by all that the ring holds. */
#define MOST_NAMES (1 << 20)
#define MOST_TEXT_BYTES (64 << 20)
#define IDLE_GENERATIONS 2
#define FOR_GOOD INT64_MAX

struct __attribute__((may_alias)) kept_string {
    int64_t id, used; /* The generation of its last use. */
    int64_t offset, size;
};

struct __attribute__((may_alias)) kept_frame {
    struct frame_row row;
    int64_t used;
};

struct live_names {
    struct shelf strings, frames; /* Both are keyed by their first column. */
    char *text;
    size_t text_size, new_names, new_text_size;
    int64_t generation;
    bool missed;
};

struct live_names *live_names_new(void)
{
    struct live_names *names = calloc(1, sizeof *names);
    if (!names)
        return NULL;
    names->strings = (struct shelf){sizeof(struct kept_string) / sizeof(int64_t), MOST_NAMES, 1};
    names->frames = (struct shelf){sizeof(struct kept_frame) / sizeof(int64_t), MOST_NAMES, 1};
    names->text = pages_new(MOST_TEXT_BYTES, MAP_NORESERVE);
    if (names->text && shelf_open(&names->strings) && shelf_open(&names->frames))
        return names;
    live_names_free(names);
    return NULL;
}

void live_names_free(struct live_names *names)
{
    if (!names)
        return;
    shelf_close(&names->strings);
    shelf_close(&names->frames);
    pages_free(names->text, MOST_TEXT_BYTES);
    free(names);
}

static int64_t birth(struct live_names *names)
{
    bool first = !names->generation && !live_names_generation_is_full(names);
    names->new_names++;
    return first ? FOR_GOOD : names->generation;
}

void live_names_add_string(struct live_names *names, uint32_t id, const char *text, size_t size)
{
    struct kept_string string = {id, birth(names), (int64_t)names->text_size, (int64_t)size};
    names->new_text_size += size;
    if (names->text_size + size > MOST_TEXT_BYTES || shelf_find(&names->strings, &string.id) ||
        !shelf_put(&names->strings, (const int64_t *)&string))
        return;
    memcpy(names->text + names->text_size, text, size);
    names->text_size += size;
}

void live_names_add_frame(struct live_names *names, const struct frame_row *frame)
{
    shelf_put(&names->frames, (const int64_t *)&(struct kept_frame){*frame, birth(names)});
}

static void use(struct live_names *names, enum field_type type, int64_t id, int64_t until)
{
    int64_t *row = id > 0 ? shelf_find(type == FIELD_STRING ? &names->strings : &names->frames, &id) : NULL;
    names->missed |= id > 0 && !row;
    if (!row)
        return;
    int64_t *used =
        type == FIELD_STRING ? &((struct kept_string *)row)->used : &((struct kept_frame *)row)->used;
    *used = max64(*used, until);
}

void live_names_use(struct live_names *names, enum row_kind kind, const int64_t *values, size_t count,
                    size_t stride)
{
    const struct row_schema *schema = &row_schemas[kind];
    for (size_t column = 0; column < schema->field_count; column++, values += stride) {
        enum field_type type = schema->fields[column].type;
        if (type != FIELD_STRING && type != FIELD_FRAME)
            continue;
        /* CUDA has few functions, and the agent looks up each one's name only once. */
        int64_t until = kind == ROW_API && type == FIELD_STRING ? FOR_GOOD : names->generation;
        for (size_t row = 0; row < count; row++)
            if (!row || values[row] != values[row - 1])
                use(names, type, values[row], until);
    }
}

bool live_names_missed(const struct live_names *names)
{
    return names->missed;
}

bool live_names_generation_is_full(const struct live_names *names)
{
    return names->new_names >= GENERATION_NAMES || names->new_text_size >= GENERATION_TEXT_BYTES;
}

static bool is_live(const struct live_names *names, int64_t used)
{
    return used > names->generation - IDLE_GENERATIONS;
}

static bool keeps_frame(void *names, int64_t *row, size_t number)
{
    (void)number;
    return is_live(names, ((struct kept_frame *)row)->used);
}

static bool keeps_string(void *context, int64_t *row, size_t number)
{
    (void)number;
    struct live_names *names = context;
    struct kept_string *string = (struct kept_string *)row;
    if (!is_live(names, string->used))
        return false;
    memmove(names->text + names->text_size, names->text + string->offset, (size_t)string->size);
    string->offset = (int64_t)names->text_size;
    names->text_size += (size_t)string->size;
    return true;
}

void live_names_age(struct live_names *names)
{
    for (size_t number = names->frames.count; number-- > 0;) { /* A frame comes after its parent. */
        const struct kept_frame *frame = (const struct kept_frame *)shelf_row(&names->frames, number);
        if (!is_live(names, frame->used))
            continue;
        use(names, FIELD_FRAME, frame->row.parent, frame->used);
        use(names, FIELD_FRAME, frame->row.forward, frame->used);
        for (size_t column = 0; column < row_schemas[ROW_FRAME].field_count; column++)
            if (row_schemas[ROW_FRAME].fields[column].type == FIELD_STRING)
                use(names, FIELD_STRING, ((const int64_t *)&frame->row)[column], frame->used);
    }
    shelf_sift(&names->frames, keeps_frame, names);
    names->text_size = 0;
    shelf_sift(&names->strings, keeps_string, names);
    names->new_names = names->new_text_size = 0;
    names->generation++;
}

void live_names_write(const struct live_names *names, struct writer *writer)
{
    for (size_t number = 0; number < names->strings.count; number++) {
        const struct kept_string *string = (const struct kept_string *)shelf_row(&names->strings, number);
        writer_string(writer, (uint32_t)string->id, names->text + string->offset, (size_t)string->size);
    }
    for (size_t number = 0; number < names->frames.count; number++)
        writer_row(writer, ROW_FRAME, shelf_row(&names->frames, number));
}
