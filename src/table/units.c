#include "table/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(1) static struct shown show(const char *format, ...)
{
    struct shown shown;
    va_list args;
    va_start(args, format);
    vsnprintf(shown.text, sizeof shown.text, format, args);
    va_end(args);
    return shown;
}

/* Three significant digits, in the largest of the NULL-ended units that leaves a whole part. */
static struct shown scaled(double value, double step, const char *const *units)
{
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return show("%.*f %s", decimals, value, units[unit]);
}

static struct shown grouped(int64_t value)
{
    struct shown shown;
    char digits[24], *out = shown.text;
    int length = snprintf(digits, sizeof digits, "%" PRId64, value);
    for (int i = 0; i < length; i++) {
        if (i > (value < 0) && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return shown;
}

static struct shown percent(double share)
{
    return share > 0 && share < 0.0005 ? show("<0.1%%") : show("%.1f%%", share * 100);
}

struct shown units_show(enum unit unit, const struct cell *cell)
{
    static const char *const times[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    static const char *const rates[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL};
    static const char *const flops[] = {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", NULL};
    if (!cell->known)
        return show("-");
    switch (unit) {
    case UNIT_COUNT:
        return grouped(cell->integer);
    case UNIT_NS:
        return scaled((double)cell->integer, 1000, times);
    case UNIT_TIME:
        return show("%.3f ms", (double)cell->integer / (double)NS_PER_MS);
    case UNIT_BYTES:
        return scaled((double)cell->integer, 1024, sizes);
    case UNIT_ADDRESS:
        return show("0x%" PRIx64, (uint64_t)cell->integer);
    case UNIT_FLAG:
        return show("%s", cell->integer ? "yes" : "no");
    case UNIT_REAL:
        return show(fabs(cell->real) >= 1e6 && fabs(cell->real) < 1e18 ? "%.0f" : "%.6g", cell->real);
    case UNIT_SHARE:
        return percent(cell->real);
    case UNIT_BYTES_PER_S:
        return scaled(cell->real, 1000, rates);
    case UNIT_FLOPS_PER_S:
        return scaled(cell->real, 1000, flops);
    default:
        return show("%" PRId64, cell->integer);
    }
}

static struct shown show_integer(enum unit unit, int64_t value)
{
    return units_show(unit, &(struct cell){.known = value != UNKNOWN, .integer = value});
}

struct shown units_count(int64_t count)
{
    return show_integer(UNIT_COUNT, count);
}

struct shown units_ns(int64_t ns)
{
    return show_integer(UNIT_NS, ns);
}

struct shown units_bytes(int64_t bytes)
{
    return show_integer(UNIT_BYTES, bytes);
}

struct shown units_share(double share)
{
    return units_show(UNIT_SHARE, &(struct cell){.known = isfinite(share), .real = share});
}
