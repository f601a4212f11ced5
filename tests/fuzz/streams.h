// The targets for what front ends send and record.
#pragma once

// The first byte chooses a header and a frame's size. Each packet then follows a byte of its length; 255 lets
// time pass.
void fuzz_packets(const char *path);
void fuzz_sigmf(const char *path);
