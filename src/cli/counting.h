/* The options for counters and sampling, and the checks that come before a program starts. */
#pragma once

#include "cli/args.h"
#include "metrics/catalogue.h"
#include "protocol/settings.h"

extern const struct option_group counting_group;

/* After recording_settings: completes and checks the settings from those options. Bad usage exits here. */
void counting_settings(const struct args *args, struct settings *settings);
/* A part of that. Every -m adds names, and every --kernels adds a scope that has them all. */
void counting_join_scopes(const struct args *args, struct settings *settings);
/* The checks alone: names, filters, and what cannot be had together. Needs no GPU. */
bool counting_check(const struct settings *settings, struct error *err);

struct counting_chip {
    struct cupti cupti;
    struct perfworks api;
    struct catalogue catalogue; /* Close it, also after a failure. */
};

/* `cupti` is a file, a folder or NULL. Without a `name`, CUDA is started to find the first GPU's chip. */
bool counting_open_chip(struct counting_chip *chip, const char *cupti, const char *name, struct error *err);
