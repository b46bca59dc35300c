# SPDX-License-Identifier: MIT
# Prints the system calls' names as an array's initialiser: call-names.sh COMPILER...
"$@" -dM -E -include asm/unistd.h -xc /dev/null |
  sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9][0-9]*\)$/[\2] = "\1",/p' | sort -k1.2n | grep .
