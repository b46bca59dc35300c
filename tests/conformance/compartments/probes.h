// SPDX-License-Identifier: MIT
// The cases' side of the probes.
#ifndef CONFORMANCE_PROBES_H
#define CONFORMANCE_PROBES_H

#include "../check.h"
#include "order.h"

extern const struct salus_image *const probe_image;

// `flags` is 0 for the paper's rights, or SALUS_STRICT.
struct salus_layout new_probe(unsigned flags);
#define ASK(probe, ...) salus_call(probe, OBEY, ORDER(__VA_ARGS__), NULL)

// Has the probe obey, or with NULL this thread: then only READ, WRITE and EXECUTE. Returns the
// address of the fault, or NULL and the result.
void *attempt(const struct salus_layout *probe, struct order *order, long *result);
// True for a fault at order->at. One elsewhere fails the case.
bool is_denied(const struct salus_layout *probe, struct order *order);

// Without ARM's Thumb bit.
char *bytes_of(const volatile void *code);
char *private_of(const struct salus_layout *probe);
// Unprotected memory with all rights, which starts with code that returns 42.
char *new_code(void);

#endif
