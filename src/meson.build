libm = cc.find_library('m')
threads = dependency('threads')
jack = dependency('jack')

# What both the program and the CUDA module are built with.
base = static_library('base',
  'base/arena.c', 'base/machine.c', 'base/message.c',
  'plugins/radar/backproject/angles.c', 'plugins/radar/cfar/detector.c', 'plugins/radar/cfar/threshold.c',
  'plugins/radar/clutter/schedule.c', 'plugins/radar/doppler/mapper.c', 'plugins/radar/sar/aperture.c',
  'plugins/radar/sar/pulses.c', 'plugins/tomography/ramp_half.c', 'plugins/tomography/row_filter.c',
  'plugins/tomography/tomo/scan.c',
  include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden',
)

host_sources = files(
  'base/cpu.c', 'base/worker.c',
  'control/access.c', 'control/commands.c', 'control/dispatch.c', 'control/feedback.c', 'control/nodes.c',
  'control/osc.c', 'control/outbox.c', 'control/packet.c', 'control/pattern.c', 'control/socket.c',
  'control/surfaces.c', 'control/waiting.c',
  'dsp/band.c', 'dsp/delay_lines.c', 'dsp/partition.c', 'dsp/resample.c', 'dsp/window.c',
  'engine/backlog.c', 'engine/bridge.c', 'engine/cpu_backend.c', 'engine/cpu_ops.c', 'engine/engine.c', 'engine/feed.c',
  'engine/frame_lane.c', 'engine/frame_ring.c', 'engine/graph.c', 'engine/handover.c', 'engine/instance.c',
  'engine/likeness.c', 'engine/live.c', 'engine/player.c', 'engine/program.c', 'engine/services.c', 'engine/stage.c',
  'engine/stats.c', 'engine/store.c', 'engine/values.c', 'engine/viewer.c',
  'formats/angles.c', 'formats/coefficients.c', 'formats/eq/eq_file.c', 'formats/eq/filter.c', 'formats/eq/line.c',
  'formats/input.c', 'formats/npy.c', 'formats/output.c', 'formats/picture.c', 'formats/raw.c', 'formats/sound_read.c',
  'formats/sound_write.c', 'formats/table.c', 'formats/take.c', 'formats/text.c', 'formats/tiff_read.c',
  'jack/callbacks.c', 'jack/client.c', 'jack/patchbay.c',
  'plugins/builtin.c',
  'plugins/array/camera.c', 'plugins/array/mics.c', 'plugins/array/steer.c',
  'plugins/audio/accumulator.c', 'plugins/audio/convolve/convolve.c', 'plugins/audio/convolve/cpu.c',
  'plugins/audio/convolve/layout.c', 'plugins/audio/convolve/library.c', 'plugins/audio/convolve/products.c',
  'plugins/audio/convolve/responses.c', 'plugins/audio/convolve/stage.c', 'plugins/audio/convolve/tail.c',
  'plugins/audio/delay.c', 'plugins/audio/eq/cpu.c', 'plugins/audio/eq/eq.c', 'plugins/audio/filter/cpu.c',
  'plugins/audio/filter/design.c', 'plugins/audio/filter/filter.c', 'plugins/audio/gain.c', 'plugins/audio/limiter.c',
  'plugins/audio/mix.c', 'plugins/audio/oscillator/oscillator.c',
  'plugins/io/play.c', 'plugins/io/read.c', 'plugins/io/record.c', 'plugins/io/stack.c', 'plugins/io/track.c',
  'plugins/io/write/csv.c', 'plugins/io/write/npy.c', 'plugins/io/write/ply.c', 'plugins/io/write/png.c',
  'plugins/io/write/tiff.c', 'plugins/io/write/write.c',
  'plugins/lv2/cpu.c', 'plugins/lv2/features.c', 'plugins/lv2/lv2.c', 'plugins/lv2/model.c', 'plugins/lv2/ports.c',
  'plugins/lv2/presets.c', 'plugins/lv2/unit.c', 'plugins/lv2/world.c',
  'plugins/measure/histogram.c', 'plugins/measure/meter.c',
  'plugins/radar/backproject/backproject.c', 'plugins/radar/cfar/cfar.c', 'plugins/radar/clutter/clutter.c',
  'plugins/radar/doppler/doppler.c', 'plugins/radar/frame/cut.c', 'plugins/radar/frame/frame.c',
  'plugins/radar/frame/marks.c', 'plugins/radar/frame/search.c', 'plugins/radar/frame/sync.c',
  'plugins/radar/range/cpu.c', 'plugins/radar/range/fmcw.c', 'plugins/radar/range/pulse.c',
  'plugins/radar/range/range.c', 'plugins/radar/range/targets.c', 'plugins/radar/sar/cpu.c', 'plugins/radar/sar/sar.c',
  'plugins/radar/sar/tile.c', 'plugins/radar/spectrum.c', 'plugins/radar/targets/targets.c',
  'plugins/tomography/attenuation.c', 'plugins/tomography/gantry.c', 'plugins/tomography/phantom.c',
  'plugins/tomography/points.c', 'plugins/tomography/ramp_filter.c', 'plugins/tomography/tomo/cpu.c',
  'plugins/tomography/tomo/orbit.c', 'plugins/tomography/tomo/tile.c', 'plugins/tomography/tomo/tomo.c',
  'preset/changes.c', 'preset/commands.c', 'preset/fader.c', 'preset/files.c', 'preset/nodes.c', 'preset/params.c',
  'preset/peers.c', 'preset/preset.c', 'preset/reader.c', 'preset/setting.c', 'preset/surface.c', 'preset/target.c',
  'preset/value.c', 'preset/wiring.c',
  'session/build.c', 'session/director.c', 'session/job.c', 'session/server.c', 'session/session.c', 'session/state.c',
  'session/supervisor.c', 'session/watch.c', 'session/wings.c',
  'web/desk.c', 'web/guard.c', 'web/hang_up.c', 'web/links.c', 'web/namespace.c', 'web/outflow.c', 'web/picture.c',
  'web/query.c', 'web/reply.c', 'web/rig.c', 'web/topics.c', 'web/web.c',
)

