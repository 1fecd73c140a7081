/* Where the rest of warpspy is, worked out from the running program so that the tree can be moved. */
#pragma once

#include "base/error.h"

#define AGENT_LIBRARY_PREFIX "libwarpspy-agent"
#define INSTALL_AGENT "libwarpspy-agent.so"
#define INSTALL_MPI "libwarpspy-mpi.so"

/* The path of `name` in lib/warpspy, to be freed; NULL if it is not there. */
char *install_find(const char *name, struct error *err);
