#include "keep/stock.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/proc.h"
#include "format/columns.h"
#include "format/names.h"
#include "format/reader.h"
#include "format/recovery.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* After a process's end, its status and its symbols are still to be added, and its summary to be printed. */
#define SETTLED_NS (2 * NS_PER_S)
/* A recording with no ending and no ring to be seen is another namespace's, or from before a reboot. */
#define SILENT_NS (60 * NS_PER_S)

static void forget_segments(struct stock *stock)
{
    vec_each (segment, &stock->segments)
        free(segment->path);
    stock->segments.count = 0;
}

void stock_free(struct stock *stock)
{
    forget_segments(stock);
    vec_free(&stock->segments);
    pool_free(&stock->folders);
    idmap_free(&stock->fates);
}

static void list_if_ours(struct stock *stock, const char *folder, const char *name, int64_t keeper)
{
    struct stat info;
    struct stocked segment = {must_asprintf("%s/%s", folder, name), folder};
    if (lstat(segment.path, &info) != 0 || !S_ISREG(info.st_mode) ||
        !segment_head_of(segment.path, &segment.head) || !segment_is_kept_by(&segment.head, name, keeper)) {
        free(segment.path);
        return;
    }
    segment.bytes = (info.st_size + 4095) / 4096 * 4096;
    segment.changed = info.st_mtim.tv_sec * NS_PER_S + info.st_mtim.tv_nsec;
    vec_push(&stock->segments, segment);
}

static void list_folder(struct stock *stock, const char *folder, int64_t keeper)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (names_pid(entry->d_name) != UNKNOWN)
            list_if_ours(stock, folder, entry->d_name, keeper);
        if (!names_restart(entry->d_name) || entry->d_type == DT_LNK)
            continue;
        char *below = must_asprintf("%s/%s", folder, entry->d_name);
        pool_add(&stock->folders, below, strlen(below));
        free(below);
    }
    if (listing)
        closedir(listing);
}

static int in_order(const void *a, const void *b)
{
    const struct segment_head *x = &((const struct stocked *)a)->head,
                              *y = &((const struct stocked *)b)->head;
    return x->series != y->series ? compare64((int64_t)x->series, (int64_t)y->series)
                                  : compare64(x->number, y->number);
}

static enum fate judge(enum fate fate, const struct ending_row *ending)
{
    if (ending->how == ENDED_EXIT || ending->how == ENDED_DETACHED)
        return ending->how == ENDED_EXIT && ending->status > 0 ? FATE_DIED : FATE_ENDED;
    return ending->how == ENDED_SIGNAL || fate == FATE_OPEN ? FATE_DIED : fate;
}

static enum fate read_endings(const char *path)
{
    struct chunk_index index = {0};
    struct ending_row ending;
    struct error unused;
    enum fate fate = FATE_OPEN;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fate;
    struct columns_decoder *decoder = columns_decoder_new();
    if (!decoder)
        out_of_memory();
    reader_index(&index, fd, &unused);
    vec_each (chunk, &index.chunks) {
        uint8_t *body = chunk->head.kind == ROW_ENDING ? must_calloc(chunk->head.size + 1, 1) : NULL;
        if (body && reader_body(fd, chunk, body) && columns_begin(decoder, &chunk->head, body, ALL_COLUMNS))
            while (columns_next(decoder, (int64_t *)&ending, 1))
                fate = judge(fate, &ending);
        free(body);
    }
    columns_decoder_free(decoder);
    vec_free(&index.chunks);
    close(fd);
    return fate;
}

static enum fate find_fate(const struct stocked *last)
{
    int64_t quiet_ns = clock_wall() - last->changed;
    if (quiet_ns < SETTLED_NS || recovery_fold(last->path) != RECOVERY_NO_RING)
        return FATE_OPEN;
    enum fate fate = read_endings(last->path);
    if (fate == FATE_OPEN && quiet_ns > SILENT_NS &&
        !proc_alive((pid_t)names_our_pid(text_basename(last->path))))
        return FATE_DIED;
    return fate;
}

void stock_take(struct stock *stock, const char *folder, int64_t keeper)
{
    struct idmap fates = {0};
    forget_segments(stock);
    pool_add(&stock->folders, folder, strlen(folder));
    for (size_t i = 0; i < stock->folders.items.count; i++)
        list_folder(stock, stock->folders.items.at[i].bytes, keeper);
    vec_sort(&stock->segments, in_order);
    for (size_t i = stock->segments.count; i--;) {
        struct stocked *segment = &stock->segments.at[i];
        int64_t series = (int64_t)segment->head.series, known = idmap_get(&stock->fates, series);
        segment->fate = !stock_is_last(stock, segment) ? segment[1].fate
                        : known != UNKNOWN             ? (enum fate)known
                                                       : find_fate(segment);
        if (segment->fate != FATE_OPEN)
            idmap_put(&fates, series, segment->fate);
    }
    idmap_free(&stock->fates);
    stock->fates = fates;
}
