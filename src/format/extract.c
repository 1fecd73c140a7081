#include "format/extract.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/columns.h"
#include "format/files.h"
#include "format/live_state.h"
#include "format/names.h"
#include "format/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (64 << 10)
#define ISSUE_KINDS (KIND_BIT(ROW_LAUNCH) | KIND_BIT(ROW_COUNTED))

/* One file's whole chunks, with all of its opening. */
struct piece {
    int fd;
    struct segment_head head;
    struct chunk_index index;
    int64_t end;
};

struct extract {
    char first[PATH_MAX];
    struct recorded_files files;
    VEC(struct piece) pieces;
    struct piece rest; /* What the ring held. */
    enum recovery state;
    uint32_t highest_string;
    struct extract_reach reach;
};

static int64_t start_of(const struct chunk_place *chunk)
{
    return chunk->offset - (int64_t)sizeof chunk->head;
}

static bool is_in_body(const struct piece *piece, const struct chunk_place *chunk)
{
    return start_of(chunk) >= piece->head.opening_end && chunk->offset <= piece->end;
}

static void note_string(void *highest, uint32_t id, const char *text, size_t size)
{
    (void)text, (void)size;
    *(uint32_t *)highest = (uint32_t)max64(*(uint32_t *)highest, id);
}

static bool survey(struct extract *extract, struct piece *piece, int64_t most, struct error *err)
{
    struct extract_reach *reach = &extract->reach;
    if (!reader_index(&piece->index, piece->fd, err))
        return false;
    uint8_t *body = must_realloc(NULL, CHUNK_MAX_BYTES, 1);
    piece->end = min64(piece->index.end, most);
    vec_each (chunk, &piece->index.chunks) {
        if (chunk->head.kind == ROW_STRING && reader_body(piece->fd, chunk, body))
            reader_strings(&chunk->head, body, note_string, &extract->highest_string);
        reach->has_frames |= chunk->head.kind == ROW_FRAME;
        if (is_in_body(piece, chunk))
            reach->last_time = max64(reach->last_time, chunk->head.last_time);
        if (is_in_body(piece, chunk) && KIND_BIT(chunk->head.kind) & (ISSUE_KINDS | GPU_TIME_KINDS))
            reach->last_work = max64(reach->last_work, chunk->head.last_time);
    }
    free(body);
    return true;
}

/* The files are taken only as far as the ring had committed when it was read, so that no row comes twice. */
static bool take_hold(struct extract *extract, const char *path, struct error *err)
{
    int64_t position = UNKNOWN;
    extract->state = recovery_fold(path);
    if (extract->state == RECOVERY_ALIVE || extract->state == RECOVERY_FAILED) {
        extract->rest.fd = memfd_create("warpspy-ring", MFD_CLOEXEC);
        position = recovery_copy_ring(extract->first, extract->rest.fd);
    }
    files_add_all(&extract->files, extract->first);
    vec_each (file, &extract->files.files) {
        if (position != UNKNOWN && file->head.position > position && extract->pieces.count)
            break;
        int fd = file->held ? file->held : open(file->path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 && errno != ENOENT)
            return error_errno(err, "cannot read it");
        file->held = (int)max64(fd, 0);
        if (fd >= 0)
            vec_push(&extract->pieces, (struct piece){fd, file->head, {.reads_closing = true}});
    }
    if (!extract->pieces.count)
        return errno = ENOENT, error_errno(err, "cannot read it");
    const struct piece *last = &extract->pieces.at[extract->pieces.count - 1];
    position = position < last->head.position ? UNKNOWN : position;
    vec_each (piece, &extract->pieces)
        if (!survey(extract, piece,
                    piece == last && position != UNKNOWN ? segment_size_at(&last->head, position) : INT64_MAX,
                    err))
            return errno = EBADMSG, false;
    return position == UNKNOWN || survey(extract, &extract->rest, INT64_MAX, err);
}

struct extract *extract_open(const char *path, struct error *err)
{
    struct extract *extract = must_calloc(1, sizeof *extract);
    names_first_segment(path, extract->first);
    extract->files.holds = true;
    extract->rest.fd = -1;
    extract->reach = (struct extract_reach){UNKNOWN, UNKNOWN};
    if (take_hold(extract, path, err)) {
        extract->reach.running = extract->state == RECOVERY_ALIVE;
        return extract;
    }
    int cause = errno;
    error_set(err, "%s: %s", path, err->text);
    extract_close(extract);
    return errno = cause, NULL;
}

void extract_close(struct extract *extract)
{
    if (!extract)
        return;
    vec_each (piece, &extract->pieces)
        vec_free(&piece->index.chunks);
    vec_free(&extract->pieces);
    vec_free(&extract->rest.index.chunks);
    if (extract->rest.fd >= 0)
        close(extract->rest.fd);
    files_free(&extract->files);
    free(extract);
}

struct extract_reach extract_reach(const struct extract *extract)
{
    return extract->reach;
}

/* Where the copy begins. What comes before `offset` in that piece is folded into an opening. */
struct cut {
    const struct piece *piece;
    int64_t offset; /* 0 to take the piece as it is. */
};

