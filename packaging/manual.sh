#!/bin/sh
# Prints the man page: the template, with each command's help in place of @COMMANDS@.
#
#   manual.sh PROGRAM TEMPLATE
set -eu
program=$(realpath "$1")
version=$("$program" --version)

sed -e '/^@COMMANDS@$/,$d' -e "s/@VERSION@/$version/" "$2"
for command in $("$program" --help | awk '/^  [a-z]/ { print $1 }'); do
    "$program" "$command" --help | sed -E \
        -e 's/^usage: (.*)/.SS \1/' \
        -e '/^$/d' \
        -e 's/^ +((-., )?--[a-z-]+( [^ ]+)?) +(.*)/.TP\n.B \1\n\\\&\4/' \
        -e 's/-/\\-/g'
done
sed '1,/^@COMMANDS@$/d' "$2"
