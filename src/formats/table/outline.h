// The first look at a sheet: its separator, its header and its first row. Only sheet.c needs this.
#pragma once

#include "formats/table/sheet.h"

// separator.c. The first gives the separator that yields the most numbers. The second runs once the first row
// is known, and drops a comma that turns out to be a decimal mark.
char wj_choose_separator(wj_sheet *sheet);
wj_status wj_review_comma(wj_sheet *sheet);

// header.c. The first finds `first_row`, if there is one, and the lines that may be the header and the units.
// The second splits those, or drops them if they are titles.
wj_status wj_find_first_row(wj_sheet *sheet);
wj_status wj_fit_header(wj_sheet *sheet);
