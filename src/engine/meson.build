host_sources += files(
  'backlog.c', 'bridge.c', 'command_queue.c', 'cpu_backend.c', 'cpu_ops.c', 'demand.c', 'derive.c',
  'engine.c', 'feed.c',
  'frame_lane.c', 'frame_ring.c', 'graph.c', 'growth.c', 'loud_files.c',
  'handover.c', 'instance.c', 'likeness.c', 'live.c', 'locks.c', 'master.c',
  'levels.c', 'midi_filter.c', 'midi_ports.c', 'midi_queue.c', 'midi_stream.c',
  'player.c', 'post.c', 'program.c', 'routes.c', 'services.c', 'stage.c', 'stats.c', 'step.c', 'store.c',
  'timed_number.c', 'timeline.c', 'values.c', 'viewer.c',
)
host_sources += files('concealment.c', 'frame_flow.c', 'hop.c', 'midi_delay.c', 'placement.c', 'sink_queue.c')
host_sources += files('midi_memory.c', 'volume.c')
