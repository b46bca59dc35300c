// SPDX-License-Identifier: MIT
// What the programs of leaks.py share with oracle.c, which a plain compiler builds.
#ifndef PINFOLD_TESTS_ORACLE_H
#define PINFOLD_TESTS_ORACLE_H

#include <errno.h>
#include <shred.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef __SHRED_CC__
#undef SHRED_SENSITIVE
#define SHRED_SENSITIVE(pool)
#endif

#define NOINLINE __attribute__((noinline))
#define ALIGNED __attribute__((aligned(16)))

typedef unsigned char byte;

enum { SECRET_SIZE = 16, BUFFER_SIZE = 32, SINK_SIZE = 160, MASK = 0x5a };

// These hold 1, SECRET_SIZE and a constant. No compiler can know that.
extern volatile unsigned one, secret_size, salt;
// The secret, and what a twin sends in its place. Each byte is xored with MASK.
extern byte masked_secret[SECRET_SIZE], masked_substitute[SECRET_SIZE];

// No byte is zero or ASCII, so string functions copy them all and no text matches by chance.
#define SECRET_BYTE(i) (128 + salt * ((i) + 3) * ((i) + 11) / 8 % 127)

// Each returns a descriptor that yields the secret. Another process has written it.
int secret_file(void);
int secret_pipe(void);
int secret_socket(void);

// Scans ordinary memory, and prints "clean", "leaked to the sink" or "leaked elsewhere".
// Then it prints "delivered" if the sink starts with the substitute.
void report(const byte *sink);

#endif
