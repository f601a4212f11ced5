host_sources += files('child.c', 'ipc.c', 'remote.c', 'remote_frames.c', 'shapes.c', 'stand_in.c', 'tables.c')
