# Built as an outside plugin is: from the public header alone.
public = include_directories('../../src/include')
foreach name : ['faulty', 'flawed', 'scale']
  shared_module(name, name + '.c', name_prefix: '', include_directories: public)
  if cuda.found()
    half = custom_target(name + '.cu', input: name + '.cu', output: name + '.cu.o', depfile: name + '.cu.d',
      command: compile_cuda)
    shared_module(name + '.cuda', half, name_prefix: '', link_language: 'c', link_args: '-lstdc++', dependencies: cuda)
  endif
endforeach
foreach name : ['conductor', 'counting', 'failing', 'lossy', 'reckless', 'stalling', 'thorough', 'transpose']
  shared_module(name, name + '.c', name_prefix: '', include_directories: public)
endforeach
