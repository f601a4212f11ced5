host_sources += files('cache.c', 'compile.c', 'controls.c', 'mistake.c', 'outline.c', 'program.c', 'source.c',
  'statements.c', 'tool.c', 'translate.c')
host_sources += custom_target('runtime-lines', input: ['quote.sed', 'job.h', 'runtime.h'], output: 'runtime_lines.h',
  command: [find_program('sed'), '-f', '@INPUT@'], capture: true)
