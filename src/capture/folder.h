/* The folder that a profile goes into, shared by the ranks of one job and by no other run.
 *
 * A run that replaces another does so in steps, so that the two never mix and a run that comes to nothing
 * costs nothing: claim, begin, commit, finish. */
#pragma once

#include "base/error.h"
#include "protocol/job.h"

struct folder {
    char *shown; /* As the user knows it. */
    char *absolute;
    char *root;     /* Of the roster, if it has one. A restart's folder is inside it. */
    bool automatic; /* We chose the name. */
    bool finished;
    bool kept_old;            /* This run recorded nothing, and the recordings there are another's. */
    bool may_resume, resumed; /* The recordings of an earlier watch with bounds count as this one's. */
    struct job job;
};

/* Makes or joins `given`, or, if that is NULL, a new folder named after `program` under warpspy-out. Another
 * run's recordings in `given` are a refusal unless `force` is set; a job's restart gets a subfolder. `job`
 * may be NULL for none. */
bool folder_claim(struct folder *folder, const char *given, const char *program, const struct job *job,
                  bool force, struct error *err);
/* The same for a watch with bounds, which goes on in a folder that such a watch has left. */
bool folder_claim_or_resume(struct folder *folder, const char *given, const struct job *job, bool force,
                            struct error *err);
/* The number by which that command knows the segments that it may delete there, and no other's. */
int64_t folder_keeper(const char *absolute, const char *verb, const struct job *job);
/* Call just before anything can record: sets the other run's recordings aside. */
bool folder_begin(const struct folder *folder, struct error *err);
/* Call once something records: deletes them. */
void folder_commit(const struct folder *folder);
/* Notes that this rank has finished. True in the rank that finishes last, which should print the summary.
 * If the run has neither succeeded nor recorded, that rank puts the other run's recordings back. */
bool folder_finish(struct folder *folder, bool succeeded);
/* Frees the names. A folder that we named is removed if it holds nothing. */
void folder_release(struct folder *folder);

/* Where the earlier recordings of a folder are, if a run set them aside and was killed before it had any of
 * its own; otherwise NULL. To be freed. */
char *folder_left_aside(const char *path);

bool folder_is_shared(const struct folder *folder);
/* This run's, restarts included. */
size_t folder_count_recordings(const struct folder *folder);
