#!/bin/sh
# SPDX-License-Identifier: MIT
# The compiler that a user's Makefile gets: guest-cc.sh COMPILER ARGUMENTS...
# make_tools.py puts it in a folder with the lists of flags that it names.
tools=${0%/*}
compiler=$1
shift

link=static
for word; do
  shift
  case $word in
  # The host's processor is not the guest's.
  -march=native | -mcpu=native | -mtune=native) continue ;;
  -c | -S | -E | -M | -MM | -r | -shared | -nostdlib | -fsyntax-only) link=no ;;
  --version | -dump* | -print-*) link=no ;;
  -v) [ $# -gt 0 ] || link=no ;;
  -rdynamic | -pie | -static-pie | -Wl,*-Bdynamic* | -Wl,*-export-dynamic*)
    [ $link = no ] || link=dynamic
    ;;
  esac
  set -- "$@" "$word"
done
set -- "$compiler" "@$tools/compile" "$@"

case $link in
no) exec "$@" ;;
dynamic) exec "$@" "@$tools/dynamic" ;;
esac

# As for a .c file: static, and with libsmv only if the program has views.
said=$("$@" "@$tools/static" 2>&1)
status=$?
case $status:$said in
0:*) ;;
*"undefined reference to \`smv"* | *"undefined reference to \`memdom"*) exec "$@" "@$tools/views" ;;
*"cannot find -l"* | *"static link of dynamic object"*) exec "$@" "@$tools/dynamic" ;;
esac
[ -z "$said" ] || printf '%s\n' "$said" >&2
exit $status
