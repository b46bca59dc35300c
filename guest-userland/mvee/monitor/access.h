// SPDX-License-Identifier: MIT
// The catch-all handler: accesses to shared memory that faulted.
#ifndef MVEE_ACCESS_H
#define MVEE_ACCESS_H

#include "../common/memory.h"
#include "instruction.h"

// The variant has faulted in its window. Decodes the instruction, or refuses it.
void note_access(struct variant *v);
const char *describe_access(const struct variant *v);

// Each resumes the variant and returns true, if it can go on without the others.
bool read_ahead(void);
bool catch_up(struct variant *v);
// Whether the leader has read something that this follower has not.
bool is_behind(const struct variant *v);
const char *describe_next_read(const struct variant *v);

// All variants are at an access, and none is behind.
void access_in_lockstep(void);

// "1 in the leader and 2 in variant 1 to shared memory at 3"
const char *describe_difference(const struct variant *v, uint64_t offset, const uint8_t *leaders,
                                const uint8_t *its, size_t bytes);

// For strings.c: one piece for each variant, from and to the leader's pointer into its window.
typedef uint8_t pieces[MAX_VARIANTS][PIECE];
void read_for_all(uint64_t pointer, size_t bytes, pieces into);
void write_for_all(uint64_t pointer, size_t bytes, pieces from);
// Runs a string instruction to its end. Returns 0, or the private address at which it faults.
uint64_t run_string(const struct instruction *in);

#endif
