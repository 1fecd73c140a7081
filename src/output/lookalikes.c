#include "output/lookalikes.h"

#include "output/printer.h"
#include "output/screen.h"

#include <ctype.h>

#define LEAST_WIDTH 20
#define MOST_CONTEXT 8

void lookalikes_add(struct lookalikes *all, const char *text, size_t width)
{
    size_t length = strlen(text);
    if (length <= width || width < LEAST_WIDTH || idmap_get(&all->numbers, (intptr_t)text) != UNKNOWN ||
        !printer_is_plain(text, ""))
        return;
    size_t room = width - SCREEN_ELLIPSIS_WIDTH;
    char *ends = must_asprintf("%.*s%s", (int)(room - room / 2), text, text + length - room / 2);
    size_t number = pool_add(&all->ends, ends, room);
    free(ends);
    if (number == all->groups.count)
        vec_push(&all->groups, (struct likeness){text, 0, length});
    struct likeness *group = &all->groups.at[number];
    size_t common = 0;
    while (common < group->common && text[common] == group->first[common])
        common++;
    group->common = common;
    group->count++;
    idmap_put(&all->numbers, (intptr_t)text, (int64_t)number);
}

const char *lookalikes_cut(struct lookalikes *all, const char *text, size_t width)
{
    int64_t number = idmap_get(&all->numbers, (intptr_t)text);
    if (number == UNKNOWN || all->groups.at[number].count < 2)
        return text;
    int64_t room = (int64_t)(width - 2 * SCREEN_ELLIPSIS_WIDTH), length = (int64_t)strlen(text);
    int64_t head = room / 4, tail = max64(room / 6, 3), middle = room - head - tail;
    int64_t from = (int64_t)all->groups.at[number].common;
    for (int64_t least = max64(from - min64(MOST_CONTEXT, middle / 3), head);
         from > least && isalnum((unsigned char)text[from - 1]);)
        from--;
    from = min64(from, length - tail - middle);
    char *cut = must_asprintf("%.*s" SCREEN_ELLIPSIS "%.*s%s%s", (int)head, text, (int)middle, text + from,
                              from + middle < length - tail ? SCREEN_ELLIPSIS : "", text + length - tail);
    size_t kept = pool_add(&all->cuts, cut, strlen(cut));
    free(cut);
    return all->cuts.items.at[kept].bytes;
}

void lookalikes_free(struct lookalikes *all)
{
    idmap_free(&all->numbers);
    pool_free(&all->ends);
    pool_free(&all->cuts);
    vec_free(&all->groups);
}
