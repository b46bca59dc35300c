// SPDX-License-Identifier: MIT
// Which instructions touched shared memory. A site is an instruction's offset in the zone.
//
// The profile is text. Each process adds its own lines, and other lines mean nothing:
//   mvee: profile 1
//   mvee: site FILE+0xADDRESS MNEMONIC TRAPS
//   mvee: total calls=N trapped=N by_agent=N sleeps=N patched=N
#ifndef MVEE_PROFILE_H
#define MVEE_PROFILE_H

#include "instruction.h"

extern struct totals {
  uint64_t calls, trapped, by_agent, sleeps, patched;
} totals;

// "libc.so.6+0x1234", with the address as the file has it.
const char *site_name(const struct variant *v, uint64_t site);

void count_access(uint64_t site, const struct instruction *in);
uint64_t traps_at(uint64_t site);

void begin_profile(void);
// Writes the counts, if there is a log, and clears them.
void write_profile(void);
void forget_counts(void);
// Other code may come to be in this part of the zone.
void forget_code(uint64_t start, uint64_t bytes);

// Reads options.sites. Returns what is wrong with it, or NULL.
const char *read_sites(void);
// Patches those of them that are in a file which the program has loaded.
void patch_known_sites(void);

// Says in the log that this program's code has the same addresses in all variants.
void note_fixed_program(const char *path);

#endif
