# Built as an outside plugin is: from the public header alone.
public = include_directories('../../src/include')
shared_module('faulty', 'faulty.c', name_prefix: '', include_directories: public)
if cuda.found()
  shared_module('faulty.cuda',
    custom_target('faulty.cu', input: 'faulty.cu', output: 'faulty.cu.o', depfile: 'faulty.cu.d', command: compile_cuda),
    name_prefix: '', link_language: 'c', link_args: '-lstdc++', dependencies: cuda)
endif
