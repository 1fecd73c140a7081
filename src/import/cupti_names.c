#include "import/cupti_names.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

static bool is_suffix(const char *text)
{
    return text_equals(text, "_ptsz") || text_equals(text, "_ptds") ||
           (text_starts(text, "_v") && text[2] && !text[2 + strspn(text + 2, "0123456789")]);
}

void cupti_names_call(struct part *part, struct api_row *call, const char *name)
{
    char bare[256];
    *stpncpy(bare, name, strnlen(name, sizeof bare - 1)) = '\0';
    for (char *last; (last = strrchr(bare, '_')) && is_suffix(last);)
        *last = '\0';
    call->name = builder_string(part->builder, bare);
    call->layer = text_starts(bare, "cu") && isupper((uint8_t)bare[2]) ? API_DRIVER : API_RUNTIME;
}

enum overhead_kind cupti_names_overhead(const char *name)
{
    static const char *const theirs[] = {[OVERHEAD_COMPILER] = "Driver Compiler",
                                         [OVERHEAD_FLUSH] = "Buffer Flush",
                                         [OVERHEAD_MODULE_LOADING] = "Runtime Triggered Module Loading",
                                         [OVERHEAD_FUNCTION_LOADING] = "Lazy Function Loading",
                                         [OVERHEAD_QUEUE_FULL] = "Command Buffer Full",
                                         [OVERHEAD_BUFFER_REQUEST] = "Activity Buffer Request",
                                         [OVERHEAD_UNIFIED_SETUP] = "UVM Activity Init"};
    for (enum overhead_kind kind = 0; kind < COUNT_OF(theirs); kind++)
        if (strcasecmp(name, schema_label(ROW_OVERHEAD, COLUMN_INDEX(overhead, kind), kind)) == 0 ||
            (theirs[kind] && strcasecmp(name, theirs[kind]) == 0))
            return kind;
    return OVERHEAD_OTHER;
}
