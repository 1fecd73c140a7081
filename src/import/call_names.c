#include "import/call_names.h"

#include "base/text.h"

#include <ctype.h>

static bool is_suffix(const char *text)
{
    return text_equals(text, "_ptsz") || text_equals(text, "_ptds") ||
           (text_starts(text, "_v") && text[2] && !text[2 + strspn(text + 2, "0123456789")]);
}

void call_names_set(struct part *part, struct api_row *call, const char *name)
{
    char bare[256];
    *stpncpy(bare, name, strnlen(name, sizeof bare - 1)) = '\0';
    for (char *last; (last = strrchr(bare, '_')) && is_suffix(last);)
        *last = '\0';
    call->name = builder_string(part->builder, bare);
    call->layer = text_starts(bare, "cu") && isupper((uint8_t)bare[2]) ? API_DRIVER : API_RUNTIME;
}
