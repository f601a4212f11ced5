// A first pass over a YAML text, which keeps nothing and stops at our limits. Past them, libyaml's loader or
// our reader would take minutes or gigabytes.
#pragma once

#include <warpjack/plugin.h>
#include <yaml.h>

// `parser` is new, and reads `text`. A failure is about `*mark`, unless it is the parser's own: then that has
// its `error` set, and `error` is left as it was.
wj_status wj_survey(yaml_parser_t *parser, const char *text, yaml_mark_t *mark, wj_error *error);
