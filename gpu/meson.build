# meson's own CUDA language tracks no headers and knows no recent architectures, so nvcc is called directly.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda = dependency('', required: false)
if nvcc.found()
  cuda = dependency('cuda', version: '>= 12', modules: ['cudart', 'cufft'], include_type: 'system',
    required: get_option('cuda'))
endif
summary('CUDA module', cuda.found(), bool_yn: true)
if not cuda.found()
  subdir_done()
endif

architectures = get_option('gpu_architectures')
nvcc_flags = defines + [
  '-std=c++20', '-O3', '-lineinfo', '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Wno-missing-field-initializers',
  '-I' + meson.project_source_root() / 'gpu',
  '-I' + meson.project_source_root() / 'src',
  '-I' + meson.project_source_root() / 'src/include',
  '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[-1]),
]
foreach architecture : architectures
  nvcc_flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
if get_option('werror')
  nvcc_flags += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif
compile_cuda = [nvcc, nvcc_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

kernel_names = [
  'accumulator',
  'angles',
  'attenuation',
  'average',
  'backproject',
  'bank',
  'binaural',
  'camera',
  'cfar',
  'clutter',
  'convolve',
  'delay',
  'destripe',
  'doppler',
  'dynamics',
  'eq',
  'faust',
  'filter',
  'gain',
  'histogram',
  'intake',
  'keyboard',
  'lane',
  'launch_gate',
  'limiter',
  'loudness',
  'meter',
  'mix',
  'oscillator',
  'pan',
  'phantom',
  'points',
  'ramp_filter',
  'range',
  'sar',
  'spectrum',
  'steer',
  'targets',
  'tomo',
]
plugin_sources = ['plugins/convolve.c', 'plugins/faust.c']
# These round as the CPU does, since their feedback would magnify any difference.
unfused = ['cfar', 'eq', 'limiter', 'loudness', 'targets']
kernels = {}
foreach name : kernel_names
  kernels += {name: custom_target(name + '.cu', input: 'kernels' / name + '.cu', output: name + '.cu.o',
    depfile: name + '.cu.d', command: compile_cuda + (name in unfused ? ['-fmad=false'] : []))}
endforeach

module_sources = files('backend.c', 'capture.c', 'fft.c', 'launcher.c', 'memory.c', 'reserve.c', 'transfer.c', plugin_sources)
module_options = {
  'name_prefix': '',
  'c_args': '-DWJ_OLDEST_ARCHITECTURE=' + architectures[0],
  'include_directories': [includes, include_directories('.')],
  'link_with': base,
  'link_args': '-lstdc++',
  'dependencies': [cuda, libm],
  'gnu_symbol_visibility': 'hidden',
}
objects = []
foreach name, object : kernels
  objects += object
endforeach
shared_module('warpjack-cuda', module_sources, objects, kwargs: module_options,
  install: true, install_dir: module_folder, install_rpath: import('fs').parent(nvcc.full_path()) / '../lib64')

# Only this program needs NVRTC, and only a `faust` node starts it.
nvrtc = dependency('cuda', modules: ['nvrtc'], include_type: 'system', required: get_option('nvrtc'))
summary('Faust on the GPU', nvrtc.found(), bool_yn: true)
if nvrtc.found()
  executable('warpjack-nvrtc', 'nvrtc.c', dependencies: nvrtc, override_options: ['b_sanitize=none'],
    install: true, install_dir: module_folder, install_rpath: import('fs').parent(nvcc.full_path()) / '../lib64')
endif
