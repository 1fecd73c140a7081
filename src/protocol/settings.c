#include "protocol/settings.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

struct setting {
    const char *name;
    size_t offset, text_bytes;
    bool (*parse)(const char *text, int64_t *value);
    int64_t fallback;
    const char *const *words;
};

/* clang-format off */
#define PLACE(member, name) SETTINGS_PREFIX #name, offsetof(struct settings, member)
#define TEXT(member, name, bytes) {PLACE(member, name), bytes, NULL, 0, NULL},
#define NUMBER(member, name, parser, fallback) {PLACE(member, name), 0, parser, fallback, NULL},
#define CHOICE(member, name, fallback, ...) \
    {PLACE(member, name), 0, NULL, fallback, (const char *const[]){__VA_ARGS__, NULL}},
static const struct setting known[] = {SETTINGS(TEXT, NUMBER, CHOICE)};
/* clang-format on */

static void *member_of(const struct settings *settings, const struct setting *setting)
{
    return (char *)settings + setting->offset;
}

void settings_default(struct settings *settings)
{
    for (const struct setting *setting = known; setting < known + COUNT_OF(known); setting++) {
        if (setting->text_bytes)
            *(char *)member_of(settings, setting) = '\0';
        else
            *(int64_t *)member_of(settings, setting) = setting->fallback;
    }
}

const char *settings_need_cupti(const struct settings *settings)
{
    return *settings->metrics         ? "--metrics"
           : settings->gpu_metrics_ns ? "--gpu-metrics"
           : settings->pc_sampling    ? "--pc-sampling"
           : settings->api == API_ALL ? "--api all"
                                      : NULL;
}

static bool set_choice(const char *const *words, const char *value, int64_t *choice, struct error *err)
{
    for (int64_t i = 0; words[i]; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    error_set(err, "'%s' is not one of %s", value, words[0]);
    while (*++words)
        error_set(err, "%s, %s", err->text, *words);
    return false;
}

static bool set(struct settings *settings, const struct setting *setting, const char *value,
                struct error *err)
{
    void *member = member_of(settings, setting);
    if (setting->words)
        return set_choice(setting->words, value, member, err);
    if (setting->text_bytes)
        return (size_t)snprintf(member, setting->text_bytes, "%s", value) < setting->text_bytes ||
               error_set(err, "the value is longer than %zu bytes", setting->text_bytes - 1);
    const char *expected = setting->parse == text_to_duration ? "a time, such as 10s or 250ms"
                           : setting->parse == text_to_size   ? "a size, such as 500M or 2G"
                                                              : "a whole number, 0 or more";
    return (setting->parse(value, member) && *(int64_t *)member >= 0) ||
           error_set(err, "'%s' is not %s", value, expected);
}

static const struct setting *find(const char *name)
{
    for (const struct setting *setting = known; setting < known + COUNT_OF(known); setting++)
        if (text_equals(setting->name + strlen(SETTINGS_PREFIX), name))
            return setting;
    return NULL;
}

bool settings_has(const char *name)
{
    return find(name);
}

bool settings_set(struct settings *settings, const char *name, const char *value, struct error *err)
{
    const struct setting *setting = find(name);
    return setting ? set(settings, setting, value, err) : error_set(err, "there is no setting %s", name);
}

bool settings_read(struct settings *settings, char *const *entries, struct error *err)
{
    for (; entries && *entries; entries++) {
        for (const struct setting *setting = known; setting < known + COUNT_OF(known); setting++) {
            if (!text_starts(*entries, setting->name))
                continue;
            const char *rest = *entries + strlen(setting->name);
            if (rest[0] == '=' && rest[1] && !set(settings, setting, rest + 1, err))
                return error_set(err, "%s: %s", setting->name, err->text);
        }
    }
    return true;
}

const char *settings_find_unknown(char *const *entries)
{
    for (; *entries; entries++) {
        bool is_known = false;
        for (const struct setting *setting = known; setting < known + COUNT_OF(known); setting++)
            is_known |= text_starts(*entries, setting->name) && (*entries)[strlen(setting->name)] == '=';
        if (!is_known)
            return *entries;
    }
    return NULL;
}

void settings_each(const struct settings *settings,
                   void (*visit)(void *context, const char *name, const char *value), void *context)
{
    for (const struct setting *setting = known; setting < known + COUNT_OF(known); setting++) {
        if (setting->text_bytes) {
            const char *text = member_of(settings, setting);
            visit(context, setting->name, *text ? text : NULL);
            continue;
        }
        int64_t value = *(const int64_t *)member_of(settings, setting);
        char number[32];
        snprintf(number, sizeof number, "%" PRId64 "%s", value,
                 setting->parse == text_to_duration ? "ns" : "");
        visit(context, setting->name,
              value == setting->fallback ? NULL
              : setting->words           ? setting->words[value]
                                         : number);
    }
}
