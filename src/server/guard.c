#include "server/guard.h"

#include "base/text.h"

#include <strings.h>

/* What follows the scheme; NULL if it is not a web one. */
static const char *host_of(const char *origin)
{
    if (text_starts(origin, "http://"))
        return origin + strlen("http://");
    return text_starts(origin, "https://") ? origin + strlen("https://") : NULL;
}

bool guard_is_origin(const char *text)
{
    const char *host = host_of(text);
    return host && *host && !strpbrk(host, "/?#@* ");
}

bool guard_is_loopback(const char *host)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* Takes as long whichever digit is wrong. */
static bool has_token(const struct server *server, const char *path)
{
    if (strlen(path) <= TOKEN_DIGITS || *path++ != '/')
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < TOKEN_DIGITS; i++)
        difference |= path[i] ^ server->token[i];
    return !difference && (path[TOKEN_DIGITS] == '/' || !path[TOKEN_DIGITS]);
}

const char *guard_refusal(const struct server *server, const char *path, const char *host, const char *origin)
{
    if (!has_token(server, path))
        return "Open the whole address that `warpspy view` printed. It changes each time.";
    bool host_known = host && guard_is_loopback(host);
    bool origin_known = !origin || (host_known && host_of(origin) && strcasecmp(host_of(origin), host) == 0);
    vec_each (allowed, &server->options.origins) {
        host_known |= host && strcasecmp(host_of(*allowed), host) == 0;
        origin_known |= origin && strcasecmp(*allowed, origin) == 0;
    }
    if (host_known && origin_known)
        return NULL;
    return "This request names another site as its Host or Origin. Behind a proxy, start `warpspy view` with "
           "--allow-origin and the proxy's address.";
}
