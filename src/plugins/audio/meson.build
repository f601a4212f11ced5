host_sources += files(
  'accumulator.c', 'convolve/convolve.c', 'convolve/cpu.c', 'convolve/cuts.c', 'convolve/layout.c',
  'convolve/level.c', 'convolve/library.c', 'convolve/products.c', 'convolve/responses.c', 'convolve/tail.c',
  'delay.c', 'dynamics/dynamics.c', 'eq/cpu.c', 'eq/eq.c', 'filter/cpu.c', 'filter/design.c', 'filter/filter.c',
  'gain.c', 'limiter.c', 'loudness/loudness.c', 'mix.c', 'oscillator/keyboard.c', 'oscillator/oscillator.c',
)
