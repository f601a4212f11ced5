host_sources += files('camera/camera.c', 'camera/cpu.c', 'camera/inputs.c', 'camera/lanes.c', 'mics.c', 'steer.c')
