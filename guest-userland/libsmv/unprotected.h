// SPDX-License-Identifier: MIT
// The baseline. This answers requests in the kernel's place, so that the rest of the library gives
// a program the same heaps and stacks as with views. It records rights, and enforces none.
#ifndef LIBSMV_UNPROTECTED_H
#define LIBSMV_UNPROTECTED_H

#include <pinfold/smv.h>

// The view that the calling thread would be in.
extern __thread int unprotected_view;

// As smv_request(). To create or kill a view or a domain needs the lock in thread.c.
long unprotected_request(enum smv_request what, long a, long b, long c);

#endif