static struct cut find_cut(const struct extract *extract, int64_t from)
{
    struct cut cut = {extract->pieces.at};
    vec_each (piece, &extract->pieces) {
        cut = (struct cut){piece};
        vec_each (chunk, &piece->index.chunks) {
            if (!is_in_body(piece, chunk) || chunk->head.last_time == UNKNOWN)
                continue;
            if (chunk->head.last_time >= from)
                return cut;
            cut.offset = chunk->offset + chunk->head.size;
        }
    }
    return cut;
}

static bool copy_bytes(int source, int64_t from, int64_t to, int target)
{
    uint8_t body[COPY_BYTES];
    for (int64_t size; (size = min64(to - from, COPY_BYTES)) > 0; from += size) {
        errno = ESTALE; /* If it has been cut short meanwhile. */
        if (file_read_at(source, body, (size_t)size, from) != size ||
            !file_write_all(target, body, (size_t)size))
            return false;
    }
    return true;
}

static void gather_state(struct cut cut, struct live_state *live)
{
    struct columns_decoder *decoder = columns_decoder_new();
    uint8_t *body = must_realloc(NULL, CHUNK_MAX_BYTES, 1);
    int64_t row[ROW_MAX_COLUMNS] = {0};
    if (!decoder)
        out_of_memory();
    vec_each (chunk, &cut.piece->index.chunks)
        if (start_of(chunk) < cut.offset && live_state_carries(chunk->head.kind) &&
            reader_body(cut.piece->fd, chunk, body) &&
            columns_begin(decoder, &chunk->head, body, ALL_COLUMNS))
            while (columns_next(decoder, row, 1))
                live_state_add(live, chunk->head.kind, row);
    columns_decoder_free(decoder);
    free(body);
}

static struct writer *must_writer(int fd)
{
    struct writer *writer = writer_new(fd);
    if (!writer)
        out_of_memory();
    return writer;
}

static bool write_opening(struct cut cut, int fd, struct segment_head *head)
{
    vec_each (chunk, &cut.piece->index.chunks) {
        bool is_name = chunk->head.kind == ROW_STRING || chunk->head.kind == ROW_FRAME;
        if (start_of(chunk) >= cut.offset && KIND_BIT(chunk->head.kind) & ISSUE_KINDS &&
            chunk->head.first_time > 0)
            head->start = min64(head->start, chunk->head.first_time);
        if (start_of(chunk) < cut.offset && is_name &&
            !copy_bytes(cut.piece->fd, start_of(chunk), chunk->offset + chunk->head.size, fd))
            return false;
    }
    struct live_state *live = live_state_new();
    struct writer *writer = must_writer(fd);
    if (!live)
        out_of_memory();
    gather_state(cut, live);
    live_state_write(live, writer);
    bool written = writer_flush(writer);
    writer_free(writer);
    live_state_free(live);
    head->opening_end = lseek(fd, 0, SEEK_CUR);
    return written;
}

static bool write_end(const struct extract *extract, const struct extra_fact *facts, int fd)
{
    if (!copy_bytes(extract->rest.fd, sizeof(struct file_head), extract->rest.end, fd))
        return false;
    struct writer *writer = must_writer(fd);
    for (uint32_t id = extract->highest_string + 1; facts->key; facts++, id += 2) {
        writer_string(writer, id, facts->key, strlen(facts->key));
        writer_string(writer, id + 1, facts->value, strlen(facts->value));
        writer_row(writer, ROW_FACT, &(struct fact_row){id, id + 1});
    }
    bool written = writer_flush(writer);
    writer_free(writer);
    return written;
}

char *extract_write(const struct extract *extract, int64_t from, const struct extra_fact *facts,
                    const char *folder)
{
    char *first = must_asprintf("%s/%s", folder, text_basename(extract->first)), path[PATH_MAX];
    struct cut cut = find_cut(extract, from);
    const struct piece *last = &extract->pieces.at[extract->pieces.count - 1];
    uint64_t series = hash_bytes(first, strlen(first), (uint64_t)clock_wall());
    int cause = 0;
    for (const struct piece *piece = cut.piece; piece <= last && !cause; piece++) {
        struct segment_head head = {series, piece->head.number + (cut.offset > 0), piece->head.start,
                                    max64(piece->head.opening_end, SEGMENT_HEAD_BYTES)};
        bool is_cut = piece == cut.piece && cut.offset;
        int64_t rest_from = is_cut                    ? cut.offset
                            : piece->head.opening_end ? (int64_t)SEGMENT_HEAD_BYTES
                                                      : (int64_t)sizeof(struct file_head);
        head.start = is_cut ? from : head.start;
        names_segment(first, head.number, path);
        int fd = open(piece == cut.piece ? first : path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        bool written = fd >= 0 && lseek(fd, SEGMENT_HEAD_BYTES, SEEK_SET) >= 0 &&
                       (!is_cut || write_opening(cut, fd, &head)) &&
                       copy_bytes(piece->fd, rest_from, piece->end, fd) &&
                       (piece != last || write_end(extract, facts, fd)) && segment_write_head(fd, 0, &head) &&
                       fsync(fd) == 0;
        cause = written ? 0 : errno;
        if (fd >= 0)
            close(fd);
    }
    if (!cause)
        return first;
    free(first);
    return errno = cause, NULL;
}
