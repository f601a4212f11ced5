// Makes the filters from each channel of an Ambisonic scene to the two ears.
//
// Up to the frequency at which a head spans the order's wavelengths, they are the least-squares fit to the
// responses of all directions. Above it they fit the magnitudes alone (Schoerkhuber, Zaunschirm and
// Hoeldrich's magnitude least squares), since a fit to the phase as well would lose the treble.
#pragma once

#include "plugins/spatial/binaural/mesh.h"

// [configure] The node's bank holds a free-field set, which this replaces by a set for each channel.
wj_status wj_make_decoder(wj_node *node, const wj_mesh *mesh, uint32_t order);
