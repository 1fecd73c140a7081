/* The NCCL that the program has loaded. */
#pragma once

#include "agent/session/thread.h"

#define NCCL_LIBRARY "libnccl.so"

enum { NCCL_SUCCESS = 0, NCCL_IN_PROGRESS = 7 };

/* Once found, it stays loaded. NULL if there is none, or it is not a version whose interface is known. One
 * thread at a time may call this. */
void *nccl_library_find(void);
/* As in 22809; 0 if none is loaded. */
int nccl_library_version(void);
/* Its function of that name. NULL if it has none, or if another library stands in front of it. */
void *nccl_library_function(const char *name);
/* Sets the rank and the size, if NCCL tells them. */
void nccl_library_ask(struct thread *thread, const void *handle, struct communicator_row *row);
