// warpjack-nvrtc SOURCE CUBIN [OPTION...] compiles one file. Without arguments it prints NVRTC's version.
//
// As a program of its own, NVRTC can be given limits, and takes none of the host's memory.
#include <nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

_Noreturn static void fail(const char *what, const char *detail)
{
    fprintf(stderr, "error: %s: %s\n", what, detail);
    exit(EXIT_FAILURE);
}

static void check(nvrtcResult code)
{
    if (code != NVRTC_SUCCESS)
        fail("NVRTC", code == NVRTC_ERROR_OUT_OF_MEMORY ? "out of memory" : nvrtcGetErrorString(code));
}

static char *take_memory(size_t bytes)
{
    char *memory = calloc(bytes + 1, 1);
    if (!memory)
        fail("NVRTC", "out of memory");
    return memory;
}

static nvrtcProgram read_program(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    nvrtcProgram program = NULL;
    if (!file || getdelim(&text, &(size_t){0}, '\0', file) < 0)
        fail("cannot read", path);
    check(nvrtcCreateProgram(&program, text, path, 0, NULL, NULL));
    free(text);
    fclose(file);
    return program;
}

static void print_log(nvrtcProgram program)
{
    size_t bytes = 0;
    check(nvrtcGetProgramLogSize(program, &bytes));
    char *log = take_memory(bytes);
    check(nvrtcGetProgramLog(program, log));
    fputs(log, stderr);
    free(log);
}

static void write_cubin(nvrtcProgram program, const char *path)
{
    size_t bytes = 0;
    check(nvrtcGetCUBINSize(program, &bytes));
    char *cubin = take_memory(bytes);
    check(nvrtcGetCUBIN(program, cubin));
    FILE *file = fopen(path, "w");
    if (!file || fwrite(cubin, 1, bytes, file) != bytes || fclose(file) != 0)
        fail("cannot write", path);
    free(cubin);
}

int main(int count, char **arguments)
{
    if (count < 3) {
        int major = 0, minor = 0;
        check(nvrtcVersion(&major, &minor));
        printf("NVRTC %d.%d\n", major, minor);
        return EXIT_SUCCESS;
    }
    nvrtcProgram program = read_program(arguments[1]);
    const nvrtcResult code = nvrtcCompileProgram(program, count - 3, (const char *const *)arguments + 3);
    print_log(program);
    check(code);
    write_cubin(program, arguments[2]);
    check(nvrtcDestroyProgram(&program));
    return EXIT_SUCCESS;
}
