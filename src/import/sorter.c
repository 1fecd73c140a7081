#include "import/sorter.h"

#include "base/file.h"
#include "base/scratch.h"
#include "profile/meter.h"

#include <fcntl.h>
#include <unistd.h>

#define RUN_ITEMS (1 << 18)
#define WINDOW_ITEMS 512
#define ITEM_BYTES ((int64_t)sizeof(struct sorted_item))

/* A sorted stretch of the file, and the part of it that has been read. */
struct run {
    int64_t next, end; /* Counted in items. */
    size_t at, count;
    struct sorted_item window[WINDOW_ITEMS];
};

struct sorter_runs {
    int fd;
    int64_t items;
    VEC(struct run *) heap;
};

static int by_key(const void *a, const void *b)
{
    const int64_t *x = ((const struct sorted_item *)a)->key, *y = ((const struct sorted_item *)b)->key;
    return x[0] != y[0]   ? compare64(x[0], y[0])
           : x[1] != y[1] ? compare64(x[1], y[1])
                          : compare64(x[2], y[2]);
}

static int open_nameless(struct error *err)
{
    char folder[PATH_MAX];
    if (!scratch_make("import", folder, err))
        return -1;
    char *path = must_asprintf("%s/events", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        error_errno(err, "cannot make a file in %s, which TMPDIR can move", folder);
    free(path);
    scratch_remove(folder);
    return fd;
}

static void spill(struct sorter *sorter)
{
    if (!sorter->runs) {
        sorter->runs = must_calloc(1, sizeof *sorter->runs);
        sorter->runs->fd = open_nameless(&sorter->failure);
    }
    struct sorter_runs *runs = sorter->runs;
    vec_sort(&sorter->held, by_key);
    if (!*sorter->failure.text && !file_write_all(runs->fd, sorter->held.at, sorter->held.count * ITEM_BYTES))
        error_errno(&sorter->failure,
                    "cannot sort its events in the temporary folder, which TMPDIR can move");
    struct run *run = must_calloc(1, sizeof *run);
    run->next = runs->items;
    run->end = runs->items += (int64_t)sorter->held.count;
    vec_push(&runs->heap, run);
    sorter->held.count = 0;
}

void sorter_add(struct sorter *sorter, const struct sorted_item *item)
{
    if (sorter->held.count == RUN_ITEMS)
        spill(sorter);
    vec_push(&sorter->held, *item);
}

static bool refill(const struct sorter_runs *runs, struct run *run, struct error *err)
{
    int64_t count = min64(run->end - run->next, WINDOW_ITEMS), bytes = count * ITEM_BYTES;
    run->at = 0;
    run->count = (size_t)count;
    run->next += count;
    return file_read_at(runs->fd, run->window, (size_t)bytes, (run->next - count) * ITEM_BYTES) == bytes ||
           error_errno(err, "cannot read its events back from the temporary folder");
}

static bool is_before(const struct run *a, const struct run *b)
{
    return by_key(&a->window[a->at], &b->window[b->at]) < 0;
}

static void sift_down(struct sorter_runs *runs, size_t at)
{
    struct run **heap = runs->heap.at;
    for (size_t child; (child = 2 * at + 1) < runs->heap.count; at = child) {
        child += child + 1 < runs->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], heap[at]))
            break;
        struct run *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool merge(struct sorter_runs *runs, bool (*visit)(void *context, const struct sorted_item *item),
                  void *context, struct error *err)
{
    vec_each (run, &runs->heap)
        if (!refill(runs, *run, err))
            return false;
    for (size_t at = runs->heap.count; at-- > 0;)
        sift_down(runs, at);
    for (size_t done = 0; runs->heap.count; done++) {
        struct run *run = runs->heap.at[0];
        if (done % RUN_ITEMS == 0)
            meter_tell(done, (size_t)runs->items);
        if (!visit(context, &run->window[run->at]) || (++run->at == run->count && !refill(runs, run, err)))
            return false;
        if (!run->count) {
            free(run);
            runs->heap.at[0] = runs->heap.at[--runs->heap.count];
        }
        sift_down(runs, 0);
    }
    return true;
}

bool sorter_drain(struct sorter *sorter, bool (*visit)(void *context, const struct sorted_item *item),
                  void *context, struct error *err)
{
    bool going = true;
    if (sorter->runs) {
        spill(sorter);
        vec_free(&sorter->held);
        going = *sorter->failure.text ? error_set(err, "%s", sorter->failure.text)
                                      : merge(sorter->runs, visit, context, err);
    }
    vec_sort(&sorter->held, by_key);
    vec_each (item, &sorter->held)
        going = going && visit(context, item);
    sorter_free(sorter);
    return going;
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->runs) {
        vec_each (run, &sorter->runs->heap)
            free(*run);
        vec_free(&sorter->runs->heap);
        if (sorter->runs->fd >= 0)
            close(sorter->runs->fd);
        free(sorter->runs);
    }
    vec_free(&sorter->held);
    *sorter = (struct sorter){0};
}
