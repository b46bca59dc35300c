// SPDX-License-Identifier: MIT
// For the program that starts the certificate service: the parts' images and their reports.
#ifndef CERTIFY_ASSEMBLE_H
#define CERTIFY_ASSEMBLE_H

#include "../../common/rsa_key.h"
#include "service.h"

SALUS_IMAGE(parser, "parser.c");
SALUS_IMAGE(validator, "validator.c");
SALUS_IMAGE(signer, "signer.c");
SALUS_IMAGE(logger, "logger.c");
SALUS_REPORT(parser_report, parser, "parser", "example");
SALUS_REPORT(validator_report, validator, "validator", "example");
SALUS_REPORT(signer_report, signer, "signer", "example");
SALUS_REPORT(logger_report, logger, "logger", "example");
EMBED_FILE(server_key);

static struct key_file signing_key = {server_key, server_key_end};

// Creates the four parts, and lists them in `job`. Returns 0, or a negative errno.
static inline long assemble(struct salus_layout parts[ROLES], struct job *job) {
  const struct salus_image *const images[ROLES] = {&parser, &validator, &signer, &logger};
  const struct salus_report *const reports[ROLES] = {&parser_report, &validator_report,
                                                     &signer_report, &logger_report};

  for (int role = 0; role < ROLES; role++) {
    const long id = salus_load(images[role], &parts[role]);

    if (id < 0) return id;
    job->directory[role] = (struct listing){(void *)parts[role].start, reports[role]};
  }
  return salus_call(&parts[SIGNER], SET_KEY, &signing_key, NULL);
}

#endif
