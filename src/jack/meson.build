host_sources += files('callbacks.c', 'client.c', 'patchbay.c')
