#include "output/screen.h"

#include "base/safe_text.h"
#include "base/text.h"
#include "output/printer.h"

#include <locale.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

size_t screen_width(FILE *file)
{
    const char *columns = getenv("COLUMNS");
    struct winsize size;
    int64_t width;
    if (columns && text_to_int(columns, &width) && width > 0)
        return (size_t)min64(width, SCREEN_UNLIMITED);
    return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SCREEN_UNLIMITED;
}

bool screen_has_styles(FILE *file)
{
    const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
    return isatty(fileno(file)) && terminal && !text_equals(terminal, "dumb") && !(no_color && *no_color);
}

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Steps over one character of valid UTF-8, and returns the columns that it takes. */
static size_t step(const char **text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *start = (*text)++;
    while ((**text & 0xc0) == 0x80)
        ++*text;
    if (*text == start + 1)
        return 1;
    pthread_once(&once, load_utf8);
    locale_t before = uselocale(utf8);
    wchar_t wide = 0;
    mbrtowc(&wide, start, (size_t)(*text - start), &(mbstate_t){0});
    int width = wcwidth(wide);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

static size_t measure(const char *line, const char *end)
{
    size_t width = 0;
    while (line < end)
        width += step(&line);
    return width;
}

size_t screen_measure(const char *text)
{
    if (printer_is_plain(text, ""))
        return strlen(text);
    char *line = safe_text_line(text);
    size_t width = measure(line, strchr(line, '\0'));
    free(line);
    return width;
}

/* Names differ at their ends as often as at their starts, so both are kept. */
static size_t put_cut(FILE *file, const char *line, size_t whole, size_t width)
{
    size_t room = width > SCREEN_ELLIPSIS_WIDTH ? width - SCREEN_ELLIPSIS_WIDTH : 0, head = 0;
    const char *at = line;
    for (const char *next = at; head + step(&next) <= room - room / 2;)
        head += step(&at);
    fprintf(file, "%.*s" SCREEN_ELLIPSIS, (int)(at - line), line);
    size_t tail = whole - head;
    while (head + tail > room)
        tail -= step(&at);
    fputs_unlocked(at, file);
    return head + SCREEN_ELLIPSIS_WIDTH + tail;
}

size_t screen_put(FILE *file, const char *text, size_t width)
{
    char *escaped = printer_is_plain(text, "") ? NULL : safe_text_line(text);
    const char *line = escaped ? escaped : text;
    size_t taken = escaped ? measure(line, strchr(line, '\0')) : strlen(line);
    if (taken <= width)
        fputs_unlocked(line, file);
    else
        taken = put_cut(file, line, taken, width);
    free(escaped);
    return taken;
}

void screen_put_wrapped(FILE *file, const char *text, size_t indent, size_t width)
{
    char *line = safe_text_line(text);
    size_t column = indent;
    for (const char *at = line, *end; *at; at = end) {
        const char *word = at + strspn(at, " ");
        end = strchrnul(word, ' ');
        if (column > indent && column + measure(at, end) > width) {
            fprintf(file, "\n%*s", (int)indent, "");
            column = indent;
            at = word;
        }
        fwrite_unlocked(at, 1, (size_t)(end - at), file);
        column += measure(at, end);
    }
    putc_unlocked('\n', file);
    free(line);
}

void screen_pad(FILE *file, size_t spaces)
{
    while (spaces--)
        putc_unlocked(' ', file);
}
