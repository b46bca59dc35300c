/* SPDX-License-Identifier: MIT */
/*
 * The compartments of a baseline, which are copies of their images in ordinary memory. Each has a
 * compartment's layout, but no stacks. A function fails with a negative errno.
 */
#ifndef SALUS_COPIES_H
#define SALUS_COPIES_H

#include <salus.h>
#include <semaphore.h>

struct copy {
  /* 0 unless it is alive. */
  atomic_long id;
  /* The start is 0 if it has no memory. */
  struct salus_layout layout;
  /* The id of the copy that is no clone, and from which this one stems. It may be its own. */
  long origin;
  /* Pages that its clones can share: its own, those of its first clone, or NULL. */
  char *_Atomic code;
  /* Counts the further calls that could be inside, as the free stacks do. */
  sem_t room;
};

/* As salus_create(), for an image or a copy of one. Its private data starts as zeros. */
long copy_create(struct salus_layout *layout, const void *contents);
/* Gives up the memory of a copy whose id has been set to 0. */
void copy_release(struct copy *copy);

/* These return NULL if there is none. */
struct copy *copy_with_id(long id);
struct copy *copy_at(unsigned long address);

#endif
