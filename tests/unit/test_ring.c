/* What a reader takes from the slots of a ring whose threads go on, or have died. */
#include "support.h"

#include "format/columns.h"
#include "format/reader.h"
#include "format/ring.h"

#include <sys/mman.h>
#include <unistd.h>

/* The number of calls in the rest of the ring. The last is left in `call`. */
static int read_calls(const struct ring *ring, bool dead, struct api_row *call)
{
    static uint8_t body[CHUNK_MAX_BYTES];
    struct chunk_index index = {0};
    struct error err;
    int fd = memfd_create("rest", 0), count = 0;
    struct writer *writer = writer_new(fd);
    struct columns_decoder *decoder = columns_decoder_new();
    writer_file_head(writer, 0);
    ring_read_rest(ring, &RING_LAYOUT, dead, writer);
    assert_true(writer_flush(writer) && reader_index(&index, fd, &err));
    vec_each (chunk, &index.chunks)
        if (chunk->head.kind == ROW_API && reader_body(fd, chunk, body) &&
            columns_begin(decoder, &chunk->head, body, ALL_COLUMNS))
            while (columns_next(decoder, (int64_t *)call, 1))
                count++;
    columns_decoder_free(decoder);
    writer_free(writer);
    vec_free(&index.chunks);
    close(fd);
    return count;
}

static void a_call_that_has_just_ended_is_taken_only_from_the_dead(void **state)
{
    (void)state;
    struct ring *ring = ring_create(NULL);
    struct api_row call, recorded = {.start = 1, .end = 2, .correlation = 1};
    assert_true(ring_put_row(ring, ROW_API, &recorded, sizeof recorded));
    ring->threads[3].call = (struct api_row){.start = 10, .end = UNKNOWN, .correlation = 2};
    ring->threads[3].in_call = 1;
    assert_int_equal(read_calls(ring, false, &call), 2);
    assert_true(call.correlation == 2 && call.end == UNKNOWN);

    ring->threads[3].call.end = 11;
    assert_int_equal(read_calls(ring, false, &call), 1);
    assert_int_equal(call.correlation, 1);
    assert_int_equal(read_calls(ring, true, &call), 2);
    assert_true(call.correlation == 2 && call.end == 11);
    ring_retire(ring);
}

static void a_range_that_is_no_longer_shown_is_not_taken(void **state)
{
    (void)state;
    static struct ring_thread thread = {.open_ranges = 1, .ranges = {{.start = 5}, {.start = 6}}};
    struct range_row range;
    assert_true(ring_peek_range(&thread, 0, &range) && range.start == 5);
    assert_false(ring_peek_range(&thread, 1, &range));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_has_just_ended_is_taken_only_from_the_dead),
        cmocka_unit_test(a_range_that_is_no_longer_shown_is_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
