# Turns the lines of a header into C strings.
/^#pragma once/d
/^ *\/\//d
s/[\\"]/\\&/g
s/.*/"&",/
