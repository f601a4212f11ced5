#include "engine/instance.h"

#include "base/message.h"
#include "engine/hop.h"
#include "faust/program.h"
#include "formats/array.h"
#include "preset/params.h"

#include <stdlib.h>
#include <string.h>

static const double max_frame_elements = 0x1p40;

wj_status wj_instance_report(wj_instance *instance, wj_status status, wj_error *error)
{
    if (status == WJ_OK)
        return WJ_OK;
    const bool is_of_source = status == WJ_END || status == WJ_NOT_YET;
    if (is_of_source && !instance->error.message[0])
        return wj_fail(error, WJ_FAILED, "%s: the plugin returned %s, which only a source's 'produce' may",
                       instance->name, status == WJ_END ? "WJ_END" : "WJ_NOT_YET");
    status = is_of_source || status == WJ_UNAVAILABLE ? WJ_FAILED : status;
    return wj_fail(error, status, "%s: %s", instance->name,
                   instance->error.message[0] ? instance->error.message
                                              : "the plugin failed and gave no reason");
}

// Like wj_instance_report, but while loading, when the message can also point into the preset.
static wj_status report_at(wj_instance *instance, const wj_node_spec *spec, wj_status status, wj_error *error)
{
    if (wj_instance_report(instance, status == WJ_OK ? instance->error.status : status, error) == WJ_OK)
        return WJ_OK;
    return wj_within(error, "%s", instance->node.culprit ? instance->node.culprit->origin : spec->origin);
}

static wj_status check_midi(const wj_instance *instance)
{
    const wj_node *node = &instance->node;
    if (node->takes_midi && !wj_is_in_signal_lane(instance->plugin))
        return wj_fail(node->error, WJ_FAILED, "the plugin set 'takes_midi', which is for signal plugins");
    if (node->makes_midi && (instance->plugin->output != WJ_PORT_SIGNAL || node->on_device))
        return wj_fail(node->error, WJ_FAILED,
                       "the plugin set 'makes_midi', which is for a CPU half whose output is a signal");
    return WJ_OK;
}

static wj_status check_configured(wj_instance *instance)
{
    wj_node *node = &instance->node;
    WJ_TRY(check_midi(instance));
    if (instance->plugin->derive && node->coefficient_bytes == 0)
        return wj_fail(node->error, WJ_FAILED,
                       "the plugin has a 'derive', but 'configure' set no 'coefficient_bytes'");
    if (instance->plugin->output != WJ_PORT_SIGNAL || instance->plugin->flags & WJ_MIDI_ONLY)
        node->out_channels = 0;
    else if (node->out_channels < 1 || node->out_channels > WJ_MAX_CHANNELS)
        return wj_fail(node->error, WJ_BAD_INPUT, "it would have %u channels, and can have 1 to %d",
                       node->out_channels, WJ_MAX_CHANNELS);
    if (instance->plugin->output != WJ_PORT_FRAMES)
        return WJ_OK;

    wj_shape *shape = node->out_shape;
    shape->is_power &= shape->element == WJ_FLOAT32 && !shape->columns; // it began as the input's
    double elements = shape->rank <= WJ_MAX_AXES && shape->max_batch > 0;
    for (uint32_t i = 0; elements > 0 && i < shape->rank; i++)
        elements *= (double)shape->axes[i].count;
    if (elements < 1 || elements > max_frame_elements)
        return wj_fail(node->error, WJ_BAD_INPUT, "its frames would have %.3g values, and can have 1 to %.3g",
                       elements, max_frame_elements);
    return WJ_OK;
}

static wj_status admit_link(void *context, const char *outer, const char *path, wj_error *error)
{
    wj_node *node = context;
    const wj_status status = node->host->declare_inner_input(node, outer, path);
    *error = *node->error;
    return status;
}

