// SPDX-License-Identifier: MIT
// A compartment that trusts one relay. It takes an address and a report, in an array.
#include <salus_compartment.h>

SALUS_ISSUER(issuer, "example");

static struct salus_peer peer = {"relay", &issuer, 0};

static long check_callee(void *argument) {
  const void **given = argument;
  struct salus_layout layout;

  return salus_authenticate(&peer, given[0], given[1], &layout);
}

static long check_caller(void *given) {
  return salus_authenticate_caller(&peer, ((const void **)given)[1]);
}

SALUS_ENTRIES(check_callee, check_caller);
