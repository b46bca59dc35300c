// SPDX-License-Identifier: MIT
// Prints what the certificate service's signer says to each caller, and whether it signed.
#define _GNU_SOURCE
#include <assert.h>
#include <stdio.h>

#include "../../../guest-userland/apps/certify/inside/assemble.h"
#include "relay.h"

SALUS_IMAGE(relay, "relay.c");
SALUS_REPORT(as_parser, relay, "parser", "example");
SALUS_REPORT(as_signer, relay, "signer", "example");
SALUS_REPORT(as_logger, relay, "logger", "example");
SALUS_REPORT(as_validator, relay, "validator", "stranger");

static struct salus_layout parts[ROLES], intruder;
static struct job job = {.request = "a.example.org 30 00"};

static void say(const char *caller, long error) {
  static const unsigned char blank[SIGNATURE_BYTES];

  printf("%s %s %s\n", caller, error ? strerrorname_np(-error) : "ok",
         memcmp(job.signature, blank, sizeof blank) ? "signature" : "nothing");
  memset(job.signature, 0, sizeof job.signature);
}

static void intrude(const char *caller, const struct salus_report *report) {
  job.directory[VALIDATOR].report = report;
  say(caller,
      salus_call(&intruder, RELAY_CALL, &(struct relayed){&parts[SIGNER], HANDLE, &job}, NULL));
  job.directory[VALIDATOR].report = &validator_report;
}

static void ask(const char *caller, struct salus_layout part) {
  say(caller, salus_call(&intruder, RELAY_CALL, &(struct relayed){&part, HANDLE, &job}, NULL));
}

// This parser has a good report, but its note is not the certificate's digest.
static void change_the_certificate(void) {
  struct salus_layout spare;

  assert(salus_load(&validator, &spare) > 0);
  const struct listing listed = job.directory[PARSER];
  job.directory[PARSER].report = &as_parser;
  ask("changed_certificate", spare);
  job.directory[PARSER] = listed;
}

// A second parser takes a second validator for its own, and so has it call the one signer.
static void go_through(const char *caller, struct salus_layout second) {
  struct salus_layout front;

  assert(salus_load(&parser, &front) > 0);
  job.directory[VALIDATOR].address = (void *)second.start;
  say(caller, salus_call(&front, HANDLE, &job, NULL));
  job.directory[VALIDATOR].address = (void *)parts[VALIDATOR].start;
}

int main(void) {
  struct salus_layout twin;

  setlinebuf(stdout);
  assert(assemble(parts, &job) == 0 && salus_load(&relay, &intruder) > 0);
  say("unprotected", salus_call(&parts[SIGNER], HANDLE, &job, &(struct salus_note){{0}}));
  intrude("parser", &as_parser);
  intrude("signer", &as_signer);
  intrude("logger", &as_logger);
  intrude("strangers_validator", &as_validator);
  intrude("stolen_report", &validator_report);
  intrude("report_in_the_signer",
          (void *)(parts[SIGNER].start + salus_private_offset(&parts[SIGNER].shape)));
  say("job_in_the_parser", salus_call(&parts[PARSER], HANDLE, (void *)parts[PARSER].start, NULL));
  ask("round_the_parser", parts[VALIDATOR]);
  ask("round_the_signer", parts[LOGGER]);
  change_the_certificate();

  say("validator", salus_call(&parts[PARSER], HANDLE, &job, NULL));
  intrude("stolen_report_later", &validator_report);
  assert(salus_load(&validator, &twin) > 0);
  go_through("second_validator", twin);
  say("second_key", salus_call(&parts[SIGNER], SET_KEY, &signing_key, NULL));
  say("validator_again", salus_call(&parts[PARSER], HANDLE, &job, NULL));
  return 0;
}
