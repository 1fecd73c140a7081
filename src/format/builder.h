/* Makes a whole recording from data at hand: a writer that also interns strings and frames. For importers,
 * generators and tests, not for the agent. */
#pragma once

#include "base/error.h"
#include "format/schema.h"

struct builder;

/* Writes to `fd`, which stays the caller's. */
struct builder *builder_new(int fd);
/* Writes what is pending and frees the builder. */
bool builder_finish(struct builder *builder, struct error *err);

/* The id for a STRING column; 0 for NULL or "". */
int64_t builder_string(struct builder *builder, const char *text);
/* The text of such an id. */
const char *builder_text(const struct builder *builder, int64_t id);
/* About how much memory its strings and frames take. */
int64_t builder_held_bytes(const struct builder *builder);
/* The id for a FRAME column. `frame->id` is ignored. */
int64_t builder_frame(struct builder *builder, const struct frame_row *frame);
/* The same for an NVTX range inside `parent`, which is 0 at the top. `domain` may be NULL. */
int64_t builder_range_frame(struct builder *builder, int64_t parent, const char *name, const char *domain);
void builder_row(struct builder *builder, enum row_kind kind, const void *row);
void builder_fact(struct builder *builder, const char *key, const char *value);
void builder_notice(struct builder *builder, enum severity severity, const char *text);
