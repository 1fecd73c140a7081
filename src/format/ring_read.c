/* The consumer's side. The program can scribble on the ring, so nothing in it is taken on trust. */
#include "format/ring.h"

/* Version 0.1.0 did not describe its rings, which were files. */
#define FIRST_RING_BYTES 9081088
#define FIRST_RING_MAGIC (UINT64_C(0x676e697279707377) + FIRST_RING_BYTES)
static const struct ring_layout first_layout = {.threads = 4352,
                                                .thread_count = 256,
                                                .thread_bytes = 2688,
                                                .call = 16,
                                                .call_columns = 10,
                                                .ranges = 96,
                                                .range_count = 32,
                                                .range_columns = 10,
                                                .words = 692480,
                                                .word_count = 1 << 20};

/* Each reading of a live ring takes what came during the one before, so that little lies between its last
 * record and the look at what is open. */
#define LIVE_READINGS 4

struct source {
    const struct ring *ring;
    struct ring_layout layout;
    struct writer *writer;
    bool going_on; /* Its threads still record, so a call that has ended lies after the last record read. */
    bool starved;  /* Rows are only counted, in `passed`. */
    int64_t passed;
};

static const void *part_at(const struct source *source, uint64_t offset)
{
    return (const char *)source->ring + offset;
}

/* Columns are only ever appended, so those that two builds share are the first. */
static void put_row(struct writer *writer, enum row_kind kind, const void *values, size_t columns)
{
    int64_t row[ROW_MAX_COLUMNS];
    if (columns < row_schemas[kind].field_count)
        values = memcpy(row_clear(&row), values, columns * sizeof *row);
    writer_row(writer, kind, values);
}

static bool hand_over(struct writer *writer, unsigned kind, const uint64_t *payload, uint64_t words)
{
    if (kind >= ROW_KIND_COUNT || !words)
        return kind == RING_KIND_PADDING;
    if (kind != ROW_STRING) {
        put_row(writer, (enum row_kind)kind, payload, words);
        return true;
    }
    struct string_head head;
    memcpy(&head, payload, sizeof head);
    if (head.size > (words - 1) * 8)
        return false;
    writer_string(writer, head.id, (const char *)(payload + 1), head.size);
    return true;
}

/* With `abandoned`, the producers are dead, and records that they had only begun are stepped over. */
static uint64_t read_records(struct source *source, uint64_t start, uint64_t most, bool abandoned)
{
    const uint64_t *all = part_at(source, source->layout.words), count = source->layout.word_count;
    uint64_t position = start;
    int64_t unreadable = 0;
    uint64_t pending = atomic_load(&source->ring->head) - start;
    uint64_t length = pending < most ? pending : most;
    while (position - start < length) {
        uint64_t index = position / 8 & (count - 1);
        uint64_t word = atomic_load_explicit((const _Atomic uint64_t *)&all[index], memory_order_acquire);
        uint64_t words = (uint32_t)word;
        if (!(word & RING_FINISHED) && !abandoned)
            break;
        unsigned kind = word >> 32 & 0xffff;
        if (words == 0 || words > count - index)
            words = 1;
        else if (source->starved && kind != ROW_ENDING)
            source->passed += kind > ROW_FRAME && kind != RING_KIND_PADDING;
        else if (word & RING_FINISHED)
            unreadable += !hand_over(source->writer, kind, &all[index + 1], words - 1);
        position += words * 8;
    }
    if (unreadable)
        writer_row(source->writer, ROW_LOSS,
                   &(struct loss_row){UNKNOWN, UNKNOWN, LOSS_UNREADABLE, unreadable});
    return position;
}

static uint64_t committed_tail(const struct ring *ring)
{
    return ring_last_commit(ring)->tail & ~UINT64_C(7);
}

/* A row is whole if it is the same before and after a look at `shown`, which is above `place` only while its
 * thread is not writing it. */
__attribute__((no_sanitize("thread"))) static bool peek_row(const volatile int64_t *row, size_t columns,
                                                            const _Atomic int32_t *shown, int64_t place,
                                                            int64_t *copy)
{
    for (size_t column = 0; column < columns; column++)
        copy[column] = row[column];
    if (atomic_load(shown) <= place)
        return false;
    for (size_t column = 0; column < columns; column++)
        if (copy[column] != row[column])
            return false;
    return true;
}

