// SPDX-License-Identifier: MIT
#ifndef LIBSHRED_BACKEND_H
#define LIBSHRED_BACKEND_H

#include <stddef.h>

// The policy "none": the same calls and errors, with no driver and no protection.
int shred_plain_enter(int pool);
int shred_plain_exit(void);
int shred_plain_call(int pool, void (*fn)(void *), void *arg);
void *shred_plain_alloc(size_t size);
void shred_plain_free(void *ptr);

// Calls fn(arg) on another stack, and clears every register that fn may have left changed.
void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top);

#endif
