host_sources += files(
  'callbacks.c', 'client.c', 'devices.c', 'latency.c', 'notifier.c', 'pace.c', 'patchbay.c', 'pipewire.c',
  'priority.c', 'task.c', 'xrun.c',
)