host_libraries = [
  libm, threads, jack, cc.find_library('dl', required: false), cc.find_library('fftw3f_threads'),
  dependency('fftw3f'), dependency('jansson'), dependency('liblo'), dependency('sndfile'), dependency('soxr'),
  dependency('libpng'), dependency('libtiff-4', version: '>= 4.5'), dependency('yaml-0.1'),
  dependency('lilv-0', include_type: 'system'),
]

systemd = dependency('libsystemd', required: get_option('systemd'))
if systemd.found()
  host_libraries += declare_dependency(dependencies: systemd, compile_args: '-DWJ_HAS_SYSTEMD')
endif
summary('systemd readiness and watchdog', systemd.found(), bool_yn: true)

subdir('web')

# The kernels are among the sources above, and are built once more for each wider instruction set.
kernels = []
if host_machine.cpu_family() == 'x86_64'
  kernels += static_library('kernels_avx2',
    'plugins/audio/convolve/products.c', 'plugins/radar/sar/tile.c', 'plugins/tomography/tomo/tile.c',
    c_args: ['-DWJ_FOR_AVX2', '-mavx2', '-mfma', '-ffp-contract=fast'], include_directories: includes)
endif

# All but the command line, so that the unit tests can link it too.
host = declare_dependency(
  link_with: [
    static_library('host', host_sources, include_directories: includes, dependencies: host_libraries), base, kernels,
  ],
  include_directories: includes,
  dependencies: host_libraries,
)

cli_sources = files(
  'cli/backends.c', 'cli/catalogue.c', 'cli/check.c', 'cli/common.c', 'cli/listing.c', 'cli/main.c', 'cli/options.c',
  'cli/plugins.c', 'cli/presets.c', 'cli/run.c', 'cli/scratch.c', 'cli/vetting.c',
  'cli/bench/bench.c', 'cli/bench/ct.c', 'cli/bench/feeder.c', 'cli/bench/live.c', 'cli/bench/matrix.c',
  'cli/bench/noise_client.c', 'cli/bench/partials.c', 'cli/bench/preset.c', 'cli/bench/sar.c', 'cli/bench/strip.c',
  'cli/bench/unpaced.c', 'cli/bench/verdict.c',
  'cli/doctor/devices.c', 'cli/doctor/doctor.c', 'cli/doctor/system.c',
  'cli/render/period.c', 'cli/render/progress.c', 'cli/render/render.c',
  'cli/validate/allocations.c', 'cli/validate/examples.c', 'cli/validate/trial.c', 'cli/validate/validate.c',
  'cli/validate/verdict.c',
)

shared_module('warpjack-hooks', 'cli/validate/hooks.c', name_prefix: '', override_options: ['b_sanitize=none'],
  install: true, install_dir: module_folder)

install_subdir('include/warpjack', install_dir: 'include')
configure_file(input: 'warpjack.pc.in', output: 'warpjack.pc', configuration: {'version': meson.project_version()},
  install_dir: 'share/pkgconfig')
install_emptydir(module_folder / 'plugins')
