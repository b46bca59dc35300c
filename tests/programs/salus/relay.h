// SPDX-License-Identifier: MIT
// A compartment that calls whom it is told to.
#ifndef RELAY_H
#define RELAY_H

#include <salus.h>

enum { RELAY_CALL, RELAY_END };

struct relayed {
  const struct salus_layout *callee;
  unsigned entry;
  void *argument;
};

// In its public section, and never used.
#define RELAY_MOTTO "pass it on"

#endif
