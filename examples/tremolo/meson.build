project('tremolo', 'c', meson_version: '>= 0.61', default_options: ['c_std=c11', 'buildtype=release'])

warpjack = dependency('warpjack')
plugin_folder = warpjack.get_variable('plugindir')

shared_module('tremolo', 'tremolo.c', name_prefix: '', gnu_symbol_visibility: 'hidden',
  dependencies: [warpjack, meson.get_compiler('c').find_library('m')], install: true, install_dir: plugin_folder)

# The CUDA half is a library of its own, so the plugin also loads where there is no CUDA.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
if nvcc.found() and import('fs').exists('tremolo.cu')
  custom_target('tremolo.cuda.so', input: 'tremolo.cu', output: 'tremolo.cuda.so', depfile: 'tremolo.cu.d',
    command: [nvcc, '-std=c++20', '-O3', '-arch=all-major', '-shared', '-Xcompiler=-fPIC,-fvisibility=hidden',
              '-I' + warpjack.get_variable('includedir'), '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
    install: true, install_dir: plugin_folder)
endif
