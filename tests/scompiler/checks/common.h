// SPDX-License-Identifier: MIT
// Each program here is built twice. With BAD it draws exactly the errors and warnings that its
// comments give, on their lines, and at least the notes. Without, it draws no message.
#include <shred.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// In elsewhere.c, which is compiled apart.
extern char ordinary[32];
void copy_elsewhere(char *to, const char *from);
char first_byte(const char *text);
void enter_elsewhere(void);
void allocate_elsewhere(void);
