/* Adds segments to the totals of their folder, and then deletes them. */
#pragma once

#include "base/error.h"
#include "keep/stock.h"

/* For the segments of the stock that are in `folder` and that `goes` marks. It stops counting at the
 * deadline, on the steady clock, and clears the marks of those that it has deleted. Nothing goes unless its
 * totals are safe. */
bool trim_folder(const char *folder, int64_t keeper, const struct stock *stock, bool *goes, int64_t deadline,
                 struct error *err);
