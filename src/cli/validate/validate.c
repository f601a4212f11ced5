// The cases that a plugin is put through: its example, and then each key at the ends of its range.
#include "cli/validate/validate.h"

#include "cli/scratch.h"
#include "faust/program.h"
#include "plugins/builtin.h"
#include "preset/params.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_ALLOCATION = 64 << 20 };

typedef struct validation {
    const wj_plugin *plugin;
    wj_arena arena;
    wj_engine engines[2];
    size_t engine_count;
    wj_trial trial;
    size_t passed, failed, untried;
} validation;

static void try_case(validation *self, const char *setting)
{
    // The name goes out first, in case the plugin crashes.
    printf("  %-36s ", setting ? strchr(setting, '/') + 1 : "the example");
    fflush(stdout);
    wj_trial trial = self->trial;
    trial.source.settings = &setting;
    trial.source.setting_count = setting != NULL;
    wj_verdict verdict;
    wj_error fault = {0};
    (void)wj_reach_verdict(&trial, self->engines, self->engine_count, self->plugin->output == WJ_PORT_FRAMES,
                           &verdict, &fault);
    if (!setting && fault.status == WJ_OK && verdict.overflows)
        (void)wj_fail(&fault, WJ_FAILED, "it gives infinity");

    const bool has_failed = fault.status == WJ_FAILED || (fault.status != WJ_OK && !setting);
    ++*(has_failed ? &self->failed : fault.status == WJ_OK ? &self->passed : &self->untried);
    if (has_failed)
        printf("FAILED: %s\n", fault.message);
    else if (fault.status == WJ_NO_MEMORY)
        puts("too large to try");
    else if (fault.status != WJ_OK)
        printf("refused: %s\n", fault.message);
    else if (verdict.overflows)
        puts("no NaN, but it overflows, so the runs were not compared");
    else if (verdict.is_silent)
        puts("ok, but the output is all zeros");
    else if (isinf(verdict.worst_db))
        puts("ok, bit for bit");
    else
        printf("ok, to %.0f dB\n", verdict.worst_db);
}

static wj_status try_key(void *context, const wj_target *leaf, const char *address)
{
    validation *self = context;
    const wj_param *param = leaf->param;
    if (!wj_target_has_numbers(leaf) || param->flags & (WJ_READOUT | WJ_PRESET_ONLY | WJ_TRIGGER))
        return WJ_OK;
    wj_phrase part;
    snprintf(part.text, sizeof part.text, "%s%s", address,
             param->length || param->flags & WJ_LIST ? "/1" : "");
    self->trial.live_address = param->flags & WJ_LIVE ? part.text : NULL;
    self->trial.later = wj_number(leaf->value);
    const size_t count = param->type == WJ_CHOICE ? (size_t)leaf->range.max + 1 : 2;
    for (size_t i = 0; i < count; i++) {
        char setting[2 * sizeof part.text];
        if (param->type == WJ_CHOICE)
            snprintf(setting, sizeof setting, "%s=%s", part.text, param->choices[i]);
        else
            snprintf(setting, sizeof setting, "%s=%s", part.text,
                     wj_say_number(i ? leaf->range.max : leaf->range.min).text);
        try_case(self, setting);
    }
    self->trial.live_address = NULL;
    return WJ_OK;
}

static const char *find_example(validation *self)
{
    const wj_plugin *plugin = self->plugin;
    const char *example =
        plugin->example
            ? plugin->example
            : wj_arena_print(&self->arena, "%snode: {plugin: \"%s\"}",
                             plugin->input == WJ_PORT_FRAMES ? "frames: {plugin: frame, length: 53}\n" : "",
                             plugin->name);
    char *indented = example ? wj_arena_allocate(&self->arena, 2, strlen(example) + 1) : NULL;
    for (char *end = indented; end && *example; example++)
        end = *example == '\n' ? stpcpy(end, "\n ") : mempcpy(end, example, 1);
    return indented;
}

