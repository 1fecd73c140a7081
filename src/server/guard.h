/* Decides who is answered. Other users of the machine lack the token; other web sites, which can make the
 * user's own browser send requests, also fail on Host or Origin. */
#pragma once

#include "server/state.h"

/* NULL if the request may pass, else the reason. `host` and `origin` are its headers, and may be NULL. */
const char *guard_refusal(const struct server *server, const char *path, const char *host,
                          const char *origin);
/* Whether this is a scheme and a host, perhaps with a port, and nothing more. */
bool guard_is_origin(const char *text);
/* Of a Host header. Any port will do: a tunnel's need not be ours. */
bool guard_is_loopback(const char *host);
