/* SPDX-License-Identifier: MIT */
/*
 * The baseline of <pinfold/baseline.h>, which answers requests in the kernel's place. A program
 * then runs the very images that it would run in compartments, with their own heaps and string
 * functions. But a call is a plain one, on the caller's stack, and nothing is protected.
 */
#include <errno.h>
#include <pinfold/baseline.h>

#include "copies.h"
#include "request.h"

/* A call that is under way. */
struct call {
  struct call *outer;
  struct copy *callee;
  const struct salus_note *note;
  /* For salus_destroy(), which does not return. */
  void *way_out[5];
  volatile long last_result;
};

static __thread struct call *innermost;
/* After a jump, the way out leads through the callee's code. So this waits for the next request. */
static __thread struct copy *destroyed;

static void release_destroyed(void) {
  if (destroyed) copy_release(destroyed);
  destroyed = NULL;
}

static long call(struct copy *callee, salus_function *function, void *argument,
                 const struct salus_note *note) {
  struct call here = {.outer = innermost, .callee = callee, .note = note};
  unsigned depth = 0, stacks = 0;

  for (struct call *each = innermost; each; each = each->outer, depth++) {
    stacks += each->callee == callee;
  }
  if (depth == SALUS_MAX_DEPTH) return -ELOOP;
  if (stacks == callee->layout.shape.stack_count) return -EDEADLK;

  while (sem_wait(&callee->room)) continue;
  innermost = &here;
  if (__builtin_setjmp(here.way_out)) {
    innermost = here.outer;
    destroyed = here.callee;
    destroyed->id = 0;
    return here.last_result;
  }
  const long result = function(argument);

  innermost = here.outer;
  sem_post(&callee->room);
  return result;
}

static __attribute__((noinline)) long destroy(long result) {
  int room;

  if (!innermost) return -EPERM;
  sem_getvalue(&innermost->callee->room, &room);
  if (room + 1u < innermost->callee->layout.shape.stack_count) return -EBUSY;
  innermost->last_result = result;
  __builtin_longjmp(innermost->way_out, 1);
}

/* Unless it comes from salus_call() or from the compartment itself, the jump starts a call. */
static long enter(salus_function *function, void *argument) {
  const struct salus_layout *inside = innermost ? &innermost->callee->layout : NULL;

  if (inside && (unsigned long)function - inside->start < inside->shape.public_bytes) {
    return function(argument);
  }
  struct copy *callee = copy_at((unsigned long)function);
  return callee ? call(callee, function, argument, NULL) : -ESRCH;
}

static long call_by_id(long id, salus_function *entry, void *argument,
                       const struct salus_note *note) {
  struct copy *callee = copy_with_id(id);
  const long result = callee ? call(callee, entry, argument, note) : -ESRCH;

  release_destroyed();
  return result;
}

static long describe(const struct copy *copy, struct salus_layout *layout) {
  if (!copy) return -ENOENT;
  if (layout) *layout = copy->layout;
  return copy->layout.id;
}

static salus_server serve;

static long create(struct salus_layout *layout, const void *contents) {
  const int saved = errno;
  const long id = copy_create(layout, contents);

  errno = saved;
  /* An image takes the argument of its first plain call as its stand-in, and sets itself up. */
  if (id > 0) call_by_id(id, salus_entry(layout, 0), serve, NULL);
  return id;
}

static long serve(int what, long a, long b, long c, long d) {
  release_destroyed();
  switch (what) {
    case SALUS_INIT:
    case SALUS_DISABLE: return 0;
    case SALUS_CREATE: return create((void *)a, (void *)b);
    case SALUS_LAYOUT: return describe(copy_at(a), (void *)b);
    case SALUS_CALLER:
      return describe(innermost && innermost->outer ? innermost->outer->callee : NULL, (void *)a);
    case SALUS_NOTE:
      if (!innermost || !innermost->note) return -ENOENT;
      *(struct salus_note *)a = *innermost->note;
      return 0;
    case SALUS_CALL: return call_by_id(c, (void *)a, (void *)b, (void *)d);
    case SALUS_ENTER: return enter((void *)a, (void *)b);
    case SALUS_DESTROY: return destroy(a);
    default: return -EPERM;
  }
}

/* The first request decides who answers, once and for all. */
static long choose(int what, long a, long b, long c, long d) {
  salus_stand_in = pinfold_isolation_is_off() ? serve : NULL;
  return request_in_full(what, a, b, c, d);
}

salus_server *_Atomic salus_stand_in = choose;