// Copies the scan's names, since the node may outlast its source. Unless `configure` sets more, the output's
// scan has only the angles, so that no node can lose them unnoticed.
static wj_status copy_shape(wj_instance *self, const wj_shape *in_shape, wj_error *error)
{
    self->in_shape = self->out_shape = *in_shape;
    self->out_shape.is_on_host = false;
    const char **names[] = {&self->in_shape.scan.darks, &self->in_shape.scan.flats,
                            &self->in_shape.scan.angles, &self->in_shape.scan.gap};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (*names[i] && !(*names[i] = wj_arena_print(&self->arena, "%s", *names[i])))
            return wj_out_of_memory(error);
    self->out_shape.scan = (wj_scan_notes){.angles = self->in_shape.scan.angles};
    return WJ_OK;
}

wj_status wj_instance_configure(wj_engine *engine, wj_format format, wj_preset *preset, wj_node_spec *spec,
                                uint32_t in_channels, const wj_shape *in_shape, wj_predecessor predecessor,
                                const wj_placement *placement, wj_instance **instance, wj_error *error)
{
    wj_instance *self = *instance = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    snprintf(self->name, sizeof self->name, "%s", spec->name);
    self->plugin = spec->plugin;
    self->engine = engine;
    self->references = 1;
    const wj_half *half = spec->stays_on_cpu ? NULL
                          : spec->plugin->flags & WJ_ANY_BACKEND && !wj_stand_in_of(spec->plugin)
                              ? spec->plugin->cpu
                              : engine->backend->find_half(engine->backend, spec->plugin);
    if (in_shape && in_shape->is_on_host)
        half = NULL;
    self->backend = half ? engine->backend : &wj_cpu_backend;
    self->half = half ? half : spec->plugin->cpu;
    if (in_shape)
        WJ_TRY(copy_shape(self, in_shape, error));
    self->node = (wj_node){.host = engine->services ? engine->services : &wj_host_services,
                           .error = &self->error,
                           .rate_hz = format.rate_hz,
                           .period = format.period,
                           .on_device = self->backend->is_device,
                           .offline = format.offline,
                           .is_only_checked = engine->only_checks,
                           .in_channels = in_channels,
                           .in_shape = in_shape ? &self->in_shape : NULL,
                           .out_channels = in_channels - spec->key_channels,
                           .out_shape = &self->out_shape,
                           .setup = wj_faust_program_of(spec->plugin), // for its `configure`
                           .outdated_setup = predecessor.outdated_setup,
                           .former_setup = predecessor.former_setup,
                           .written = spec->written,
                           .device_bytes = self->backend->capacity};

    self->preset = preset;
    wj_array_set_gate((wj_link_gate){admit_link, &self->node});
    const wj_stand_in *stand_in = wj_stand_in_of(spec->plugin);
    const wj_status status = stand_in ? wj_remote_configure(&self->node, stand_in, spec->values, placement)
                                      : spec->plugin->configure(&self->node, spec->values);
    self->remote = stand_in ? self->node.setup : NULL;
    wj_array_set_gate((wj_link_gate){0});
    self->preset = NULL;
    self->node.outdated_setup = self->node.former_setup = NULL;
    self->node.written = NULL;
    return report_at(self, spec,
                     status == WJ_OK && self->error.status == WJ_OK ? check_configured(self) : status, error);
}

static size_t bypass_offset(const wj_instance *self)
{
    return (self->node.coefficient_bytes + sizeof(float) - 1) / sizeof(float) * sizeof(float);
}

void wj_instance_derive(wj_instance *instance, const wj_node_spec *spec)
{
    if (instance->plugin->derive)
        instance->plugin->derive(&instance->node, spec->values, instance->derived);
    if (instance->plugin->output == WJ_PORT_SIGNAL)
        *(float *)((char *)instance->derived + bypass_offset(instance)) =
            wj_is_on(&spec->values[spec->rows - 1]);
}

WJ_REALTIME bool wj_instance_is_bypassed(const wj_instance *instance)
{
    return *(const float *)((const char *)instance->coefficients + bypass_offset(instance)) != 0;
}

