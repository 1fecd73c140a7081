/* A history as JSON. Keys that a file lacks are 0, and those that we do not know are ignored. */
#include "profile/history.h"

#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"
#include "format/names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION 1
#define MOST_FILE_BYTES (256 << 20)
#define MOST_VALUE (INT64_C(1) << 62)

struct member {
    const char *key;
    size_t offset;
};

/* clang-format off */
#define MEMBER(type, name) {#name, offsetof(struct type, name)}
static const struct member history_members[] = {MEMBER(history, segments), MEMBER(history, uncounted), {0}};
static const struct member mark_members[] = {MEMBER(mark, series), MEMBER(mark, next), {0}};
static const struct member account_members[] = {
    MEMBER(account, pid), MEMBER(account, rank), MEMBER(account, processes), MEMBER(account, first_time),
    MEMBER(account, last_time), MEMBER(account, goes_on), MEMBER(account, away_ns), MEMBER(account, dropped), {0}};
static const struct member total_members[] = {
    MEMBER(total, kind), MEMBER(total, device), MEMBER(total, calls), MEMBER(total, bytes), MEMBER(total, ns),
    MEMBER(total, error_ns), MEMBER(total, samples), MEMBER(total, covered), MEMBER(total, unsampled),
    MEMBER(total, in_graphs), MEMBER(total, late), {0}};
/* clang-format on */

static json_t *pack(const void *item, const struct member *members)
{
    json_t *object = json_object();
    for (; members->key; members++) {
        int64_t value = *(const int64_t *)((const char *)item + members->offset);
        if (value)
            json_object_set_new(object, members->key, json_integer(value));
    }
    return object;
}

static bool unpack(const json_t *object, void *item, const struct member *members)
{
    bool sound = json_is_object(object);
    for (const struct member *member = members; member->key; member++) {
        const json_t *given = json_object_get(object, member->key);
        int64_t value = json_integer_value(given);
        sound &= (!given || json_is_integer(given)) &&
                 (member == mark_members || (value >= UNKNOWN && value < MOST_VALUE));
        *(int64_t *)((char *)item + member->offset) = value;
    }
    return sound;
}

static json_t *pack_history(const struct history *history)
{
    json_t *root = pack(history, history_members), *marks = json_array(), *accounts = json_array();
    vec_each (mark, &history->marks)
        json_array_append_new(marks, pack(mark, mark_members));
    vec_each (account, &history->accounts) {
        json_t *object = pack(account, account_members), *totals = json_array();
        vec_each (total, &account->totals) {
            json_t *item = pack(total, total_members);
            json_object_set_new(item, "name", total->name ? json_string(total->name) : json_null());
            json_array_append_new(totals, item);
        }
        json_object_set_new(object, "host", json_string(account->host));
        json_object_set_new(object, "totals", totals);
        json_array_append_new(accounts, object);
    }
    json_object_set_new(root, "version", json_integer(VERSION));
    json_object_set_new(root, "marks", marks);
    json_object_set_new(root, "accounts", accounts);
    return root;
}

static bool unpack_account(const json_t *object, struct account *account)
{
    const char *host = json_string_value(json_object_get(object, "host"));
    const json_t *totals = json_object_get(object, "totals");
    struct account unordered = {0};
    *account = (struct account){must_strdup(host ? host : "")};
    bool sound = unpack(object, account, account_members);
    for (size_t i = 0; sound && i < json_array_size(totals); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(totals, i), "name"));
        struct total total = {.name = name ? must_strdup(name) : NULL};
        sound = unpack(json_array_get(totals, i), &total, total_members) &&
                (uint64_t)total.kind < TOTAL_KIND_COUNT;
        vec_push(&unordered.totals, total);
    }
    account_add_totals(account, &unordered, false);
    account_free(&unordered);
    return sound;
}

static bool unpack_history(const json_t *root, struct history *history)
{
    const json_t *marks = json_object_get(root, "marks"), *accounts = json_object_get(root, "accounts");
    bool sound = unpack(root, history, history_members) && json_is_array(marks) && json_is_array(accounts);
    for (size_t i = 0; sound && i < json_array_size(marks); i++)
        sound = unpack(json_array_get(marks, i), vec_add(&history->marks), mark_members);
    for (size_t i = 0; sound && i < json_array_size(accounts); i++)
        sound = unpack_account(json_array_get(accounts, i), vec_add(&history->accounts));
    return sound;
}

static void take_over(struct history *history, struct history *read)
{
    history->segments += read->segments;
    history->uncounted += read->uncounted;
    vec_each (mark, &read->marks)
        vec_push(&history->marks, *mark);
    vec_each (account, &read->accounts)
        vec_push(&history->accounts, *account);
    read->accounts.count = 0;
}

bool history_read(struct history *history, const char *path, struct error *err)
{
    struct stat info;
    struct history read = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || error_errno(err, "cannot read %s", path);
    size_t size = fstat(fd, &info) == 0 && info.st_size <= MOST_FILE_BYTES ? (size_t)info.st_size : 0;
    char *text = must_calloc(size + 1, 1);
    json_t *root = file_read_at(fd, text, size, 0) >= 0 ? json_loads(text, 0, NULL) : NULL;
    bool newer = json_integer_value(json_object_get(root, "version")) > VERSION;
    bool sound = !newer && unpack_history(root, &read);
    if (sound)
        take_over(history, &read);
    history_free(&read);
    json_decref(root);
    free(text);
    close(fd);
    return sound || error_set(err, "%s %s", path, newer ? "needs a newer warpspy" : "is damaged");
}

bool history_read_folder(struct history *history, const char *folder, bool *found, struct error *err)
{
    bool sound = true;
    DIR *listing = opendir(folder);
    struct pool names = {0}; /* One that is replaced meanwhile can be listed twice. */
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (names_is_history(entry->d_name) && !text_ends(entry->d_name, NAMES_DRAFT))
            pool_add(&names, entry->d_name, strlen(entry->d_name));
    if (listing)
        closedir(listing);
    vec_each (name, &names.items) {
        char *path = must_asprintf("%s/%s", folder, name->bytes);
        sound = sound && history_read(history, path, err);
        free(path);
    }
    *found |= names.items.count > 0;
    pool_free(&names);
    return sound;
}

/* The next draft gets its blocks now, so that a full disk does not stop the deletion that would relieve it.
 */
bool history_write(const struct history *history, const char *path)
{
    json_t *root = pack_history(history);
    char *text = json_dumps(root, JSON_COMPACT), *draft = must_asprintf("%s" NAMES_DRAFT, path);
    json_decref(root);
    if (!text)
        out_of_memory();
    size_t size = strlen(text);
    int fd = open(draft, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool written = fd >= 0 && file_write_all(fd, text, size) && ftruncate(fd, (off_t)size) == 0 &&
                   fsync(fd) == 0 && rename(draft, path) == 0;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (written && (fd = open(draft, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) >= 0) {
        posix_fallocate(fd, 0, (off_t)size + HISTORY_SPARE_BYTES);
        close(fd);
    }
    free(text);
    free(draft);
    errno = cause;
    return written;
}
