#include "profile/disassembly.h"

#include "base/pool.h"
#include "base/text.h"

#include <stdlib.h>

#define PLACE_BEGINS "//## File \""
#define LINE_BEGINS "\", line "
#define MOST_DEPTH 64

struct chain {
    struct code_place places[MOST_DEPTH];
    size_t depth;
    bool used; /* By an instruction, so that the next place begins a new one. */
    struct pool files;
};

static void take_place(struct chain *chain, const char *file)
{
    const char *end = strstr(file, LINE_BEGINS);
    if (!end)
        return;
    size_t number = pool_add(&chain->files, file, (size_t)(end - file));
    chain->depth = chain->used ? 0 : (size_t)min64((int64_t)chain->depth, MOST_DEPTH - 1);
    chain->used = false;
    chain->places[chain->depth++] = (struct code_place){chain->files.items.at[number].bytes,
                                                        strtoll(end + strlen(LINE_BEGINS), NULL, 10)};
}

/* The offset is in a comment, and a semicolon ends the rest. */
static bool read_instruction(char *line, struct disassembled *instruction)
{
    char *text = line, *end = strrchr(line, ';');
    if (text_starts(line, "/*"))
        instruction->offset = strtoll(line + 2, &text, 16);
    if (!text_starts(text, "*/") || !end || end < text)
        return false;
    while (end[-1] == ' ')
        end--;
    *end = '\0';
    instruction->text = text + 2 + strspn(text + 2, " ");
    return true;
}

void disassembly_each(char *listing, void (*visit)(void *context, const struct disassembled *instruction),
                      void *context)
{
    struct chain chain = {0};
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *text = line + strspn(line, " \t");
        struct disassembled instruction = {.places = chain.places, .depth = chain.depth};
        if (text_starts(text, PLACE_BEGINS)) {
            take_place(&chain, text + strlen(PLACE_BEGINS));
        } else if (read_instruction(text, &instruction)) {
            visit(context, &instruction);
            chain.used = true;
        }
    }
    pool_free(&chain.files);
}
