libm = cc.find_library('m')
threads = dependency('threads')
jack = dependency('jack')
fftw64 = dependency('fftw3')

# What both the program and the CUDA module are built with.
base = static_library('base',
  'base/arena.c', 'base/log.c', 'base/machine.c', 'base/message.c', 'plugins/io/intake.c',
  'plugins/array/camera/film.c', 'plugins/measure/average/schedule.c',
  'plugins/tomography/destripe/hold.c', 'plugins/tomography/tomo/axis.c', 'plugins/tomography/tomo/mirror.c',
  'plugins/radar/sar/autofocus.c', 'plugins/radar/sar/motion.c', 'plugins/radar/sar/sway.c',
  'plugins/radar/backproject/angles.c', 'plugins/radar/cfar/detector.c', 'plugins/radar/cfar/threshold.c',
  'plugins/radar/clutter/schedule.c', 'plugins/radar/doppler/mapper.c', 'plugins/radar/sar/aperture.c',
  'plugins/radar/sar/pulses.c', 'plugins/tomography/ramp_half.c', 'plugins/tomography/row_filter.c',
  'plugins/tomography/tomo/losses.c', 'plugins/tomography/tomo/overhang.c',
  'plugins/tomography/tomo/scan.c',
  'plugins/radar/angles/bearing.c', 'plugins/radar/angles/locator.c',
  'plugins/tomography/tomo/slabs.c',
  include_directories: includes, dependencies: [fftw64, threads], pic: true, gnu_symbol_visibility: 'hidden',
)

host_sources = []
foreach folder : ['base', 'control', 'dsp', 'engine', 'faust', 'formats', 'isolation', 'jack', 'net', 'plugins', 'preset',
                  'response', 'session']
  subdir(folder)
endforeach

host_libraries = [
  libm, threads, jack, cc.find_library('dl', required: false), cc.find_library('fftw3f_threads'),
  dependency('fftw3f'), dependency('jansson'), dependency('liblo'), dependency('sndfile'), dependency('soxr'),
  dependency('libpng'), dependency('libtiff-4', version: '>= 4.5'), dependency('yaml-0.1'),
  fftw64, cc.find_library('fftw3_threads'), dependency('libmpg123'), dependency('libutf8proc'),
  dependency('lilv-0', include_type: 'system'), dependency('serd-0', include_type: 'system'),
  dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true),
]

systemd = dependency('libsystemd', required: get_option('systemd'))
if systemd.found()
  host_libraries += declare_dependency(dependencies: systemd, compile_args: '-DWJ_HAS_SYSTEMD')
endif
summary('systemd readiness and watchdog', systemd.found(), bool_yn: true)

expat = dependency('expat', required: get_option('xml'))
if expat.found()
  host_libraries += declare_dependency(dependencies: expat, compile_args: '-DWJ_HAS_XML')
endif
summary('Acoular\'s XML', expat.found(), bool_yn: true)

subdir('web')
subdir('datasets')

# The kernels are among the sources above, and are built once more for each wider instruction set.
kernels = []
if host_machine.cpu_family() == 'x86_64'
  kernels += static_library('kernels_avx2',
    'plugins/array/camera/lanes.c',
    'plugins/audio/convolve/products.c', 'plugins/radar/sar/tile.c', 'plugins/tomography/tomo/tile.c',
    'plugins/spatial/bank/kernels.c',
    'plugins/spatial/pan/wfs_sum.c',
    c_args: ['-DWJ_FOR_AVX2', '-mavx2', '-mfma', '-ffp-contract=fast'], include_directories: includes)
endif

# All but the command line, so that the unit tests can link it too.
host = declare_dependency(
  link_with: [
    static_library('host', host_sources, include_directories: includes, dependencies: host_libraries), zeromq_library,
    announce_library, base, kernels,
  ],
  include_directories: includes,
  dependencies: host_libraries,
)

cli_sources = files(
  'cli/backends.c', 'cli/catalogue.c', 'cli/check.c', 'cli/common.c', 'cli/listing.c', 'cli/main.c', 'cli/options.c',
  'cli/paths.c', 'cli/plugins.c', 'cli/presets.c', 'cli/run.c', 'cli/scan.c', 'cli/scratch.c',
  'cli/import.c', 'cli/measure.c',
  'cli/child/audio.c', 'cli/child/frames.c', 'cli/child/guard.c', 'cli/child/main.c', 'cli/child/priority.c',
  'cli/child/requests.c', 'cli/child/services.c',
  'cli/bench/faust.c',
  'cli/bench/bench.c', 'cli/bench/ct.c', 'cli/bench/feeder.c', 'cli/bench/live.c', 'cli/bench/matrix.c',
  'cli/bench/noise_client.c', 'cli/bench/partials.c', 'cli/bench/preset.c', 'cli/bench/sar.c', 'cli/bench/strip.c',
  'cli/bench/range_doppler.c', 'cli/bench/receive.c', 'cli/bench/unpaced.c', 'cli/bench/verdict.c', 'cli/bench/wfs.c',
  'cli/bench/moving.c',
  'cli/bench/autofocus.c',
  'cli/doctor/devices.c', 'cli/doctor/doctor.c', 'cli/doctor/system.c',
  'cli/render/period.c', 'cli/render/playback.c', 'cli/render/progress.c', 'cli/render/render.c',
  'cli/render/score.c',
  'cli/response/files.c', 'cli/response/headroom.c', 'cli/response/response.c',
  'cli/validate/allocations.c', 'cli/validate/examples.c', 'cli/validate/overrun.c', 'cli/validate/trial.c',
  'cli/validate/validate.c', 'cli/validate/verdict.c',
)

shared_module('warpjack-hooks', 'cli/validate/hooks.c', name_prefix: '', override_options: ['b_sanitize=none'],
  install: true, install_dir: module_folder)

install_subdir('include/warpjack', install_dir: 'include')
configure_file(input: 'warpjack.pc.in', output: 'warpjack.pc', configuration: {'version': meson.project_version()},
  install_dir: 'share/pkgconfig')
install_emptydir(module_folder / 'plugins')
