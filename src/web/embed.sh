#!/bin/sh
# Prints the C that holds the given files, as wj_assets.
set -eu
echo '#include "web/assets.h"'
echo 'const wj_asset wj_assets[] = {'
for file; do
    echo "{\"${file##*/}\", (const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "}, $(wc -c <"$file")},"
done
echo '{0}};'
