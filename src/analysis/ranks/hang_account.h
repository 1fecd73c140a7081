/* A hang in words, and as a table. */
#pragma once

#include "analysis/ranks/hang.h"
#include "table/table.h"

struct hang_account {
    char *evidence; /* To be freed. */
    int64_t frame;  /* The user's line that is most to the point; or 0. */
    int64_t kernel; /* The symbol of one that is stuck; or 0. */
};

/* For a hang that has a cause. */
struct hang_account hang_account_of(const struct hang *hang);
/* Adds the table "hang", which has one row or none, and a headline that says the same. */
void hang_account_report(const struct hang *hang, struct report *report);