static void allocate_outlet(wj_instance *self)
{
    wj_node *node = &self->node;
    const size_t line_bytes = ((size_t)node->latency_frames + node->period) * sizeof(float);
    self->output =
        wj_store_allocate(&self->store, self->engine->backend, node->on_device ? 0 : WJ_STORE_SHARED,
                          node->out_channels, node->period * sizeof(float), node->error);
    wj_outlet *outlet = &self->outlet;
    *outlet = (wj_outlet){.samples = self->output,
                          .bypass = (float *)((char *)self->coefficients + bypass_offset(self)),
                          .clock = wj_engine_clock(self->engine, self->backend),
                          .channels = node->out_channels,
                          .in_channels = node->in_channels,
                          .period = node->period,
                          .latency = node->latency_frames,
                          .ramp_frames = wj_ramp_frames(node->rate_hz)};
    // A CPU would take too long to clear long lines, so there a reset clears only `filled`.
    if (node->latency_frames > 0 && !self->remote)
        outlet->lines = wj_allocate(node, node->on_device ? WJ_MEMORY_STATE : WJ_MEMORY_LOCAL,
                                    node->out_channels, line_bytes);
    if (node->latency_frames > 0 && !node->on_device)
        outlet->filled = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *outlet->filled);
    outlet->ramps = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_ramp));
    outlet->sample_faults =
        wj_store_allocate(&self->store, self->backend, WJ_STORE_SHARED, 1, sizeof(uint32_t), node->error);
}

static size_t readouts_before(const wj_instance *self, size_t row)
{
    size_t count = 0;
    for (const wj_param *param = self->plugin->params; param < self->plugin->params + row; param++) {
        const bool is_wide =
            param->flags & WJ_READOUT && param->flags & WJ_PER_CHANNEL && self->node.out_channels > 0;
        count += param->type == WJ_RECORD ? wj_table_rows(param->fields) * wj_places_per_field(&self->node)
                 : is_wide                ? self->node.out_channels
                                          : 1;
    }
    return count;
}

double *wj_instance_readout(const wj_instance *instance, size_t row)
{
    return instance->readouts + readouts_before(instance, row);
}

static const wj_backend *coefficient_side(const wj_instance *self)
{
    return wj_is_in_signal_lane(self->plugin) ? self->backend : &wj_cpu_backend;
}

static void allocate_message_rings(wj_instance *self)
{
    for (const wj_param *param = self->plugin->params; param->name; param++) {
        wj_ring *ring = param->flags & WJ_READOUT ? &self->outbox : &self->inbox;
        if (param->type != WJ_MESSAGE || ring->bytes)
            continue;
        ring->capacity = WJ_MAX_WAITING_MESSAGES * sizeof(wj_node_message);
        ring->bytes = wj_allocate(&self->node, WJ_MEMORY_HOST, 1, ring->capacity);
    }
}

static wj_status allocate_buffers(wj_instance *self)
{
    wj_node *node = &self->node;
    self->readouts = wj_store_allocate(&self->store, self->backend, WJ_STORE_SHARED,
                                       readouts_before(self, wj_table_rows(self->plugin->params)),
                                       sizeof(double), node->error);
    self->derived_bytes = bypass_offset(self) + sizeof(float);
    self->coefficients =
        wj_store_allocate(&self->store, coefficient_side(self), 0, 1, self->derived_bytes, node->error);
    self->derived = wj_allocate(node, WJ_MEMORY_HOST, 1, self->derived_bytes);
    if (wj_is_in_signal_lane(self->plugin))
        self->delivery.sent = wj_allocate(node, WJ_MEMORY_HOST, 1, self->derived_bytes);
    WJ_TRY(node->error->status);
    node->coefficients = wj_is_in_signal_lane(self->plugin) ? NULL : self->coefficients;
    if (self->plugin->output != WJ_PORT_SIGNAL)
        allocate_message_rings(self);
    if (node->takes_midi)
        self->midi_in.midi =
            wj_store_allocate(&self->store, self->backend, WJ_STORE_SHARED, 1, sizeof(wj_midi), node->error);
    if (node->takes_midi)
        WJ_TRY(wj_midi_recall_open(&self->midi_recall, node->error));
    if (node->takes_midi && node->in_channels > 0)
        self->midi_delay = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self->midi_delay);
    if (self->remote && self->plugin->output == WJ_PORT_SIGNAL)
        self->concealment = wj_concealment_make(
            wj_allocate(node, WJ_MEMORY_HOST, node->out_channels, sizeof(float)), node->rate_hz);
    if (node->makes_midi)
        self->midi_out.midi = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof(wj_midi));
    if (node->out_channels > 0)
        allocate_outlet(self);
    if (wj_makes_frames_from_signal(self->plugin))
        return wj_frame_ring_init(&self->ring, &self->store, node->out_shape, node->error);
    return node->error->status;
}

