host_sources += files(
  'curves.c', 'guard.c', 'listen_set.c', 'namespace.c', 'picture.c', 'query.c', 'reply.c', 'rig.c', 'sockets.c',
  'web.c', 'websocket_reader.c', 'websocket_writer.c', 'websockets.c', 'work_queue.c',
)

page = files(
  'page/index.html', 'page/icon.svg', 'page/page.css', 'page/controls.js', 'page/dom.js', 'page/fader.js',
  'page/field.js', 'page/gestures.js', 'page/graph.js', 'page/keys.js', 'page/learn.js', 'page/link.js',
  'page/main.js', 'page/nodes.js', 'page/pictures.js', 'page/plot.js', 'page/rooms.js', 'page/status.js',
  'page/tracks.js', 'page/bands.js', 'page/chart.js', 'page/charts.css', 'page/front.js', 'page/grid.js',
  'page/handles.js', 'page/response.js', 'page/spectrum.js',
)

host_sources += custom_target('page', input: page, output: 'page.c', command: [find_program('embed.sh'), '@INPUT@'],
  capture: true)
host_libraries += cc.find_library('civetweb', has_headers: 'civetweb.h')