// Reads the example, finds the node under test, and sends its output to where a trial looks for it.
static wj_status prepare(validation *self, wj_preset **preset, wj_error *error)
{
    wj_preset_source *source = &self->trial.source;
    const char *example = find_example(self), *rest = "version: 1\ninputs: 2\noutput:";
    source->text = example ? wj_arena_print(&self->arena, "nodes:\n %s\n%s none", example, rest) : NULL;
    if (!source->text)
        return wj_out_of_memory(error);
    if (wj_preset_load(source, preset, error) != WJ_OK)
        return wj_within(error, "%s needs an 'example' in its descriptor that loads", self->plugin->name);
    size_t count = (*preset)->node_count;
    while (count > 0 && (*preset)->nodes[count - 1].is_implied)
        count--;
    if (count == 0 || (*preset)->nodes[count - 1].plugin != self->plugin)
        return wj_fail(error, WJ_BAD_INPUT, "the example of %s must end with a node of that plugin",
                       self->plugin->name);
    self->trial.node = count - 1;
    const wj_port output = self->plugin->output;
    source->text = wj_arena_print(
        &self->arena, "nodes:\n %s\n%s%s %s", example,
        output == WJ_PORT_FRAMES ? " validate-probe: {plugin: validate-probe}\n" : "", rest,
        output == WJ_PORT_SIGNAL && !(self->plugin->flags & WJ_MIDI_ONLY) ? (*preset)->nodes[count - 1].name
                                                                          : "none");
    return source->text ? WJ_OK : wj_out_of_memory(error);
}

static wj_status try_all(void *context, wj_error *error)
{
    validation *self = context;
    wj_preset *preset = NULL;
    if (wj_write_example_files(error) == WJ_OK && prepare(self, &preset, error) == WJ_OK) {
        const wj_node_spec *spec = &preset->nodes[self->trial.node];
        try_case(self, NULL);
        const size_t rows = self->failed ? 0 : wj_table_rows(self->plugin->params);
        for (size_t row = 0; row < rows; row++) {
            const wj_target target = wj_preset_target(preset, self->trial.node, row);
            wj_phrase address;
            snprintf(address.text, sizeof address.text, "%s/%s", spec->name, target.param->name);
            (void)wj_target_visit(&target, address.text, try_key, self);
        }
    }
    wj_preset_free(preset);
    return error->status;
}

static wj_status open_engines(validation *self, const wj_options *options, wj_error *error)
{
    wj_engine *other = &self->engines[1];
    WJ_TRY(wj_engine_init(&self->engines[0], &wj_cpu_backend, error));
    self->engine_count = 1;
    WJ_TRY(wj_choose_engine(options, other, error));
    if (other->backend->is_device &&
        (other->backend->find_half(other->backend, self->plugin) || self->plugin->flags & WJ_ANY_BACKEND)) {
        self->engine_count = 2;
        printf("%s, on the CPU and on %s:\n", self->plugin->name, other->backend->description);
        return WJ_OK;
    }
    if (other->backend->is_device)
        printf("%s, on the CPU, since it has no CUDA half:\n", self->plugin->name);
    else
        printf("%s, on the CPU alone, so no CUDA half is checked:\n", self->plugin->name);
    if (!other->backend->is_device)
        wj_announce_engine(options, other);
    wj_engine_close(other);
    return WJ_OK;
}

static wj_status add_probe(validation *self, wj_catalogue catalogue, wj_error *error)
{
    size_t count = 0;
    while (catalogue[count])
        count++;
    const wj_plugin **longer = wj_arena_allocate(&self->arena, count + 2, sizeof(const wj_plugin *));
    if (!longer)
        return wj_out_of_memory(error);
    memcpy(longer, catalogue, count * sizeof(const wj_plugin *));
    longer[count] = &wj_probe_plugin;
    self->trial.source = (wj_preset_source){.path = "example", .catalogue = longer};
    return WJ_OK;
}

wj_status wj_validate(const wj_options *options, wj_catalogue catalogue, const wj_plugin *plugin,
                      wj_error *error)
{
    if (wj_is_faust(plugin))
        return wj_fail(error, WJ_BAD_INPUT,
                       "faust has no code of its own to validate; 'warpjack check' compiles a preset's");
    if (plugin->find_member)
        return wj_fail(error, WJ_BAD_INPUT, "%s stands for many plugins; validate one by its %s",
                       plugin->name, plugin->params->name);
    if (plugin == &wj_receive_plugin || plugin == &wj_send_plugin)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s needs another program at the other end, so it cannot be validated", plugin->name);
    validation self = {.plugin = plugin};
    wj_store_set_limit(LARGEST_ALLOCATION);
    if (add_probe(&self, catalogue, error) == WJ_OK && open_engines(&self, options, error) == WJ_OK &&
        wj_in_scratch_folder(try_all, &self, error) == WJ_OK)
        printf("%zu passed, %zu failed, %zu refused or too large\n", self.passed, self.failed, self.untried);
    while (self.engine_count > 0)
        wj_engine_close(&self.engines[--self.engine_count]);
    wj_arena_free(&self.arena);
    if (error->status == WJ_OK && self.failed > 0)
        return wj_fail(error, WJ_FAILED, "%s failed in %s", plugin->name,
                       wj_say_count(self.failed, "case").text);
    return error->status;
}
