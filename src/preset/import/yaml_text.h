// Users' text in a preset, written so that it stays text.
#pragma once

#include <stdio.h>

enum { WJ_NODE_NAME_ROOM = 56 }; // leaves room for a number behind

void wj_write_quoted(FILE *to, const char *text);
// On one line, with spaces for all that a comment cannot hold.
void wj_write_comment(FILE *to, const char *text);
// The nearest name that a node can have. It is empty if nothing of the text is left.
void wj_make_node_name(const char *text, char name[WJ_NODE_NAME_ROOM + 1]);
