cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_support = static_library('unit_support', 'unit/fake_device.c', 'unit/rig.c', dependencies: [host, cmocka])
foreach name : ['command_queue', 'frame_ring', 'live', 'midi_map', 'partition', 'pool', 'reset', 'sequencer', 'socket', 'stats',
                'swap', 'tail', 'timing', 'xrun']
  test(name, executable('test_' + name, 'unit/test_' + name + '.c', link_with: unit_support,
    dependencies: [host, cmocka]))
endforeach

wrapped = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free'
test('allocation', executable('test_allocation', 'unit/test_allocation.c', link_with: unit_support,
  link_args: wrapped, dependencies: [host, cmocka]))

fuzz_targets = static_library('fuzz_targets', 'fuzz/imports.c', 'fuzz/input.c', 'fuzz/presets.c', 'fuzz/streams.c',
  'fuzz/targets.c',
  dependencies: [host, has_datasets ? size_checks : []])
executable('mutate', 'fuzz/mutate.c', link_with: fuzz_targets, dependencies: host)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzz', 'fuzz/libfuzzer.c', link_with: fuzz_targets, link_args: '-fsanitize=fuzzer', dependencies: host)
  subdir_done() # the tools below have no runtime for that flag
endif

executable('print_table', 'tools/print_table.c', dependencies: host)

subdir('bench')
subdir('plugins')
subdir('lv2/probe.lv2')
subdir('lv2/witness.lv2')

# These stand outside the program under test, so they are never built with its sanitizers.
plain = ['b_sanitize=none']
foreach name : ['jack_clock', 'jack_listen', 'jack_loop', 'jack_midi']
  executable(name, 'tools' / name + '.c', dependencies: [jack, libm], override_options: plain)
endforeach
executable('jack_idle', 'tools/jack_idle.c', include_directories: includes, dependencies: jack, override_options: plain)
foreach name : ['quirks', 'watch', 'wrong_maths']
  shared_module(name, 'tools' / name + '.c', name_prefix: '', override_options: plain,
    dependencies: [jack.partial_dependency(compile_args: true), cc.find_library('dl', required: false)])
endforeach

# The CUDA module again, with blocks of another shape in the ramp filter.
if cuda.found()
  objects = [custom_target('narrow.cu', input: '../gpu/kernels/ramp_filter.cu', output: 'narrow.cu.o',
    depfile: 'narrow.cu.d', command: compile_cuda + '-DWJ_BLOCK_THREADS=96')]
  foreach name, object : kernels
    objects += name == 'ramp_filter' ? [] : object
  endforeach
  shared_module('narrow', module_sources, objects, kwargs: module_options)
endif
