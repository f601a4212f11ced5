host_sources += files(
  'callbacks.c', 'client.c', 'devices.c', 'latency.c', 'midi.c', 'midi_peers.c', 'notifier.c', 'pace.c',
  'patchbay.c', 'pipewire.c', 'priority.c', 'sweeper.c', 'task.c', 'xrun.c',
)
