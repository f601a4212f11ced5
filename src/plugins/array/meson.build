host_sources += files('camera.c', 'mics.c', 'steer.c')
