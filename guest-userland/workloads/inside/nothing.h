// SPDX-License-Identifier: MIT
#ifndef NOTHING_H
#define NOTHING_H

// The first returns its argument, and the second destroys the compartment.
enum { NOTHING_ECHO, NOTHING_END };

#endif
