hdf5 = dependency('hdf5', language: 'c', required: get_option('hdf5'), include_type: 'system')
matio = dependency('matio', required: get_option('hdf5'), include_type: 'system')
zlib = dependency('zlib', required: get_option('hdf5'))
lzf = dependency('liblzf', required: get_option('hdf5'), include_type: 'system')
has_datasets = lzf.found() and hdf5.found() and matio.found() and zlib.found()
summary('HDF5 and MATLAB files', has_datasets, bool_yn: true)
if not has_datasets
  subdir_done()
endif

# The fuzzers take these too.
size_checks = declare_dependency(sources: files('attribute_sizes.c', 'matlab_sizes.c'), compile_args: '-DWJ_HAS_DATASETS',
  dependencies: [matio.partial_dependency(compile_args: true, includes: true), zlib])

# Debian's shared libhdf5 brings 18 MB of curl and its like, for a driver that we do not use.
if get_option('static_hdf5')
  matio = [matio.partial_dependency(compile_args: true, includes: true), cc.find_library('matio', static: true)]
  hdf5 = [hdf5.partial_dependency(compile_args: true, includes: true), cc.find_library('hdf5_serial', static: true),
    cc.find_library('sz')]
endif

# It limits its own memory, which no sanitizer can live with.
executable('warpjack-datasets', 'damage.c', 'hdf5.c', 'listing.c', 'main.c', 'matlab.c', 'rate.c', 'storage.c',
  '../base/machine.c', '../base/message.c', include_directories: includes,
  dependencies: [size_checks, matio, hdf5, lzf, zlib, libm, threads],
  c_args: '-fno-sanitize=all', override_options: ['b_sanitize=none'], install: true, install_dir: module_folder)
