// Each peer's reader. It may change `text`, and it ends with wj_draft_finish.
#pragma once

#include "preset/import/draft.h"

enum { WJ_MAX_PEER_BYTES = 4 * 1000 * 1000 };

wj_status wj_import_brutefir(wj_draft *draft, char *text);
wj_status wj_import_camilla(wj_draft *draft, char *text);
wj_status wj_import_jconvolver(wj_draft *draft, char *text);
