host_sources += files(
  'access.c', 'bundle.c', 'commands.c', 'dispatch.c', 'feedback.c', 'nodes.c', 'osc.c', 'outbox.c', 'packet.c', 'pattern.c',
  'ramping.c', 'ramps.c', 'requests.c', 'socket.c', 'surfaces.c', 'waiting.c',
)
