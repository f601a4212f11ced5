host_sources += files('builtin.c')
foreach family : ['array', 'audio', 'io', 'lv2', 'measure', 'radar', 'tomography']
  subdir(family)
endforeach
