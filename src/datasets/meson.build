hdf5 = dependency('hdf5', language: 'c', required: get_option('hdf5'), include_type: 'system')
matio = dependency('matio', required: get_option('hdf5'), include_type: 'system')
zlib = dependency('zlib', required: get_option('hdf5'))
has_datasets = hdf5.found() and matio.found() and zlib.found()
summary('HDF5 and MATLAB files', has_datasets, bool_yn: true)
if not has_datasets
  subdir_done()
endif

# It limits its own memory, which no sanitizer can live with.
executable('warpjack-datasets', 'hdf5.c', 'listing.c', 'main.c', 'matlab.c', 'storage.c', '../base/machine.c',
  '../base/message.c', include_directories: includes, dependencies: [hdf5, matio, zlib, libm, threads],
  c_args: '-fno-sanitize=all', override_options: ['b_sanitize=none'], install: true, install_dir: module_folder)
