#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs one stage of an application's recipe: make.sh NAME STAGE TARGET JOBS
#
# Start it in the tree of the recipe's first source, with the cross compiler in CC. Each further
# source lies in ../../PACKAGE/source. TARGET is a triple such as arm-linux-gnueabihf.
#
# NAME/recipe.sh sets these variables, each in double quotes. It may leave out any.
#   sources   its upstream projects, by their names in upstream.lock
#   programs  the files that the stage `build` makes, by their paths in the tree
#   peers     the same for the stage `build_peers`, whose programs are neither patched nor measured
#   peer      the application whose build without a patch is at the other end of the connection
#   packages  binary packages to take from Debian, which a build finds unpacked in $PACKAGES
#   files     the programs and shared libraries that the guest gets of those
#   architecture  the only one for which it works, if there is such
#   pooled    static libraries, from the packages or among `programs`, to link into the launcher.
#             Their heap is the pool of the current shred: see workloads/common/pool_heap.h
#   linked    the same for libraries that keep the C library's heap, and the linker's options
#   headers   the folders in the packages' /usr/include that the launcher needs
#   native    "yes" if the launcher names no absolute path, and so can run on the host
#
# It then defines the stages that it needs: configure, refresh (which follows a change to the tree's
# files), build and build_peers. The last line of the output has the CPU time that a stage took.
set -eu
name=$1 stage=$2 target=$3 jobs=$4

configure() { :; }
refresh() { :; }
build_peers() { :; }

make() { command make "-j$jobs" "$@"; }

# Prints each word with a prefix or a suffix, as in: each --without-%s ssl zlib
each() {
	format=$1
	shift
	printf -- "$format\n" "$@"
}

# No toolchain has the vendor "build", so no test runs on the host, even for an x86 guest.
autoconf() { ./configure "--build=$(uname -m)-build-linux-gnu" "--host=$target" "$@"; }

. "${0%/*}/$name/recipe.sh"
"$stage"
times
