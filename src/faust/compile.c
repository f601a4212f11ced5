#include "faust/compile.h"

#include "base/cpu.h"
#include "base/message.h"
#include "faust/cache.h"
#include "faust/mistake.h"
#include "formats/file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

// Unlike a file's stamp, it is the same on two machines that have the same package.
static void hash_file(uint64_t hash[2], const char *path)
{
    struct stat info;
    char text[64] = "";
    if (stat(path, &info) == 0)
        snprintf(text, sizeof text, "%lld %lld", (long long)info.st_size, (long long)info.st_mtime);
    wj_cache_hash(hash, text);
}

// Of a compiler, together with the files that match a pattern in its folder.
static uint64_t identify(const wj_tool *tool, const char *companions)
{
    uint64_t hash[2] = {0};
    char real[PATH_MAX], folder[PATH_MAX], pattern[2 * PATH_MAX];
    glob_t found = {0};
    hash_file(hash, tool->path);
    if (companions && realpath(tool->path, real)) {
        wj_path_split(real, folder);
        snprintf(pattern, sizeof pattern, "%s/%s", folder, companions);
        if (glob(pattern, 0, NULL, &found) == 0)
            for (size_t i = 0; i < found.gl_pathc; i++)
                hash_file(hash, found.gl_pathv[i]);
        globfree(&found);
    }
    return hash[0] | 1;
}

static wj_status lack(const char *what, const char *remedy, wj_error *error)
{
    char folder[PATH_MAX];
    return wj_fail(error, WJ_FAILED, "%s is not installed (%s), and this program is not in the cache %s",
                   what, remedy, wj_cache_folder(folder));
}

static wj_status run_faust(wj_tool *faust, wj_faust_source *source, wj_blob *c, wj_error *error)
{
    bool succeeded = false;
    WJ_TRY(wj_tool_open(faust, error));
    for (size_t i = 0; i < source->count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%zu.dsp", i);
        WJ_TRY(wj_tool_write(faust, name, source->files[i].text, error));
    }
    WJ_TRY(wj_tool_run(faust, WJ_FAUST_ARGUMENTS, &succeeded, error));
    return succeeded ? wj_tool_read(faust, "out", c, error) : wj_faust_report_mistake(faust, source, error);
}

wj_status wj_faust_compile_source(wj_faust_source *source, wj_blob *c, wj_error *error)
{
    wj_tool faust = {.name = "Faust"};
    wj_cache_key key = {.kind = ".faust",
                        .compiler =
                            wj_tool_find(&faust, "faust") ? identify(&faust, "../share/faust/*.lib") : 0};
    wj_cache_hash(key.content, WJ_FAUST_ARGUMENTS);
    for (size_t i = 0; i < source->count; i++)
        wj_cache_hash(key.content, source->files[i].text);
    if (wj_cache_load(&key, c))
        return WJ_OK;
    if (!key.compiler)
        return lack("Faust", "Debian's package is faust", error);
    const wj_status status = run_faust(&faust, source, c, error);
    wj_tool_close(&faust);
    if (status == WJ_OK)
        wj_cache_store(&key, *c);
    return status;
}

static wj_status run_compiler(wj_tool *tool, const char *arguments, const char *text, wj_blob *code,
                              wj_error *error)
{
    bool succeeded = false;
    WJ_TRY(wj_tool_open(tool, error));
    WJ_TRY(wj_tool_write(tool, "program.c", text, error));
    WJ_TRY(wj_tool_run(tool, arguments, &succeeded, error));
    if (succeeded)
        return wj_tool_read(tool, "out", code, error);
    const char *complaint = strstr(tool->log, "error") ? strstr(tool->log, "error") : tool->log;
    return wj_fail(error, WJ_FAILED, "%s failed: %.*s", tool->name, (int)strcspn(complaint, "\n"), complaint);
}

// `key` has the target so far.
static wj_status compile(wj_tool *tool, wj_cache_key key, const char *arguments, const char *text,
                         const char *remedy, wj_blob *code, wj_error *error)
{
    wj_cache_hash(key.content, arguments);
    wj_cache_hash(key.content, text);
    if (wj_cache_load(&key, code))
        return WJ_OK;
    if (!key.compiler)
        return lack(tool->name, remedy, error);
    const wj_status status = run_compiler(tool, arguments, text, code, error);
    wj_tool_close(tool);
    if (status == WJ_OK)
        wj_cache_store(&key, *code);
    return status;
}

// No product is fused with a sum, here or on the GPU, since feedback would magnify the difference.
wj_status wj_faust_compile_for_cpu(const char *text, wj_blob *library, wj_error *error)
{
    const char *command = wj_setting_or("CC", "cc");
    const size_t length = strcspn(command, " ");
    char program[PATH_MAX], arguments[2 * PATH_MAX];
    wj_cpu cpu;
    struct utsname system = {0};
    WJ_TRY(wj_cpu_find(&cpu, error));
    uname(&system);
    snprintf(program, sizeof program, "%.*s", (int)length, command);
    snprintf(arguments, sizeof arguments,
             "%s -O2 %s -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing "
             "-D_GNU_SOURCE -w -fPIC -shared -s -o out program.c -lm",
             command + length, cpu.has_avx2 ? "-mavx2" : "");
    wj_tool cc = {.name = "the C compiler"};
    wj_cache_key key = {.kind = ".cpu", .compiler = wj_tool_find(&cc, program) ? identify(&cc, NULL) : 0};
    wj_cache_hash(key.content, system.machine);
    return compile(&cc, key, arguments, text, "Debian's packages are gcc and libc6-dev", library, error);
}

// NVRTC is a library, so a small program of ours holds it. That tells its version, or fails to start without
// it.
static uint64_t identify_nvrtc(wj_tool *nvrtc)
{
    static uint64_t identity[2];
    wj_error absent;
    bool succeeded = false;
    if (!wj_find_module("gpu", "warpjack-nvrtc", nvrtc->path))
        return 0;
    if (identity[0])
        return identity[0];
    wj_tool probe = *nvrtc;
    if (wj_tool_open(&probe, &absent) == WJ_OK && wj_tool_run(&probe, "", &succeeded, &absent) == WJ_OK &&
        succeeded)
        wj_cache_hash(identity, probe.log);
    wj_tool_close(&probe);
    return identity[0];
}

wj_status wj_faust_compile_for_gpu(const char *text, int architecture, wj_blob *cubin, wj_error *error)
{
    char arguments[128];
    snprintf(arguments, sizeof arguments, "program.c out -arch=sm_%d -fmad=false -ftz=true -w", architecture);
    wj_tool nvrtc = {.name = "NVRTC"};
    const wj_cache_key key = {.kind = ".gpu", .compiler = identify_nvrtc(&nvrtc)};
    return compile(&nvrtc, key, arguments, text, "libnvrtc comes with the CUDA toolkit", cubin, error);
}