// A kernel's first launch loads its code. Have that happen now, on silence, and then reset the state.
static wj_status warm_up(wj_instance *self)
{
    wj_node *node = &self->node;
    float *silence = wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, node->period * sizeof(float));
    uint64_t *clock = wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof *clock);
    WJ_TRY(node->error->status);
    const wj_block block = {silence,      self->output, self->coefficients,           clock,
                            node->period, node->period, .midi_in = self->midi_in.midi};
    WJ_TRY(self->half->process(node, &block));
    if (self->half->after)
        WJ_TRY(self->half->after(node, &block));
    wj_store_release(&self->store, silence);
    wj_store_release(&self->store, clock);
    return wj_store_reset(&self->store, node->stream, node->error);
}

// In floats.
static size_t size_port(const wj_instance *self, wj_port port, const wj_shape *shape, size_t channels)
{
    if (port != WJ_PORT_FRAMES)
        return channels * self->node.period;
    const double most = 0x1p48; // which no machine has, and from which the sum of a region cannot overflow
    return (size_t)fmin((double)shape->max_batch * (double)wj_shape_bytes(shape) / sizeof(float), most);
}

static wj_region_size size_region(const wj_instance *self)
{
    return (wj_region_size){sizeof(wj_node_news), readouts_before(self, wj_table_rows(self->plugin->params)),
                            size_port(self, self->plugin->input, &self->in_shape, self->node.in_channels),
                            size_port(self, self->plugin->output, &self->out_shape, self->node.out_channels),
                            self->derived_bytes};
}

static wj_status create(wj_instance *self, const wj_node_spec *spec)
{
    wj_node *node = &self->node;
    node->stream = node->on_device ? self->engine->loader_stream : NULL;
    if (node->on_device && self->plugin->cuda)
        wj_engine_expect_half(self->engine, self->half);
    self->store.may_swap = !wj_is_in_signal_lane(self->plugin);
    WJ_TRY(allocate_buffers(self));
    if (self->remote)
        WJ_TRY(wj_remote_create(node, spec->values, size_region(self)));
    else if (self->half->create)
        WJ_TRY(self->half->create(node, spec->values));
    WJ_TRY(node->error->status);
    wj_instance_derive(self, spec);
    if (self->delivery.sent)
        memcpy(self->delivery.sent, self->derived, self->derived_bytes);
    const wj_backend *side = coefficient_side(self);
    WJ_TRY(side->upload(side, node->stream, self->coefficients, self->derived, self->derived_bytes,
                        node->error));
    if (node->on_device && wj_is_in_signal_lane(self->plugin))
        WJ_TRY(warm_up(self));
    return self->backend->wait(self->backend, node->stream, node->error);
}

wj_status wj_instance_create(wj_instance *instance, const wj_node_spec *spec, wj_error *error)
{
    return report_at(instance, spec, create(instance, spec), error);
}

void wj_instance_release(wj_instance *instance)
{
    if (!instance || --instance->references > 0 || instance->is_stuck)
        return;
    if (instance->plugin->destroy)
        instance->plugin->destroy(&instance->node);
    if (instance->remote && instance->remote->failed_to_close)
        instance->engine->has_plugin_failed_to_close = true;
    wj_midi_recall_close(&instance->midi_recall);
    wj_store_free(&instance->store);
    wj_arena_free(&instance->arena);
    free(instance);
}
