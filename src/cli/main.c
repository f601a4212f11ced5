#include "base/message.h"
#include "cli/child/child.h"
#include "cli/commands.h"
#include "jack/pipewire.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_BAD_INPUT = 2 };

static const struct {
    const char *name, *operand, *summary;
    wj_status (*run)(const wj_options *options, wj_error *error);
    bool joins_jack; // and gives WJ_UNAVAILABLE if there is no server
} commands[WJ_COMMAND_COUNT] = {
    [WJ_RUN] = {"run", "PRESET", "plays live, as a JACK client", wj_command_run, true},
    [WJ_RENDER] = {"render", "PRESET", "works through files, as fast as it goes", wj_command_render},
    [WJ_CHECK] = {"check", "PRESET", "validates, and prints paths, peak gains, latency and memory",
                  wj_command_check},
    [WJ_RESPONSE] = {"response", "PRESET", "gives gain, phase and delay from each input to each output",
                     wj_command_response},
    [WJ_MEASURE] = {"measure", "", "sweeps loudspeakers or a rig, and saves the impulse responses",
                    wj_command_measure, true},
    [WJ_IMPORT] = {"import", "FILE", "makes a preset of a CamillaDSP, BruteFIR or jconvolver configuration",
                   wj_command_import},
    [WJ_PLUGINS] = {"plugins", "[NAME|URI]", "lists the plugins, or describes or validates one",
                    wj_command_plugins},
    [WJ_PRESETS] = {"presets", "", "lists the presets that can be named without a path", wj_command_presets},
    [WJ_BENCH] = {"bench", "[NAME|FILE]", "times a workload, or tells whether a preset will hold live",
                  wj_command_bench, true},
    [WJ_DOCTOR] = {"doctor", "", "tells what this machine has and lacks, with remedies", wj_command_doctor,
                   true},
};

static void print_usage(FILE *to)
{
    fputs("usage: warpjack COMMAND [OPTIONS]\n\n", to);
    for (int i = 0; i < WJ_COMMAND_COUNT; i++)
        fprintf(to, "  %-8s %-11s %s\n", commands[i].name, commands[i].operand, commands[i].summary);
    fputs("\n'warpjack COMMAND --help' lists a command's options, and 'warpjack --version' gives the "
          "version.\n",
          to);
}

static wj_status run_command(wj_subcommand command, const wj_options *options, wj_error *error)
{
    const char *name = commands[command].name, *operand = commands[command].operand;
    if (options->help) {
        printf("usage: warpjack %s %s%s[OPTIONS]\nIt %s.\n\n", name, operand, *operand ? " " : "",
               commands[command].summary);
        wj_options_print_help(command);
        return WJ_OK;
    }
    if (options->operand && !*operand)
        return wj_fail(error, WJ_BAD_INPUT, "'%s' is one argument too many", options->operand);
    if (!options->operand && *operand && *operand != '[')
        return wj_fail(error, WJ_BAD_INPUT, "name a %s, as in 'warpjack %s rig.yaml'",
                       command == WJ_IMPORT ? "configuration" : "preset", name);
    return commands[command].run(options, error);
}

// A process cannot change its libjack, so it takes a new one to reach PipeWire.
static wj_status restart_under_pipewire(int count, char **arguments, wj_error *error)
{
    wj_log("no jackd is running, but PipeWire is; joining it through pw-jack");
    wj_pipewire_restart(count, arguments);
    *error = (wj_error){0};
    return wj_fail(error, WJ_FAILED, "cannot start pw-jack: %s", strerror(errno));
}

static wj_status dispatch(int count, char **arguments, wj_error *error)
{
    if (strcmp(arguments[0], "--version") == 0) {
        puts("warpjack " WJ_VERSION);
        return WJ_OK;
    }
    if (strcmp(arguments[0], "--help") == 0 || strcmp(arguments[0], "-h") == 0 ||
        strcmp(arguments[0], "help") == 0) {
        print_usage(stdout);
        return WJ_OK;
    }
    wj_guess guess = {.word = arguments[0]};
    wj_guess_offer(&guess, "--version");
    wj_guess_offer(&guess, "--help");
    for (wj_subcommand command = 0; command < WJ_COMMAND_COUNT; command++) {
        wj_guess_offer(&guess, commands[command].name);
        if (strcmp(arguments[0], commands[command].name) != 0)
            continue;
        wj_options options;
        wj_status status = wj_options_parse(command, count, arguments, &options, error);
        if (status == WJ_OK)
            status = run_command(command, &options, error);
        if (status == WJ_UNAVAILABLE && commands[command].joins_jack &&
            wj_pipewire_can_stand_in(options.server))
            status = restart_under_pipewire(count, arguments, error);
        free(options.settings);
        return status;
    }
    return wj_fail(error, WJ_BAD_INPUT, "there is no command '%s'%s", arguments[0],
                   wj_say_guess(&guess).text);
}

int main(int argc, char **argv)
{
    // Have a closed pipe or a file size limit come back as a failed write.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }

    if (strcmp(argv[1], WJ_CHILD_ARGUMENT) == 0)
        wj_child_main();

    wj_error error = {0};
    wj_status status = dispatch(argc - 1, argv + 1, &error);
    wj_end_spare_child();
    if (status == WJ_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = wj_fail(&error, WJ_FAILED, "cannot write to standard output: %s", strerror(errno));
    if (status == WJ_OK)
        return EXIT_SUCCESS;
    if (error.message[0])
        wj_log("%s", error.message);
    return status == WJ_BAD_INPUT || status == WJ_NO_MEMORY ? EXIT_BAD_INPUT : EXIT_FAILURE;
}
