/* SPDX-License-Identifier: MIT */
/*
 * For the source file of a compartment, which a program names with SALUS_IMAGE.
 *
 * Its code and constants are the public section. Its variables, its heap and its stacks are the
 * private one. A variable's initialiser is a constant, which all can read: pass secrets in by a
 * call. It has memcpy(), memmove(), memset(), memcmp(), strlen(), strchr(), strcmp(), malloc(),
 * calloc() and free(), and no more of the C library. It has no floating point.
 */
#ifndef SALUS_COMPARTMENT_H
#define SALUS_COMPARTMENT_H

#include <salus.h>
#include <stdbool.h>

/* Define these first to change them. SALUS_STACKS is how many calls can be inside at once. */
#ifndef SALUS_STACKS
#define SALUS_STACKS 4
#endif
#ifndef SALUS_STACK_BYTES
#define SALUS_STACK_BYTES 0x10000
#endif
/* 0 lets it call unprotected code, which then runs with its rights, as in the paper. */
#ifndef SALUS_FLAGS
#define SALUS_FLAGS SALUS_STRICT
#endif

/*
 * Once, at file scope: the functions that are entry points, each a salus_function, as an array's
 * initialiser. It makes their stubs and the shape.
 */
#define SALUS_ENTRIES(...)                                                                         \
  salus_function *const salus_functions[] = {__VA_ARGS__};                                         \
  __attribute__((used)) static void salus_generate_(void) {                                        \
    enum { count = sizeof salus_functions / sizeof *salus_functions };                             \
    _Static_assert(count >= 1 && count <= SALUS_MAX_ENTRIES, "use 1 to 16 entry points");          \
    _Static_assert(SALUS_STACKS >= 1 && SALUS_STACKS <= SALUS_MAX_STACKS, "use 1 to 32 stacks");   \
    _Static_assert((SALUS_STACK_BYTES) % SALUS_PAGE_BYTES == 0, "a stack is made of 4 KiB pages"); \
    _Static_assert((SALUS_STACK_BYTES) > 0 &&                                                      \
                       (SALUS_STACK_BYTES) <= SALUS_MAX_PRIVATE_BYTES / (SALUS_STACKS),            \
                   "use stacks of at least 4 KiB each, and at most 256 MiB together");             \
    __asm__(SALUS_HEAD_ ::"i"(SALUS_STACK_BYTES), "i"(SALUS_STACKS), "i"(SALUS_FLAGS), "i"(count), \
            "i"(SALUS_MAX_ENTRIES));                                                               \
  }                                                                                                \
  struct salus_declaration_

/* If the compartment defines it, it runs once, before the first entry point's function. */
void salus_setup(void);

/* The id of the compartment that made this call, or ENOENT for unprotected code. */
long salus_caller(struct salus_layout *layout);
/* As salus_authenticate(), for that compartment. */
int salus_authenticate_caller(struct salus_peer *peer, const struct salus_report *report);
/* What the caller gave to salus_call(), or ENOENT. No other thread could see or change it. */
int salus_note(struct salus_note *note);

/* Check each pointer from a caller: it could name this compartment's own secrets. */
bool salus_is_foreign(const void *memory, size_t bytes);

/* An entry point's stub does this. It comes back, with EPERM, for any address but the caller's. */
int salus_return(const void *address, long result);
/*
 * Frees the compartment's private section, and returns `result` to its caller. It comes back with
 * EBUSY while another call is inside, and with EPERM in unprotected code.
 */
int salus_destroy(long result);

#ifdef __arm__
#define SALUS_STUB_ ".thumb\nmov r2, #.Lsalus_entry\nb salus_dispatch\n"
#define SALUS_THUMB_ "1"
#elif defined(__x86_64__)
#define SALUS_STUB_ "mov $.Lsalus_entry, %%edx\njmp salus_dispatch\n"
#define SALUS_THUMB_ "0"
#else
/* Only SALUS_ENTRIES fails, since any host compiles this header to check a workload's options. */
#define SALUS_STUB_ ".error \"Compartments have not been ported to this architecture\"\n"
#define SALUS_THUMB_ "0"
#endif

/* A struct salus_shape, behind the two sizes that image.ld writes; then a stub every 16 bytes. */
/* clang-format off */
#define SALUS_HEAD_                                                          \
  ".pushsection .salus.head, \"ax\"\n"                                       \
  ".Lsalus_head: .long %c0, %c1, %c2\n"                                      \
  ".long salus_return_entry - . + (. - .Lsalus_head + 8), %c3\n"             \
  ".set .Lsalus_entry, 0\n"                                                  \
  ".rept %c3\n"                                                              \
  ".long .Lsalus_stubs - .Lsalus_head + 8 + 16 * .Lsalus_entry + " SALUS_THUMB_ "\n" \
  ".set .Lsalus_entry, .Lsalus_entry + 1\n"                                  \
  ".endr\n"                                                                  \
  ".fill %c4 - %c3, 4, 0\n"                                                  \
  ".set .Lsalus_entry, 0\n"                                                  \
  ".Lsalus_stubs:\n"                                                         \
  ".rept %c3\n"                                                              \
  ".org .Lsalus_stubs + 16 * .Lsalus_entry\n"                                \
  SALUS_STUB_                                                                \
  ".set .Lsalus_entry, .Lsalus_entry + 1\n"                                  \
  ".endr\n"                                                                  \
  ".popsection"
/* clang-format on */

#endif
