host_sources += files('access.c', 'socket.c')
