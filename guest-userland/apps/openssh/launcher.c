// SPDX-License-Identifier: MIT
// The real ssh logs in to sshd and runs a command, with its private key in a pool.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/task.h"

#define IDENTITY "/tmp/identity"
#define COMMAND "greet"
#define ANSWER "root ran " COMMAND

// An Ed25519 key, made for this task and good for nothing else. The host has the same one.
#define PUBLIC_KEY \
  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEQpFMmcGLznquZpTUbBj9p4sdj/dQ1p+PCW40Tz/zF3\n"
#define SECRET_DIGITS "abe548495ba3c0c856f1e5df0148876ab1823edc8802e3d3e5febb9f4be2de36"
// The part of the file that encodes nothing but those bytes.
#define SECRET_TEXT "r5UhJW6PAyFbx5d8BSIdqsYI+3IgC49Pl/rufS+LeN"
static char private_key[] =
    "-----BEGIN OPENSSH PRIVATE KEY-----\n"
    "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n"
    "QyNTUxOQAAACBEKRTJnBi856rmaU1GwY/aeLHY/3UNafjwluNE8/8xdwAAAIgBAgMEAQID\n"
    "BAAAAAtzc2gtZWQyNTUxOQAAACBEKRTJnBi856rmaU1GwY/aeLHY/3UNafjwluNE8/8xdw\n"
    "AAAEC" SECRET_TEXT
    "kQpFMmcGLznquZpTUbBj9p4\n"
    "sdj/dQ1p+PCW40Tz/zF3AAAAAAECAwQF\n"
    "-----END OPENSSH PRIVATE KEY-----\n";

static char *command[] = {"ssh", "-F", "/tmp/ssh.conf", "127.0.0.1", COMMAND, NULL};

static void start_server(void) {
  REQUIRE(mkdir("/tmp/empty", 0755) == 0);
  write_string("/etc/passwd", "root:*:0:0::/:/program\nnobody:*:65534:65534::/:/\n");
  write_string("/tmp/host-key", private_key);
  write_string("/tmp/authorized", PUBLIC_KEY);
  write_string("/tmp/sshd.conf",
               "ListenAddress 127.0.0.1\n"
               "HostKey /tmp/host-key\n"
               "AuthorizedKeysFile /tmp/authorized\n"
               "AuthenticationMethods publickey\n"
               "StrictModes no\n"
               "PidFile none\n");
  start_peer((char *[]){"/bin/vanilla/sshd", "-Def", "/tmp/sshd.conf", NULL}, -1);
  // So that it listens, and its start is not timed.
  sleep(1);
}

static void log_in(FILE *description) {
  run_application(command);
  require_contents(OUTPUT, ANSWER, strlen(ANSWER));
  fputs(read_file(OUTPUT, NULL), description);
}

int main(int argc, char **argv) {
  unsigned char secret[sizeof SECRET_DIGITS / 2];

  // The guest has no shell, so sshd runs this program as root's.
  if (getenv("SSH_CONNECTION") && argc == 3 && strcmp(argv[1], "-c") == 0) {
    return printf("%s ran %s", getenv("USER"), argv[2]) < 0;
  }
  parse_options(argv, (struct option_row[]){TASK_OPTIONS, {0}});
  write_string(IDENTITY, private_key);
  write_string(IDENTITY ".pub", PUBLIC_KEY);
  write_string("/tmp/known", "127.0.0.1 " PUBLIC_KEY);
  write_string("/tmp/ssh.conf",
               "BatchMode yes\nUserKnownHostsFile /tmp/known\nIdentityFile " IDENTITY "\n");
  add_secret(secret, from_hex(SECRET_DIGITS, secret));
  add_secret(SECRET_TEXT, strlen(SECRET_TEXT));
  start_server();
  run_task(log_in);

  *strstr(private_key, SECRET_TEXT) = 'A';
  write_string(IDENTITY, private_key);
  require_refusal(command, "Permission denied");
}
