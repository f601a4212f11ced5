#include "cli/doctor/finding.h"
#include "jack/pipewire.h"

#include <stdarg.h>

static const struct {
    const char *topic;
    wj_examination *examine;
} examinations[] = {
    {"driver", wj_examine_driver},
    {"gpu", wj_examine_gpu},
    {"jack", wj_examine_jack},
    {"real-time", wj_examine_realtime},
    {"memory-lock", wj_examine_memory_lock},
    {"processor", wj_examine_processor},
    {"governor", wj_examine_governor},
};

wj_finding wj_found(const char *remedy, const char *format, ...)
{
    wj_finding finding = {.remedy = remedy};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.text, sizeof finding.text, format, arguments);
    va_end(arguments);
    return finding;
}

static void print(const char *topic, const wj_finding *finding)
{
    printf("%-5s %-12s %s\n", finding->remedy ? "lacks" : "ok", topic, finding->text);
    if (finding->remedy)
        printf("%-18s remedy: %s\n", "", finding->remedy);
    fflush(stdout); // a frozen GPU may hold up the next
}

wj_status wj_command_doctor(const wj_options *options, wj_error *error)
{
    if (wj_pipewire_can_stand_in(options->server) && wj_finds_no_server(options))
        return wj_fail(error, WJ_UNAVAILABLE, "no JACK server is running, and PipeWire has just stopped");
    json_t *report = options->json ? json_object() : NULL;
    for (size_t i = 0; i < sizeof examinations / sizeof *examinations; i++) {
        const char *topic = examinations[i].topic;
        const wj_finding finding = examinations[i].examine(options);
        if (!options->json) {
            print(topic, &finding);
        } else if (json_object_set_new(report, topic,
                                       json_pack("{s:b, s:s, s:s?}", "ok", !finding.remedy, "finding",
                                                 finding.text, "remedy", finding.remedy)) != 0) {
            json_decref(report);
            return wj_fail(error, WJ_FAILED, "cannot put this into JSON: %s", finding.text);
        }
    }
    return options->json ? wj_print_json(report, error) : WJ_OK;
}
