host_sources += files('builtin.c')
foreach family : ['array', 'audio', 'faust', 'io', 'lv2', 'measure', 'radar', 'spatial', 'tomography']
  subdir(family)
endforeach
