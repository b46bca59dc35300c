#!/bin/sh
# SPDX-License-Identifier: MIT
# The compiler that a user's Makefile gets: guest-cc.sh COMPILER ARGUMENTS...
# make_tools.py puts it in a folder with the lists of flags that it names.
tools=${0%/*}
compiler=$1
shift

link=static
read -r objects <"$tools/objects"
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

# Compiles one file, unless the cache has an object from the same text and options. The preprocessor
# always runs, so the sandbox sees each file that the compiler would read.
compile_once() {
  sources=0 object= before= is_object= lists= is_named=
  for word; do
    case $before:$word in
    -o:*) object=$word ;;
    -M[TQ]:*) is_named=yes ;;
    *:-M[TQ]?*) is_named=yes ;;
    *:-MD | *:-MMD) lists=yes ;;
    -MF:* | -include:* | *:"@$tools/compile") ;;
    *:-c) is_object=yes ;;
    # These read or write further files, or make something else.
    *:- | *:@* | *:-[ESx]* | *:-M | *:-MM | *:-B* | *:-o?* | *:-Wa,* | *:-X* | *:--* | *:-specs* | \
      *:-save-temps* | *:-gsplit-dwarf | *:-fauto-profile* | *:-fcallgraph* | *:-fdump* | *:-flto* | \
      *:-fopt-info* | *:-fplugin* | *:-fprofile* | *:-fstack-usage | *:-fsyntax-only | \
      *:-ftest-coverage | *:-coverage | *:-aux-info* | *:-fbranch-probabilities | *:-fmodule* | \
      *:-fdiagnostics-format* | *:-fsave-optimization-record | *:*.[sS]) exec "$@" ;;
    *:-*) ;;
    *:*.c | *:*.cc | *:*.cpp | *:*.cxx) sources=$((sources + 1)) source=$word ;;
    esac
    before=$word
  done
  case $is_object:$sources:$object in
  yes:1:*.o) ;;
  yes:1:) object=${source##*/} && object=${object%.*}.o && set -- "$@" -o "$object" ;;
  *) exec "$@" ;;
  esac

  # The text goes where the object will, so that a list of dependencies gets the right names.
  [ "$lists" = yes ] && [ -z "$is_named" ] && set -- "$@" -MQ "$object"
  # To shorten a header's path, GCC would ask the sandbox about each folder on it.
  if ! "$@" -E -w -fno-canonical-system-headers 2>/dev/null ||
    grep -qi 'incbin\|\.include' "$object"; then
    rm -f "$object"
    exec "$@"
  fi
  # The sandbox has another path in each build. Only in a string does that reach the object.
  key=$(printf '# 0 %s\n' "$@" | sed "/^# [0-9]/s|${tools%/private/tools}||g" - "$source" "$object" |
    sha256sum)
  key=$objects/${key%% *}
  [ -f "$key" ] && exec cp "$key" "$object"
  rm -f "$object"
  # A script may judge a compilation by its warnings, so one that has any is not kept.
  { said=$("$@" 2>&1 >&3); } 3>&1
  status=$?
  [ -n "$said" ] && printf '%s\n' "$said" >&2
  [ "$status" = 0 ] && [ -z "$said" ] || exit "$status"
  cp "$object" "$key.$$" && mv "$key.$$" "$key"
  exit 0
}

case $link in
no) compile_once "$@" ;;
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
