// The OSC server: its sockets, and its turn in the control loop. Control thread.
//
// This is the top of the folder. A file calls only those that are listed below it:
//
//   osc             reads the sockets, and releases the queued packets
//   midi_claims     keeps mapped MIDI messages from the nodes
//   midi_mapper     finds the mappings that hear a MIDI message
//   midi_action     turns a control's move into a call, with pick-up
//   completion      answers a request when the host has finished it
//   dispatch        checks a packet, and then applies, queues or defers it
//   address_forms   turns mapped addresses, /norm and patterns into plain addresses
//   adm, trackers   handle /adm/..., and the addresses of head trackers
//   host_addresses  handles /host/...
//   learn           handles /host/learn, and waits for its control
//   node_addresses  handles /NODE/...
//   poses           sets the keys that a position or a pose stands for
//   live_keys       sets one live key
//   ramp_player     starts, advances and ends ramps
//   call            the message that is being handled
//   osc_state       the server's struct
//
// The other files of the folder know nothing of the server.
#pragma once

#include "control/completion.h"
#include "control/dispatch.h"
#include "control/midi_claims.h"
#include "control/midi_mapper.h"
#include "control/ramp_player.h"

// `endpoint` is "[HOST:]PORT" or "off". Whatever the result, the caller closes the server.
wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error);
// [any] Looks up the subscribers that a preset names, which may wait for a name server.
wj_status wj_osc_find_subscribers(const wj_osc *osc, const wj_preset *preset, wj_peer_list *found,
                                  wj_error *error);
// Starts to serve a graph: tells the subscribers its values, and applies the messages that waited for it.
// `request` is the one that asked for the graph, or NULL.
void wj_osc_serve(wj_osc *osc, wj_graph *graph, const wj_peer_list *subscribers, wj_request *request);
// How long the caller may wait for the socket, if it would otherwise wait `timeout_ms`.
int wj_osc_shorten_wait(const wj_osc *osc, int timeout_ms);
// Handles the packets that have arrived or come due, moves the ramps, and sends the readouts.
void wj_osc_poll(wj_osc *osc);
void wj_osc_close(wj_osc *osc);
