host_sources += files(
  'build.c', 'director.c', 'job.c', 'recovery.c', 'requests.c', 'server.c', 'session.c', 'state.c', 'supervisor.c', 'watch.c', 'swap.c',
)
