shared_module('witness', 'witness.c', name_prefix: '', dependencies: dependency('lv2'))
configure_file(input: 'manifest.ttl', output: 'manifest.ttl', copy: true)
