// The images that a TIFF keeps under a page, which are not read.
#pragma once

#include "formats/tiff_read.h"

// Fails unless those of the current page are only previews of it, or masks.
wj_status wj_tiff_check_subifds(const wj_tiff *tiff, wj_error *error);
