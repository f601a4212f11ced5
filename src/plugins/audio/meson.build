host_sources += files(
  'accumulator.c', 'convolve/convolve.c', 'convolve/cpu.c', 'convolve/cuts.c', 'convolve/layout.c',
  'convolve/level.c', 'convolve/library.c', 'convolve/products.c', 'convolve/responses.c', 'convolve/tail.c',
  'delay.c', 'eq/cpu.c', 'eq/eq.c', 'filter/cpu.c', 'filter/design.c', 'filter/filter.c', 'gain.c', 'limiter.c',
  'mix.c', 'oscillator/keyboard.c', 'oscillator/oscillator.c',
)
host_sources += files('dynamics/dynamics.c', 'eq/loudness.c')
