#include "monitor/outlet.h"

#include "base/draft.h"
#include "base/file.h"
#include "base/text.h"
#include "monitor/exposition.h"
#include "server/guard.h"
#include "server/request.h"

#include <civetweb.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

#define FILE_PERIOD_NS (5 * NS_PER_S)
#define LOOPBACK "127.0.0.1"

struct outlet {
    char *path; /* NULL for an address. */
    int64_t written_at;
    char host[NI_MAXHOST + 2]; /* As in a URL. */
    int port;
    char url[NI_MAXHOST + 32];
    struct mg_context *server;
    pthread_mutex_t lock;
    char *text;
};

static bool check_file(struct outlet *outlet, const char *typed, struct error *err)
{
    char *here = getcwd(NULL, 0), start[sizeof EXPOSITION_START];
    outlet->path = *typed == '/' || !here ? must_strdup(typed) : must_asprintf("%s/%s", here, typed);
    free(here);
    struct stat info;
    if (stat(outlet->path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(err, "%s is not a plain file; name one, such as warpspy.prom", typed);
    if (draft_would_replace(outlet->path) &&
        (file_read_small(outlet->path, start, sizeof start) < 0 || !text_equals(start, EXPOSITION_START)))
        return error_set(err, "%s holds something else than warpspy's metrics; name another file", typed);
    struct draft draft;
    if (!draft_open(&draft, outlet->path, 0666, err))
        return error_set(err, "cannot write %s: %s", typed, err->text);
    draft_close(&draft, false, err);
    return true;
}

/* A port that is taken should cost no run. */
static bool check_address(struct outlet *outlet, const char *host, const char *port, struct error *err)
{
    struct addrinfo *all, *chosen;
    int problem = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all);
    if (problem)
        return error_set(err, "cannot find the host '%s': %s", host, gai_strerror(problem));
    for (chosen = all; chosen->ai_family != AF_INET && chosen->ai_next;)
        chosen = chosen->ai_next;
    char digits[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, digits, sizeof digits, NULL, 0, NI_NUMERICHOST);
    snprintf(outlet->host, sizeof outlet->host, chosen->ai_family == AF_INET ? "%s" : "[%s]", digits);
    int trial = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(trial, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool bound = bind(trial, chosen->ai_addr, chosen->ai_addrlen) == 0;
    if (!bound)
        error_set(err, "cannot listen on %s:%s: %s. Choose another %s", outlet->host, port, strerror(errno),
                  errno == EADDRNOTAVAIL ? "address, which this host has" : "port");
    close(trial);
    freeaddrinfo(all);
    return bound;
}

static bool read_address(struct outlet *outlet, char *text, struct error *err)
{
    char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    int64_t number;
    if (!text_to_int(port, &number))
        return error_set(err,
                         "'%s' is neither a port, such as 9464, nor clearly a file, such as ./%s or %s.prom",
                         text, text, text);
    if (number < 0 || number > UINT16_MAX)
        return error_set(err, "a port is from 1 to 65535, or 0 for any that is free");
    if (colon == text)
        return error_set(err,
                         "'%s' names no host: give %s for this host alone, or 0.0.0.0:%s for the network",
                         text, port, port);
    char digits[8];
    snprintf(digits, sizeof digits, "%d", outlet->port = (int)number);
    if (colon && *text == '[' && colon[-1] == ']')
        text++, colon--;
    if (colon)
        *colon = '\0';
    return check_address(outlet, colon ? text : LOOPBACK, digits, err);
}

struct outlet *outlet_new(const char *typed, struct error *err)
{
    struct outlet *outlet = must_calloc(1, sizeof *outlet);
    *outlet = (struct outlet){.lock = PTHREAD_MUTEX_INITIALIZER, .text = must_strdup("")};
    char *text = must_strdup(typed + strspn(typed, " \t"));
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    bool is_file = strchr(text, '/') || (strcasestr(text, ".prom") && !strchr(text, ':'));
    bool usable = strstr(text, "://") ? error_set(err, "give [HOST:]PORT, such as 9464, and not a URL")
                  : is_file           ? check_file(outlet, text, err)
                                      : read_address(outlet, text, err);
    free(text);
    if (usable)
        return outlet;
    outlet_free(outlet);
    return NULL;
}

static int answer(struct mg_connection *connection, int status, const char *text)
{
    request_send(connection, status,
                 status == 200 ? "text/plain; version=0.0.4; charset=utf-8" : "text/plain", text,
                 strlen(text));
    return status;
}

/* Answers every request, so that civetweb itself never serves a file. A web page could reach a loopback
 * address under a name of its own. */
static int serve(struct mg_connection *connection)
{
    const struct mg_request_info *request = mg_get_request_info(connection);
    struct outlet *outlet = request->user_data;
    const char *host = mg_get_header(connection, "Host");
    if (host && guard_is_loopback(outlet->host) && !guard_is_loopback(host))
        return answer(connection, 403, "Ask for localhost or 127.0.0.1, or give --prometheus a HOST.\n");
    if (!request->local_uri || !text_equals(request->local_uri, "/metrics"))
        return answer(connection, 404, "There is only /metrics.\n");
    if (!text_equals(request->request_method, "GET") && !text_equals(request->request_method, "HEAD"))
        return answer(connection, 405, "There is only GET.\n");
    pthread_mutex_lock(&outlet->lock);
    char *text = must_strdup(outlet->text);
    pthread_mutex_unlock(&outlet->lock);
    answer(connection, 200, text);
    free(text);
    return 200;
}

bool outlet_start(struct outlet *outlet, struct error *err)
{
    if (outlet->path)
        return true;
    char address[sizeof outlet->host + 8];
    snprintf(address, sizeof address, "%s:%d", outlet->host, outlet->port);
    const char *settings[] = {"listening_ports",    address, "num_threads", "4",
                              "request_timeout_ms", "5000",  NULL};
    mg_init_library(0);
    outlet->server = mg_start(&(struct mg_callbacks){.begin_request = serve}, outlet, settings);
    struct mg_server_port port;
    if (!outlet->server || mg_get_server_ports(outlet->server, 1, &port) != 1)
        return error_set(err, "cannot listen on %s. Choose another port", address);
    snprintf(outlet->url, sizeof outlet->url, "http://%s:%d/metrics", outlet->host, port.port);
    return true;
}

const char *outlet_name(const struct outlet *outlet)
{
    return outlet->path ? outlet->path : outlet->url;
}

bool outlet_publish(struct outlet *outlet, char *text, bool is_last, struct error *err)
{
    pthread_mutex_lock(&outlet->lock);
    free(outlet->text);
    outlet->text = text;
    pthread_mutex_unlock(&outlet->lock);
    if (!outlet->path ||
        (!is_last && outlet->written_at && clock_steady() - outlet->written_at < FILE_PERIOD_NS))
        return true;
    outlet->written_at = clock_steady();
    struct draft draft;
    if (!draft_open(&draft, outlet->path, 0666, err))
        return false;
    fputs(text, draft.file);
    return draft_close(&draft, true, err);
}

void outlet_free(struct outlet *outlet)
{
    if (!outlet)
        return;
    if (outlet->server)
        mg_stop(outlet->server);
    free(outlet->path);
    free(outlet->text);
    free(outlet);
}