static void read_open(const struct source *source)
{
    const struct ring_layout *layout = &source->layout;
    size_t call_columns = (size_t)min64(layout->call_columns, ROW_MAX_COLUMNS),
           range_columns = (size_t)min64(layout->range_columns, ROW_MAX_COLUMNS);
    int64_t row[ROW_MAX_COLUMNS] = {0};
    for (uint64_t slot = 0; slot < layout->thread_count; slot++) {
        uint64_t offset = layout->threads + slot * layout->thread_bytes;
        const struct ring_thread *thread = part_at(source, offset);
        if (atomic_load(&thread->in_call) &&
            peek_row(part_at(source, offset + layout->call), call_columns, &thread->in_call, 0, row) &&
            !(source->going_on && row[COLUMN_INDEX(api, end)] != UNKNOWN))
            put_row(source->writer, ROW_API, row, call_columns);
        const int64_t *range = part_at(source, offset + layout->ranges);
        for (int64_t i = 0; i < min64(atomic_load(&thread->open_ranges), layout->range_count);
             i++, range += layout->range_columns)
            if (peek_row(range, range_columns, &thread->open_ranges, i, row) &&
                row[COLUMN_INDEX(range, start)] != UNKNOWN)
                put_row(source->writer, ROW_RANGE, row, range_columns);
    }
}

uint64_t ring_read(const struct ring *ring, struct writer *writer, uint64_t most)
{
    return read_records(&(struct source){ring, RING_LAYOUT, writer}, committed_tail(ring), most, false);
}

static uint64_t read_drops(const struct source *source, int64_t since, int64_t now)
{
    uint64_t dropped = atomic_load(&source->ring->dropped);
    int64_t records = (int64_t)(dropped - ring_last_commit(source->ring)->dropped) + source->passed;
    if (records)
        writer_row(
            source->writer, ROW_LOSS,
            &(struct loss_row){since, now, source->starved ? LOSS_DISK_FULL : LOSS_RING_FULL, records});
    return dropped;
}

uint64_t ring_read_drops(const struct ring *ring, struct writer *writer, int64_t since, int64_t now)
{
    return read_drops(
        &(struct source){ring, .writer = writer, .starved = ring_has_plight(ring, RING_STARVED)}, since, now);
}

bool ring_peek_range(const struct ring_thread *thread, int32_t place, struct range_row *copy)
{
    return peek_row((const int64_t *)&thread->ranges[place], sizeof *copy / sizeof(int64_t),
                    &thread->open_ranges, place, (int64_t *)copy);
}

void ring_read_open(const struct ring *ring, struct writer *writer)
{
    read_open(&(struct source){ring, RING_LAYOUT, writer});
}

static bool fits(uint64_t offset, uint64_t count, uint64_t item_bytes, uint64_t room)
{
    return offset % 8 == 0 && count && item_bytes && offset + count * item_bytes <= room;
}

bool ring_layout_of(const struct ring *ring, size_t size, struct ring_layout *layout)
{
    if (size < offsetof(struct ring, threads) ||
        (ring->magic != RING_MAGIC && ring->magic != RING_MAGIC_SERIES && ring->magic != FIRST_RING_MAGIC))
        return false;
    *layout = ring->magic == FIRST_RING_MAGIC ? first_layout : ring->layout;
    return (layout->threads | layout->thread_bytes) % _Alignof(struct ring_thread) == 0 &&
           fits(layout->threads, layout->thread_count, layout->thread_bytes, size) &&
           fits(layout->call, layout->call_columns, 8, layout->thread_bytes) &&
           fits(layout->ranges, layout->range_count, layout->range_columns * UINT64_C(8),
                layout->thread_bytes) &&
           fits(layout->words, layout->word_count, 8, size) &&
           !(layout->word_count & (layout->word_count - 1));
}

void ring_read_rest(const struct ring *ring, const struct ring_layout *layout, bool dead,
                    struct writer *writer)
{
    struct source source = {ring, *layout, writer, !dead, ring_has_plight(ring, RING_STARVED)};
    uint64_t position = committed_tail(ring), end = position + layout->word_count * UINT64_C(8);
    for (int left = dead ? 1 : LIVE_READINGS; left-- && (int64_t)(end - position) > 0;)
        position = read_records(&source, position, end - position, dead);
    read_drops(&source, UNKNOWN, UNKNOWN);
    if (!source.starved)
        read_open(&source);
}

void ring_read_rest_open(const struct ring *ring, const struct ring_layout *layout, struct writer *writer)
{
    read_open(&(struct source){ring, *layout, writer, .going_on = true});
}
