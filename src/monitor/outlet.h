/* Where Prometheus gets the figures: from an address that serves nothing else, or from a file. */
#pragma once

#include "base/error.h"

struct outlet;

/* Reads "[HOST:]PORT" or a file's path, and checks that it can be used. Starts no thread and writes no file.
 */
struct outlet *outlet_new(const char *typed, struct error *err);
/* Listens, if it is an address. That ignores SIGPIPE, so a program must have been started before. */
bool outlet_start(struct outlet *outlet, struct error *err);
/* The URL or the path. */
const char *outlet_name(const struct outlet *outlet);
/* Takes over the text. A file is replaced only every few seconds, and if it `is_last`. */
bool outlet_publish(struct outlet *outlet, char *text, bool is_last, struct error *err);
void outlet_free(struct outlet *outlet);
