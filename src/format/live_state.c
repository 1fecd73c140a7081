#include "format/live_state.h"

#include "format/live_names.h"
#include "format/shelf.h"

#include <stdlib.h>

/* The kinds that describe a state and not an event. A row replaces the earlier one with its key. */
/* clang-format off */
static const struct {
    uint64_t key;
    size_t capacity;
} carried[ROW_KIND_COUNT] = {
    [ROW_PROCESS] = {0, 1},
    [ROW_WINDOW] = {0, 1},
    [ROW_FACT] = {COLUMN_BIT(fact, key), 1 << 10},
    [ROW_NOTICE] = {COLUMN_BIT(notice, text), 1 << 10},
    [ROW_LABEL] = {COLUMN_BIT(label, object) | COLUMN_BIT(label, id) | COLUMN_BIT(label, domain), 1 << 14},
    [ROW_DEVICE] = {COLUMN_BIT(device, id), 1 << 10},
    [ROW_CONTEXT] = {COLUMN_BIT(context, id), 1 << 12},
    [ROW_STREAM] = {COLUMN_BIT(stream, id), 1 << 14},
    [ROW_NVLINK] = {COLUMN_BIT(nvlink, uuid) | COLUMN_BIT(nvlink, peer_uuid) | COLUMN_BIT(nvlink, ports), 1 << 12},
    [ROW_PCIE] = {COLUMN_BIT(pcie, device) | COLUMN_BIT(pcie, domain) | COLUMN_BIT(pcie, secondary_bus), 1 << 10},
    [ROW_MEMORY] = {COLUMN_BIT(memory, address), 1 << 17},
    [ROW_LEVEL] = {COLUMN_BIT(level, device) | COLUMN_BIT(level, name), 1 << 10},
    [ROW_NODE] = {COLUMN_BIT(node, graph) | COLUMN_BIT(node, node), 1 << 17},
    [ROW_TENSOR] = {COLUMN_BIT(tensor, address), 1 << 17},
    [ROW_COMMUNICATOR] = {COLUMN_BIT(communicator, number), 1 << 12},
    [ROW_COLLECTIVE_NODE] = {COLUMN_BIT(collective_node, node) | COLUMN_BIT(collective_node, member), 1 << 16},
};
/* clang-format on */

struct live_state {
    struct writer_watcher watcher;
    struct live_names *names;
    struct shelf shelves[ROW_KIND_COUNT];
    bool lost_blocks;
    int64_t work;
};

static bool is_block(enum row_kind kind)
{
    return kind == ROW_MEMORY || kind == ROW_TENSOR;
}

static bool is_held(void *kind, int64_t *row, size_t number)
{
    (void)number;
    return *(enum row_kind *)kind == ROW_TENSOR ? ((const struct tensor_row *)row)->action == TENSOR_ALLOCATE
                                                : ((const struct memory_row *)row)->action == MEMORY_ALLOCATE;
}

/* The first objects of a process tend to last, and the newest to be in use. */
static bool is_early_or_new(void *context, int64_t *row, size_t number)
{
    (void)row;
    size_t capacity = ((const struct shelf *)context)->capacity;
    return number < capacity / 4 || number >= capacity / 2;
}

static void make_room(struct live_state *live, enum row_kind kind)
{
    struct shelf *shelf = &live->shelves[kind];
    if (is_block(kind))
        shelf_sift(shelf, is_held, &kind);
    if (shelf->count <= shelf->capacity / 4 * 3)
        return;
    shelf_sift(shelf, is_early_or_new, shelf);
    live->lost_blocks |= is_block(kind);
}

bool live_state_carries(enum row_kind kind)
{
    return carried[kind].capacity;
}

void live_state_add(struct live_state *live, enum row_kind kind, int64_t *row)
{
    struct shelf *shelf = &live->shelves[kind];
    if (kind == ROW_TENSOR) /* The totals of its day would pass for those of a later segment's. */
        ((struct tensor_row *)row)->allocated = ((struct tensor_row *)row)->reserved = UNKNOWN;
    /* Threads' records come out of order. So a release stays for a while, in case its allocation follows. */
    const int64_t *earlier = is_block(kind) ? shelf_find(shelf, row) : NULL;
    if (earlier && earlier[0] > row[0]) /* Their times. */
        return;
    if (!shelf_put(shelf, row)) {
        make_room(live, kind);
        shelf_put(shelf, row);
    }
}

static void see_string(void *context, uint32_t id, const char *text, size_t size)
{
    live_names_add_string(((struct live_state *)context)->names, id, text, size);
}

static void see_rows(void *context, enum row_kind kind, const int64_t *values, size_t count)
{
    struct live_state *live = context;
    int64_t row[ROW_MAX_COLUMNS] = {0};
    if (KIND_BIT(kind) & (GPU_TIME_KINDS | KIND_BIT(ROW_LAUNCH) | KIND_BIT(ROW_COUNTED)))
        live->work += (int64_t)count;
    live_names_use(live->names, kind, values, count, CHUNK_MAX_ROWS);
    for (size_t i = 0; i < count && (kind == ROW_FRAME || carried[kind].capacity); i++) {
        for (size_t column = 0; column < row_schemas[kind].field_count; column++)
            row[column] = values[column * CHUNK_MAX_ROWS + i];
        if (kind == ROW_FRAME)
            live_names_add_frame(live->names, (const struct frame_row *)row);
        else
            live_state_add(live, kind, row);
    }
}

struct live_state *live_state_new(void)
{
    struct live_state *live = calloc(1, sizeof *live);
    bool made = live && (live->names = live_names_new());
    for (enum row_kind kind = 0; made && kind < ROW_KIND_COUNT; kind++) {
        live->shelves[kind] =
            (struct shelf){row_schemas[kind].field_count, carried[kind].capacity, carried[kind].key};
        made = !carried[kind].capacity || shelf_open(&live->shelves[kind]);
    }
    if (!made) {
        live_state_free(live);
        return NULL;
    }
    live->watcher = (struct writer_watcher){see_string, see_rows, live};
    return live;
}

void live_state_free(struct live_state *live)
{
    if (!live)
        return;
    live_names_free(live->names);
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        shelf_close(&live->shelves[kind]);
    free(live);
}

void live_state_watch(struct live_state *live, struct writer *writer)
{
    writer_watch(writer, &live->watcher);
}

void live_state_expect(struct live_state *live, enum row_kind kind, const void *row)
{
    live_names_use(live->names, kind, row, 1, 1);
}

bool live_state_has_many_names(const struct live_state *live)
{
    return live_names_generation_is_full(live->names);
}

void live_state_let_names_go(struct live_state *live)
{
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        for (size_t number = 0; number < live->shelves[kind].count; number++)
            live_state_expect(live, kind, shelf_row(&live->shelves[kind], number));
    live_names_age(live->names);
}

int64_t live_state_work(const struct live_state *live)
{
    return live->work;
}

bool live_state_is_incomplete(const struct live_state *live)
{
    return live->lost_blocks || live_names_missed(live->names);
}

void live_state_write(const struct live_state *live, struct writer *writer)
{
    live_names_write(live->names, writer);
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++) {
        const struct shelf *shelf = &live->shelves[kind];
        for (size_t number = 0; number < shelf->count; number++)
            if (!is_block(kind) || is_held(&kind, shelf_row(shelf, number), number))
                writer_row(writer, kind, shelf_row(shelf, number));
    }
}
