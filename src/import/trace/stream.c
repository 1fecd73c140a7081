/* Sound JSON is read once, by YAJL alone. At the first fault the file is read again with its strings mended,
 * and from then on an event that is still broken is skipped. */
#include "import/trace/stream.h"

#include "import/bounds.h"
#include "import/source.h"
#include "import/trace/mend.h"

#include <ctype.h>

#define BLOCK_BYTES (256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BETWEEN_EVENTS "},{"

enum outcome { GOING, WHOLE, CUT, BROKEN, FAILED };

struct stream {
    struct walker walker;
    struct stream_damage *damage;
    bool mends;
    struct mending mending;
    bool seeks;     /* The next event. */
    size_t matched; /* Of BETWEEN_EVENTS. */
    size_t silent;  /* Bytes since the last token. */
    char block[BLOCK_BYTES], mended[MEND_GROWTH * BLOCK_BYTES];
};

/* How many bytes come before the next event; `size` if it is not among them. */
static size_t seek_event(struct stream *stream, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (isspace((uint8_t)text[at]))
            continue;
        stream->matched = text[at] == BETWEEN_EVENTS[stream->matched] ? stream->matched + 1 : text[at] == '}';
        if (stream->matched == strlen(BETWEEN_EVENTS)) {
            stream->seeks = false;
            stream->matched = 0;
            walker_begin(&stream->walker, true);
            return at;
        }
    }
    return size;
}

static enum outcome parse(struct stream *stream, const char *text, size_t size)
{
    struct walker *walker = &stream->walker;
    int64_t tokens = walker->tokens;
    stream->silent += size;
    while (size) {
        size_t taken = size;
        if (stream->seeks) {
            taken = seek_event(stream, text, size);
        } else if (yajl_parse(walker->parser, (const unsigned char *)text, size) != yajl_status_ok) {
            if (walker->failed)
                return FAILED;
            if (!stream->mends || walker->section != SECTION_EVENT)
                return BROKEN;
            stream->damage->lost++;
            stream->seeks = true;
            taken = (size_t)max64((int64_t)yajl_get_bytes_consumed(walker->parser) - 1, 1);
            taken = taken < size ? taken : size;
        }
        text += taken;
        size -= taken;
    }
    stream->silent = tokens == walker->tokens ? stream->silent : 0;
    if (stream->silent >> 20 < IMPORT_MOST_VALUE_MIB)
        return GOING;
    error_set(walker->err, "it has a value of more than the %d MiB that one may have", IMPORT_MOST_VALUE_MIB);
    return FAILED;
}

static enum outcome read_through(struct stream *stream, const char *path)
{
    struct walker *walker = &stream->walker;
    struct source_file source;
    if (!source_file_open(&source, path, walker->err))
        return FAILED;
    walker_begin(walker, false);
    enum outcome outcome = GOING;
    for (size_t held = 0; outcome == GOING;) {
        int64_t got = source_file_read(&source, stream->block + held, BLOCK_BYTES - held, walker->err);
        if (got < 0) {
            outcome = FAILED;
            break;
        }
        size_t taken = held += (size_t)got;
        bool is_last = held < BLOCK_BYTES;
        if (source.unpacked == got && got >= 3 && memcmp(stream->block, BYTE_ORDER_MARK, 3) == 0)
            memset(stream->block, ' ', 3);
        outcome = stream->mends
                      ? parse(stream, stream->mended,
                              mend_text(&stream->mending, stream->block, &taken, is_last, stream->mended))
                      : parse(stream, stream->block, taken);
        memmove(stream->block, stream->block + taken, held -= taken);
        if (outcome == GOING && is_last)
            outcome = walker->depth || source.is_cut ? CUT : WHOLE;
    }
    source_file_close(&source);
    return outcome;
}

bool stream_trace(const char *path, trace_visit_fn *visit, void *context, struct stream_damage *damage,
                  struct error *err)
{
    struct stream *stream = must_calloc(1, sizeof *stream);
    *damage = (struct stream_damage){0};
    stream->walker = (struct walker){visit, context, err};
    stream->damage = damage;
    enum outcome outcome = read_through(stream, path);
    if (outcome == BROKEN) {
        stream->mends = true;
        stream->walker.skipped = stream->walker.objects;
        stream->walker.objects = 0;
        outcome = read_through(stream, path);
    }
    damage->is_cut = outcome != WHOLE;
    damage->mended = stream->mending.strings;
    bool sound = outcome != FAILED;
    if (sound && !stream->walker.saw_events)
        sound = error_set(err, outcome == WHOLE
                                   ? "it is JSON, but has no list of traceEvents"
                                   : "it is damaged or cut short before its first event; copy it again");
    walker_free(&stream->walker);
    free(stream);
    return sound;
}
