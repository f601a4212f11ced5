// Chains: isolated nodes in series, which share a child process.
#pragma once

#include "preset/preset.h"

// Once the wiring has been read: links the chains, and orders each one's nodes right after each other.
void wj_preset_link_chains(wj_preset *preset);
