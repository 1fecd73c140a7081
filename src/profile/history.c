#include "profile/history.h"

#include "base/text.h"

#define MOST_NAMES 200
#define MOST_NAME_BYTES (128 << 10)

const char *const total_kinds[] = {"kernel", "copy", "memset", "replay"};

void account_free(struct account *account)
{
    vec_each (total, &account->totals)
        free(total->name);
    vec_free(&account->totals);
    free(account->host);
}

void history_free(struct history *history)
{
    vec_each (account, &history->accounts)
        account_free(account);
    vec_free(&history->accounts);
    vec_free(&history->marks);
    *history = (struct history){0};
}

int64_t history_next(const struct history *history, uint64_t series)
{
    vec_each (mark, &history->marks)
        if (mark->series == (int64_t)series)
            return mark->next;
    return 0;
}

struct account *history_account(struct history *history, const char *host, int64_t pid)
{
    host = host ? host : "";
    vec_each (account, &history->accounts)
        if (account->pid == pid && text_equals(account->host, host))
            return account;
    vec_push(&history->accounts, (struct account){must_strdup(host), pid, UNKNOWN});
    return &history->accounts.at[history->accounts.count - 1];
}

static int by_key(const void *a, const void *b)
{
    const struct total *x = a, *y = b;
    if (x->kind != y->kind || !x->name != !y->name)
        return x->kind != y->kind ? compare64(x->kind, y->kind) : compare64(!x->name, !y->name);
    int order = x->name ? strcmp(x->name, y->name) : 0;
    return order ? order : compare64(x->device, y->device);
}

static int by_weight(const void *a, const void *b)
{
    const struct total *x = a, *y = b;
    return x->ns != y->ns         ? compare64(y->ns, x->ns)
           : x->calls != y->calls ? compare64(y->calls, x->calls)
                                  : by_key(a, b);
}

static void add_sums(struct total *into, const struct total *from)
{
    into->calls += from->calls;
    into->bytes += from->bytes;
    into->ns += from->ns;
    into->error_ns += from->error_ns;
    into->samples += from->samples;
    into->covered += from->covered;
    into->unsampled += from->unsampled;
    into->in_graphs += from->in_graphs;
    into->late |= from->late;
}

static void combine_equals(struct account *account)
{
    size_t kept = 0;
    vec_sort(&account->totals, by_key);
    vec_each (total, &account->totals) {
        if (kept && by_key(&account->totals.at[kept - 1], total) == 0) {
            add_sums(&account->totals.at[kept - 1], total);
            free(total->name);
        } else {
            account->totals.at[kept++] = *total;
        }
    }
    account->totals.count = kept;
}

static void bound_names(struct account *account)
{
    size_t names = 0, bytes = 0;
    vec_sort(&account->totals, by_weight);
    vec_each (total, &account->totals) {
        if (total->kind != TOTAL_KERNEL || !total->name)
            continue;
        bytes += strlen(total->name);
        if (++names <= MOST_NAMES && bytes <= MOST_NAME_BYTES)
            continue;
        free(total->name);
        total->name = NULL;
        total->late = 0;
    }
    combine_equals(account);
}

static bool has_overflowed(const struct account *account)
{
    vec_each (total, &account->totals)
        if (!total->name)
            return true;
    return false;
}

/* An account that has overflowed is in order. */
static bool may_hide(const struct account *account, size_t count, bool overflowed, const struct total *total)
{
    return overflowed && total->kind == TOTAL_KERNEL && total->name &&
           !bsearch(total, account->totals.at, count, sizeof *total, by_key);
}

void account_add_totals(struct account *into, const struct account *from, bool bounded)
{
    size_t own = into->totals.count;
    bool into_overflowed = has_overflowed(into), from_overflowed = has_overflowed(from);
    vec_each (total, &into->totals)
        total->late |= may_hide(from, from->totals.count, from_overflowed, total);
    vec_each (total, &from->totals) {
        struct total copy = *total;
        copy.name = total->name ? must_strdup(total->name) : NULL;
        copy.late |= may_hide(into, own, into_overflowed, total);
        vec_push(&into->totals, copy);
    }
    combine_equals(into);
    if (bounded)
        bound_names(into);
}

void account_join(struct account *into, const struct account *from, bool bounded)
{
    if (from->first_time && (!into->first_time || from->first_time < into->first_time))
        into->first_time = from->first_time;
    into->last_time = max64(into->last_time, from->last_time);
    into->processes += from->processes;
    into->away_ns = max64(into->away_ns, from->away_ns);
    into->dropped += from->dropped;
    account_add_totals(into, from, bounded);
}
