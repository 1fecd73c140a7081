#include "import/trace/mend.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *after_blanks(const char *at, const char *end)
{
    while (at < end && isspace((uint8_t)*at))
        at++;
    return at;
}

/* Whether `"key":` begins here. One too long to see the end of passes. */
static bool is_key(const char *at, const char *end)
{
    if (*at != '"')
        return false;
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\';
    at = at < end ? after_blanks(at + 1, end) : end;
    return at == end || *at == ':';
}

/* Whether what follows a quote could follow a string. */
static bool ends_string(const struct mending *mending, const char *at, const char *end)
{
    bool in_list = mending->lists & 1;
    at = after_blanks(at, end);
    if (at == end || (*at == ':' && !in_list))
        return true;
    const char *next = after_blanks(at + 1, end);
    if (*at == (in_list ? ']' : '}'))
        return next == end || *next == ',' || *next == ']' || *next == '}';
    return *at == ',' && (next == end || in_list || is_key(next, end));
}

/* 0 if it is not one of JSON's. */
static size_t escape_length(const char *at, const char *end)
{
    if (end - at >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]))
        return 2;
    size_t length = 2;
    while (length < 6 && at + length < end && at[1] == 'u' && isxdigit((uint8_t)at[length]))
        length++;
    return length == 6 ? length : 0;
}

/* One backslash that escapes nothing shows that those before it do not either. */
static bool has_raw_backslash(const char *at, const char *end)
{
    for (size_t length = 1; at < end && *at != '"'; at += length)
        if (!(length = *at == '\\' ? escape_length(at, end) : 1))
            return end - at >= 6;
    return false;
}

static void pass_structure(struct mending *mending, const char *at, const char *end)
{
    if (*at == '"') {
        mending->in_string = true;
        mending->is_broken = false;
        mending->is_raw = has_raw_backslash(at + 1, end);
    } else if (*at == '[' || *at == '{') {
        mending->lists = mending->lists << 1 | (*at == '[');
    } else if (*at == ']' || *at == '}') {
        mending->lists >>= 1;
    }
}

size_t mend_text(struct mending *mending, const char *text, size_t *size, bool is_last, char *out)
{
    const char *at = text, *end = text + *size, *begin = out;
    while (at < end && (is_last || end - at > MEND_LOOKAHEAD)) {
        const char *horizon = at + min64(end - at, MEND_LOOKAHEAD);
        size_t kept = 1;
        if (!mending->in_string)
            pass_structure(mending, at, horizon);
        else if (*at == '"')
            kept = !(mending->in_string = !ends_string(mending, at + 1, horizon));
        else if (*at == '\\')
            mending->is_raw = !(kept = mending->is_raw ? 0 : escape_length(at, horizon));
        else
            kept = (uint8_t)*at >= ' ';
        if (kept) {
            out = mempcpy(out, at, kept);
            at += kept;
            continue;
        }
        char escape[MEND_GROWTH + 1];
        snprintf(escape, sizeof escape, "\\u%04x", *at ? (uint8_t)*at : ' ');
        out = mempcpy(out, escape, MEND_GROWTH);
        at++;
        mending->strings += !mending->is_broken;
        mending->is_broken = true;
    }
    *size = (size_t)(at - text);
    return (size_t)(out - begin);
}
