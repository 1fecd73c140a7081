#include "base/safe_text.h"
#include "capture/cupti_check.h"
#include "capture/install.h"
#include "cli/args.h"
#include "cli/checkup.h"
#include "cli/fail.h"
#include "cuda/cupti.h"
#include "cuda/driver.h"
#include "cuda/slots.h"

#include <stdarg.h>
#include <stdio.h>

static bool broken;

void checkup_say(enum verdict verdict, const char *subject, const char *format, ...)
{
    static const char *const words[] = {"ok", "limited", "FAILED"};
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char *line = safe_text_line(text);
    printf("%-8s %-15s %s\n", words[verdict], subject, line);
    fflush(stdout);
    free(line);
    broken |= verdict == VERDICT_BROKEN;
}

static void check_agent(void)
{
    struct error err;
    char *agent = install_find(INSTALL_AGENT, &err);
    checkup_say(agent ? VERDICT_OK : VERDICT_BROKEN, "Agent", "%s", agent ? agent : err.text);
    free(agent);
}

static bool check_driver(void)
{
    struct cupti_check check = cupti_check_run(NULL);
    if (check.outcome == CUPTI_CHECK_NO_DRIVER)
        checkup_say(VERDICT_BROKEN, "Driver", "%s", check.problem.text);
    else if (check.driver_version)
        checkup_say(VERDICT_OK, "Driver", "runs CUDA up to %d.%d", check.driver_version / 1000,
                    check.driver_version / 10 % 100);
    if (check.outcome == CUPTI_CHECK_OK)
        checkup_say(VERDICT_OK, "GPU", "%d visible, the first a %s", check.gpus, check.first_gpu);
    else if (check.outcome != CUPTI_CHECK_NO_DRIVER)
        checkup_say(VERDICT_BROKEN, "GPU", "%s", check.problem.text);
    return check.outcome == CUPTI_CHECK_OK;
}

static bool check_light(void)
{
    struct driver driver;
    struct error err;
    bool works = driver_load(&driver, &err) && slots_prove(driver.handle, &err);
    if (works)
        checkup_say(VERDICT_OK, "Light engine", "the driver's launches can be followed without CUPTI");
    else
        checkup_say(VERDICT_LIMITED, "Light engine", "%s; leave out --light", err.text);
    return works;
}

/* The choice may rest on a cached verdict, so the chosen copy is tried afresh. */
static bool check_cupti(const char *given, char path[static PATH_MAX])
{
    char version[32];
    struct cupti_check check = cupti_check_choose(given, NULL, path);
    if (check.outcome == CUPTI_CHECK_OK)
        check = cupti_check_run(path);
    cupti_version_text(check.cupti_version, version);
    if (check.outcome == CUPTI_CHECK_OK)
        checkup_say(VERDICT_OK, "CUPTI", "%s at %s can trace", version, path);
    else
        checkup_say(VERDICT_BROKEN, "CUPTI", "%s", check.problem.text);
    return check.outcome == CUPTI_CHECK_OK;
}

static int run(struct args *args)
{
    char path[PATH_MAX];
    const char *given = args_get(args, "cupti");
    if (args->operand_count)
        args_fail(args, "doctor takes no operands");
    check_agent();
    bool has_gpu = check_driver(), light = has_gpu && check_light() && !broken;
    const char *cupti = has_gpu && check_cupti(given ? given : getenv("WARPSPY_CUPTI"), path) ? path : NULL;
#define REGISTERED(name) check_##name(cupti);
#include "registry/checks.h"
#undef REGISTERED
    puts(broken && light && !cupti ? "\nPrograms can be profiled here only with --light until that is fixed."
         : broken ? "\nPrograms cannot be profiled here until that is fixed. Profiles can still be read."
                  : "\nPrograms can be profiled here.");
    return broken ? STATUS_FAILED : STATUS_OK;
}

static const struct option_group group = {
    "Options", (const struct option_spec[]){{"cupti", 0, "PATH", "check this CUPTI library or folder"}, {0}}};

const struct verb verb_doctor = {
    .name = "doctor",
    .summary = "Say what works on this machine, and how to fix what does not",
    .details = "Exits 1 if programs cannot be profiled here.",
    .groups = (const struct option_group *const[]){&group, NULL},
    .run = run,
};
