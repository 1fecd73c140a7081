/* The limits on what is imported. docs/importing.md states them. */
#pragma once

#include "base/base.h"

#define IMPORT_MOST_GIB 256 /* Of a file, once unpacked. */
/* A gzipped file may unpack to this many times its size, beyond the first MiB. */
#define IMPORT_MOST_EXPANSION 200
#define IMPORT_FREE_EXPANSION_MIB 64
#define IMPORT_MOST_DEPTH 64        /* Of JSON's arrays and objects. */
#define IMPORT_MOST_VALUE_MIB 16    /* Of one event, or one value in JSON. */
#define IMPORT_MOST_MESSAGE_MIB 512 /* Of a protobuf message that is read as a whole. */
#define IMPORT_MOST_NAMES_MIB 1024  /* Of distinct names, stacks and launch shapes. */
#define IMPORT_MOST_PROCESSES 512
