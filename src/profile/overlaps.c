/* CUPTI delivers what one thread launched on a stream in order, so no sorting is needed. Another thread's
 * kernels can come late; they are then compared only with one another. */
#include "profile/overlaps.h"

static struct stream_front *put_away(struct overlaps *overlaps, int64_t key)
{
    size_t number = idmap_number(&overlaps->numbers, key);
    if (number == overlaps->streams.count)
        vec_push(&overlaps->streams, (struct stream_front){.key = key});
    return &overlaps->streams.at[number];
}

static struct stream_front *front_of(struct overlaps *overlaps, const struct kernel_row *kernel)
{
    int64_t key = (int64_t)((uint64_t)kernel->context << 32) ^ kernel->stream;
    struct stream_front *front = &overlaps->at_hand[(uint64_t)key % OVERLAPS_AT_HAND];
    if (__builtin_expect(front->key != key, false)) {
        if (front->end)
            *put_away(overlaps, front->key) = *front;
        *front = *put_away(overlaps, key);
    }
    return front;
}

void overlaps_find(struct overlaps *overlaps, struct kernel_row *kernels, size_t count)
{
    for (struct kernel_row *kernel = kernels; kernel < kernels + count; kernel++) {
        int64_t start = kernel->start, end = kernel->end;
        bool timed = work_is_timed(AS_WORK(kernel));
        kernel->overlap_ns = timed ? 0 : UNKNOWN;
        if (!timed || kernel->stream == UNKNOWN || work_has_flag(AS_WORK(kernel), WORK_FROM_DEVICE))
            continue;
        struct stream_front *front = front_of(overlaps, kernel);
        if (start < front->end && start >= front->start) {
            kernel->overlap_ns = min64(front->end, end) - start;
            end = max64(front->end, end);
        }
        front->start = start;
        front->end = end;
    }
}

void overlaps_forget(struct overlaps *overlaps)
{
    idmap_free(&overlaps->numbers);
    vec_free(&overlaps->streams);
    *overlaps = (struct overlaps){0};
}

void overlaps_ignore(struct kernel_row *kernels, size_t count)
{
    for (struct kernel_row *kernel = kernels; kernel < kernels + count; kernel++)
        kernel->overlap_ns = min64(kernel->overlap_ns, 0);
}

void overlaps_trim(struct kernel_row *kernels, size_t count)
{
    for (struct kernel_row *kernel = kernels; kernel < kernels + count; kernel++)
        if (kernel->overlap_ns > 0)
            kernel->start += kernel->overlap_ns;
}
