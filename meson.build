project('warpjack', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=3', 'optimization=3', 'debug=true'],
)

cc = meson.get_compiler('c')
defines = ['-D_GNU_SOURCE', '-DWJ_CHECK_STATUS', '-DWJ_VERSION="@0@"'.format(meson.project_version())]
add_project_arguments(defines, language: 'c')
add_project_arguments(cc.get_supported_arguments(
  '-Wconversion', '-Wno-sign-conversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  '-Wformat=2', '-Wundef', '-Wwrite-strings',
  # Tables leave their last columns out, and messages may be cut to their buffer.
  '-Wno-missing-field-initializers', '-Wno-format-truncation',
  # Lets loops with sqrtf and comparisons be vectorised. Results stay those of IEEE 754.
  '-fno-math-errno', '-fno-trapping-math',
), language: 'c')

includes = include_directories('src', 'src/include')

# The program finds this from its own place, so it is not `libdir`, which differs between systems.
module_folder = 'lib/warpjack'

subdir('src')
program = executable('warpjack', cli_sources, dependencies: host, install: true, install_dir: 'bin')
subdir('gpu')
subdir('packaging')
subdir('tests')
