// SPDX-License-Identifier: MIT
// What the parts of the certificate service pass to each other.
//
//   anyone -> parser -> validator -> signer -> logger
//
// A job lies in unprotected memory, where another thread can change it. So each call has the
// certificate's SHA-256 as its note, and a compartment believes only that.
#ifndef CERTIFY_SERVICE_H
#define CERTIFY_SERVICE_H

#include <salus.h>
#include <stdint.h>

#define SIGNATURE_BYTES 128

enum role { PARSER, VALIDATOR, SIGNER, LOGGER, ROLES };
// Every part's entry point takes a struct job. The signer's second takes a struct key_file, once.
enum { HANDLE, SET_KEY };

struct certificate {
  char name[64], public_key[68];
  uint32_t days;
};

struct job {
  // Where each part is said to be. Nothing trusts this.
  struct listing {
    const void *address;
    const struct salus_report *report;
  } directory[ROLES];
  // "NAME DAYS PUBLIC-KEY", from the network.
  char request[192];
  struct certificate certificate;
  unsigned char signature[SIGNATURE_BYTES];
};

#endif
