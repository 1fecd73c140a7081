/* Decides which segments go. */
#pragma once

#include "keep/stock.h"

struct bounds {
    int64_t ns;    /* 0 for none. */
    int64_t bytes; /* For the segments in stock. */
    int64_t segment_bytes;
};

/* Sets `goes` for each segment, by its place in the stock. Of a recording, those that go are its first. */
void policy_choose(const struct stock *stock, struct bounds bounds, bool *goes);
