// SPDX-License-Identifier: MIT
// The variants' memory. mappings.c has what is private, and shared.c the rest.
#ifndef MVEE_MAPPINGS_H
#define MVEE_MAPPINGS_H

#include "monitor.h"

// Handlers of the table of calls.
void on_mmap(void), on_munmap(void), on_mprotect(void), on_mremap(void);
void on_advice(void), on_mincore(void), on_shmat(void), on_shmdt(void);

// After execve, and in the monitor of a forked child.
void forget_mappings(void), forget_shared(void);
void inherit_mappings(void);

// The monitor's view of the shared memory, and the leader's, at addresses that the program is never
// told. The monitor's faults wherever the program's access would have.
extern struct memory own_view, leaders_view;
bool has_shared_memory(void);
bool is_mapped(uint64_t offset);
// If the leader died with the shadow locked.
void abandon_lock(void);

// The protection key of the agent's memory in this variant, or 0.
int guard_key(void);
// Gives each variant a mapping of one new file at its own place, unless that is 0. Returns ours.
void *map_in_all(const uint64_t places[MAX_VARIANTS], size_t bytes);

// These take the leader's arguments, and return its result.
long map_shared(uint64_t bytes, int protection, int flags, int file, uint64_t position);
long unmap_shared(uint64_t pointer, uint64_t bytes);
long protect_shared(uint64_t pointer, uint64_t bytes, int protection);

// Returns the address by which the kernel can reach what the leader's pointer stands for.
uint64_t open_to_kernel(uint64_t pointer);
void close_to_kernel(uint64_t pointer);

#endif
