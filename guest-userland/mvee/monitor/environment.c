// SPDX-License-Identifier: MIT
#include "environment.h"

#include <envz.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

// A program gets each of these unless it has a value of its own. mechanisms/variants.py gives the
// baseline the same.
static const struct {
  const char *name, *value;
} DEFAULTS[] = {
    // Otherwise glibc maps large blocks and the threads' heaps, at moments that depend on what is
    // free. That may differ between the variants, and only brk is made without the others.
    {"MALLOC_MMAP_MAX_", "0"},
    {"MALLOC_ARENA_MAX", "1"},
    // The first of those stops glibc from adapting this one.
    {"MALLOC_TRIM_THRESHOLD_", "16777216"},
    // Python's own allocator maps and unmaps its arenas.
    {"PYTHONMALLOC", "malloc"},
    // Python first writes a module's compiled form to a file that has a whole address in its name.
    {"PYTHONDONTWRITEBYTECODE", "1"},
};

static const char *value_of(struct settings s, const char *name) {
  return envz_get(s.text, s.bytes, name) ?: "";
}

static void add(struct settings *s, const char *name, const char *value) {
  if (envz_add(&s->text, &s->bytes, name, value)) broken("out of memory");
}

// A program that runs another may have passed it on.
static void add_agent(struct settings *s, const char *preloaded) {
  char *list;

  if (strstr(preloaded, options.agent)) return;
  must(asprintf(&list, "%s%s%s", options.agent, *preloaded ? ":" : "", preloaded), "malloc");
  add(s, "LD_PRELOAD", list);
  free(list);
}

struct settings settings_to_add(struct settings programs, bool has_loader) {
  struct settings added = {0};

  for (size_t i = 0; i < COUNT(DEFAULTS); i++) {
    if (!*value_of(programs, DEFAULTS[i].name)) add(&added, DEFAULTS[i].name, DEFAULTS[i].value);
  }
  if (has_loader && wants_agent()) add_agent(&added, value_of(programs, "LD_PRELOAD"));
  return added;
}
