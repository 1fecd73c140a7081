/* Adds to a finished recording what only the command around its process knows. */
#pragma once

#include "profile/profile.h"

struct amendment {
    struct profile *profile; /* The recording as it was. */
    struct writer *writer;
    struct pool strings;
    int fd;
};

/* False, with nothing to close, if the recording cannot be read or written. */
bool amend_open(struct amendment *amendment, const char *recording, struct error *err);
bool amend_close(struct amendment *amendment, struct error *err);

/* The id by which added rows name a text. */
int64_t amend_string(struct amendment *amendment, const char *text);
void amend_row(struct amendment *amendment, enum row_kind kind, const void *row);
/* The same for a row whose strings are those of `from`. It must name no frame of that. */
void amend_copy(struct amendment *amendment, const struct profile *from, enum row_kind kind, const void *row);
void amend_notice(struct amendment *amendment, enum severity severity, const char *text);

/* Adds a notice of failure for each text. False if the recording is still being written, or cannot be. */
bool amend_add_failures(const char *recording, char *const *texts, size_t count);
