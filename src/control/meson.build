host_sources += files(
  'address_forms.c', 'call.c', 'completion.c', 'deferred.c', 'dispatch.c', 'feedback.c',
  'host_addresses.c', 'learn.c', 'learnt.c', 'midi_action.c', 'midi_claims.c',
  'midi_mapper.c', 'midi_pair.c', 'node_addresses.c',
  'osc.c', 'osc_state.c', 'outbox.c', 'packet.c', 'packet_queue.c', 'pattern.c', 'ramp_list.c',
  'ramp_player.c',
)
host_sources += files('adm.c', 'live_keys.c', 'poses.c', 'trackers.c')
