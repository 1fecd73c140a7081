#include "timeline/step_name.h"

#include "analysis/explain/steps.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

struct step_title step_name_title(const struct loop *loops, size_t count, int64_t tag)
{
    static const char *const states[4] = {
        [STEP_WARM_UP] = "warm_up", [STEP_STEADY] = "steady", [STEP_SLOW] = "slow", "steady"};
    union step_name name = {tag_value(tag)};
    const char *kind = name.process < count ? loops[name.process].kinds[name.kind] : "step";
    struct label number = name.number && !text_equals(kind, "prefill")
                              ? label_print(" %" PRIu32, (uint32_t)name.number)
                              : (struct label){""};
    struct label label = label_print("%.*s%s%s%s", LOOP_KIND_BYTES - 1, kind, label_text(&number),
                                     name.state == STEP_WARM_UP ? ", warm-up"
                                     : name.state == STEP_SLOW  ? ", slow"
                                                                : "",
                                     name.mixed ? ", with other work" : "");
    label.room[0] = (char)toupper((unsigned char)label.room[0]);
    return (struct step_title){label, states[name.state]};
}
