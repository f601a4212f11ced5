host_sources += files(
  'access.c', 'assembler.c', 'board.c', 'endpoint.c', 'header.c', 'incoming.c', 'sequencer.c', 'socket.c',
  'udp_reader.c', 'url.c',
)

zeromq = dependency('libzmq', version: '>= 4.2', required: get_option('zeromq'))
zeromq_library = static_library('zeromq', zeromq.found() ? 'zeromq.c' : 'no_zeromq.c',
  include_directories: includes, dependencies: zeromq)
summary('ZeroMQ', zeromq.found(), bool_yn: true)

avahi = dependency('avahi-client', required: get_option('avahi'))
announce_library = static_library('announce', avahi.found() ? 'announce.c' : 'no_announce.c',
  include_directories: includes, dependencies: avahi)
summary('mDNS through Avahi', avahi.found(), bool_yn: true)
