#include "profile/disassembly.h"

#include "base/file.h"
#include "base/text.h"
#include "cuda/search.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_SECONDS 60
#define MOST_OUTPUT_BYTES (256 << 20)
#define PLACE_BEGINS "//## File \""
#define LINE_BEGINS "\", line "
#define MOST_DEPTH 64

/* A recording may be anyone's, so what it can make nvdisasm spend is bounded. */
static _Noreturn void become_nvdisasm(const char *program, const char *symbol_index, int cubin, int listing)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(cubin, STDIN_FILENO);
    dup2(listing, STDOUT_FILENO);
    dup2(listing, STDERR_FILENO);
    execl(program, program, "-c", "-gi", "-fun", symbol_index, "/dev/stdin", NULL);
    _exit(1);
}

static bool take_program(void *context, const char *path)
{
    return access(path, X_OK) == 0 && (*(char **)context = must_strdup(path));
}

static bool run(const struct code_module *module, size_t symbol, int listing, struct error *err)
{
    char *program = NULL, index[24];
    if (!search_nvdisasm(take_program, &program))
        return error_set(err, "there is no nvdisasm; install it with `pip install nvidia-cuda-nvdisasm`");
    snprintf(index, sizeof index, "%zu", symbol);
    int cubin = memfd_create("warpspy-cubin", MFD_CLOEXEC), status = 0;
    pid_t child = cubin >= 0 && file_write_all(cubin, module->bytes.at, (size_t)module->size) ? fork() : -1;
    if (!child)
        become_nvdisasm(program, index, cubin, listing);
    bool ran = child > 0 || error_errno(err, "cannot run %s", program);
    while (ran && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (ran && status)
        ran = error_set(
            err, "%s could not read it, and may be older than its compiler; name another in WARPSPY_NVDISASM",
            program);
    if (cubin >= 0)
        close(cubin);
    free(program);
    return ran;
}

struct chain {
    struct code_place places[MOST_DEPTH];
    size_t depth;
    bool used; /* By an instruction, so that the next place begins a new one. */
    struct pool files;
};

static void take_place(struct chain *chain, const char *file)
{
    const char *end = strstr(file, LINE_BEGINS);
    if (!end)
        return;
    size_t number = pool_add(&chain->files, file, (size_t)(end - file));
    chain->depth = chain->used ? 0 : (size_t)min64((int64_t)chain->depth, MOST_DEPTH - 1);
    chain->used = false;
    chain->places[chain->depth++] = (struct code_place){chain->files.items.at[number].bytes,
                                                        strtoll(end + strlen(LINE_BEGINS), NULL, 10)};
}

/* The offset is in a comment, and a semicolon ends the rest. */
static bool read_instruction(char *line, struct disassembled *instruction)
{
    char *text = line, *end = strrchr(line, ';');
    if (text_starts(line, "/*"))
        instruction->offset = strtoll(line + 2, &text, 16);
    if (!text_starts(text, "*/") || !end || end < text)
        return false;
    while (end[-1] == ' ')
        end--;
    *end = '\0';
    instruction->text = text + 2 + strspn(text + 2, " ");
    return true;
}

bool disassembly_each(const struct code_module *module, const char *kernel,
                      void (*visit)(void *context, const struct disassembled *instruction), void *context,
                      struct error *err)
{
    struct code_function function = code_locate(module, kernel);
    if (!function.kernel)
        return error_set(err, "its module does not hold it");
    free(function.kernel);
    FILE *listing = fdopen(memfd_create("warpspy-listing", MFD_CLOEXEC), "r");
    if (!listing)
        return error_errno(err, "cannot run nvdisasm");
    bool ran = run(module, function.index, fileno(listing), err);
    struct chain chain = {0};
    char *line = NULL;
    rewind(listing);
    for (size_t room = 0; ran && getline(&line, &room, listing) > 0;) {
        char *text = line + strspn(line, " \t");
        struct disassembled instruction = {.places = chain.places, .depth = chain.depth};
        if (text_starts(text, PLACE_BEGINS)) {
            take_place(&chain, text + strlen(PLACE_BEGINS));
        } else if (read_instruction(text, &instruction)) {
            visit(context, &instruction);
            chain.used = true;
        }
    }
    free(line);
    pool_free(&chain.files);
    fclose(listing);
    return ran;
}
