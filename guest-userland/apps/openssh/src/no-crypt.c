// SPDX-License-Identifier: MIT
// The guest has no libcrypt. With this in its place, sshd accepts no password.
char *crypt(const char *phrase, const char *setting) { return 0; }
