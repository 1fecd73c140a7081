#include "agent/frameworks/fusions.h"

#include "agent/session/record.h"
#include "agent/stacks/stack_key.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

#define FUSION_KEY UINT64_C(0x667573696f6e)
#define HASH_LETTERS 52 /* Of a generated file's name. */
#define COMMENT "Original ATen: ["
#define LAUNCH ".run("

static bool is_generated(const char *file)
{
    const char *name = text_basename(file);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS &&
           text_equals(name + HASH_LETTERS, ".py");
}

/* A comment is for the first launch after it. */
static int64_t read_name(const char *file, int line)
{
    char name[1024] = "", *text = NULL;
    size_t capacity = 0;
    bool launches = false;
    FILE *source = fopen(file, "re");
    for (; source && line > 0 && getline(&text, &capacity, source) > 0; line--) {
        const char *list = strstr(text, COMMENT);
        if (launches)
            name[0] = '\0';
        if (list && (list += strlen(COMMENT))[0] != ']')
            snprintf(name, sizeof name, "fused(%.*s)", (int)strcspn(list, "]\n"), list);
        else if (list)
            name[0] = '\0';
        launches = strstr(text, LAUNCH);
        if (strstr(text, "extern_kernels.") || strstr(text, "torch.ops."))
            name[0] = '\0';
    }
    free(text);
    if (source)
        fclose(source);
    return launches && !line ? record_string(name) : 0;
}

void fusions_note_frame(int64_t frame, int64_t parent, const char *file, int line)
{
    int64_t name = is_generated(file) ? read_name(file, line) : 0;
    if (name || (name = fusions_find(parent)))
        record_remember(stack_key_mix(FUSION_KEY, (uint64_t)frame << 32), name);
}

int64_t fusions_find(int64_t frame)
{
    return record_recall(stack_key_mix(FUSION_KEY, (uint64_t)frame << 32));
}
