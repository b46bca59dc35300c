// SPDX-License-Identifier: MIT
#include "profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "patch.h"
#include "tracing.h"

#define FORMAT 1
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct totals totals;

// Sorted by site.
static struct entry {
  uint64_t site, traps, written;
  // Only if there is a log. By the time that it is written, the code may be gone.
  char *name;
  const char *mnemonic;
} *entries;
static size_t entry_count;

static struct known {
  char file[256], mnemonic[32];
  uint64_t address;
} *known;
static size_t known_count;

// Position-independent files begin at the address 0.
static const struct area *first_of_file(const struct area *areas, const struct area *area) {
  while (area > areas && !strcmp(area[-1].path, area->path)) area--;
  return area;
}

const char *site_name(const struct variant *v, uint64_t site) {
  const struct area *areas = areas_of(v);
  const uint64_t address = counterpart(v, leader->base + site);

  for (const struct area *a = areas; a->start; a++) {
    if (address < a->start || address >= a->end || *a->path != '/') continue;
    return text("%s+%#lx", basename(a->path), address - first_of_file(areas, a)->start);
  }
  return text("%#lx", address);
}

// Of the first entry that is not below it.
static size_t position(uint64_t site) {
  size_t low = 0;

  for (size_t high = entry_count; low < high;) {
    const size_t middle = (low + high) / 2;

    entries[middle].site < site ? (low = middle + 1) : (high = middle);
  }
  return low;
}

uint64_t traps_at(uint64_t site) {
  const size_t i = position(site);

  return i < entry_count && entries[i].site == site ? entries[i].traps : 0;
}

void count_access(uint64_t site, const struct instruction *in) {
  const size_t i = position(site);

  if (i == entry_count || entries[i].site != site) {
    if (!(entries = reallocarray(entries, entry_count + 1, sizeof *entries)))
      broken("out of memory");
    memmove(entries + i + 1, entries + i, (entry_count++ - i) * sizeof *entries);
    entries[i] = (struct entry){.site = site, .mnemonic = mnemonic(in)};
    if (options.log >= 0) entries[i].name = strdup(site_name(leader, site));
  }
  entries[i].traps++;
  totals.trapped++;
}

static void write_entry(const struct entry *e) {
  if (!e->name || e->traps == e->written) return;
  dprintf(options.log, "mvee: site %s %s %lu\n", e->name, e->mnemonic, e->traps - e->written);
}

void begin_profile(void) {
  if (options.log >= 0) dprintf(options.log, "mvee: profile %d\n", FORMAT);
}

void note_fixed_program(const char *path) {
  if (options.log >= 0) dprintf(options.log, "mvee: fixed %s\n", path);
}

void write_profile(void) {
  for (size_t i = 0; i < entry_count; i++) write_entry(&entries[i]);
  if (options.log >= 0 && totals.calls) {
    dprintf(options.log, "mvee: total calls=%lu trapped=%lu by_agent=%lu sleeps=%lu patched=%lu\n",
            totals.calls, totals.trapped, totals.by_agent, totals.sleeps, totals.patched);
  }
  forget_counts();
}

void forget_counts(void) {
  for (size_t i = 0; i < entry_count; i++) entries[i].written = entries[i].traps;
  totals = (struct totals){0};
}

void forget_code(uint64_t start, uint64_t bytes) {
  const size_t first = position(start), end = position(start + bytes);

  for (size_t i = first; i < end; i++) write_entry(&entries[i]), free(entries[i].name);
  if (first < end) memmove(entries + first, entries + end, (entry_count - end) * sizeof *entries);
  entry_count -= end - first;
  forget_patches(start, bytes);
}

// From "FILE+0xADDRESS MNEMONIC TRAPS". Code that is in no file has only an address, and is left
// out.
static bool add_site(const char *line) {
  const char *plus = NULL;
  struct known site = {0};

  for (const char *each = line; (each = strcasestr(each, "+0x")); each++) plus = each;
  if (sscanf(plus ?: line, plus ? "+%lx %31s" : "0x%lx %31s", &site.address, site.mnemonic) != 2) {
    return false;
  }
  if (!plus) return true;
  if (plus == line || (size_t)(plus - line) >= sizeof site.file) return false;
  memcpy(site.file, line, plus - line);
  if (!(known = reallocarray(known, known_count + 1, sizeof *known))) broken("out of memory");
  known[known_count++] = site;
  return true;
}

const char *read_sites(void) {
  FILE *file = fopen(options.sites, "re");
  const char *problem = NULL;
  bool is_profile = false;
  char *whole = NULL;
  size_t room = 0;

  if (!file) return text("%s: %m", options.sites);
  for (int number = 1; !problem && getline(&whole, &room, file) >= 0; number++) {
    const char *line = whole + (strncmp(whole, BYTE_ORDER_MARK, 3) ? 0 : 3);
    char kind[16];
    int rest;

    if (sscanf(line, " mvee: %15s %n", kind, &rest) != 1) continue;
    is_profile = true;
    if (!strcmp(kind, "profile") && atoi(line + rest) != FORMAT) {
      problem = text("%s has format %d, and this release reads format %d", options.sites,
                     atoi(line + rest), FORMAT);
    } else if (!strcmp(kind, "site") && !add_site(line + rest)) {
      problem = text("%s: line %d is not 'mvee: site FILE+0xADDRESS MNEMONIC TRAPS'", options.sites,
                     number);
    }
  }
  if (ferror(file)) problem = text("%s: %m", options.sites);
  free(whole);
  fclose(file);
  if (problem || is_profile) return problem;
  return text("%s is not a profile of accesses. Write one with --log", options.sites);
}

// The mnemonic must match, which catches most of a profile that is from another build.
void patch_known_sites(void) {
  const struct area *areas = known_count ? areas_of(leader) : NULL;

  for (const struct known *k = known; k < known + known_count; k++) {
    const struct area *a = areas;
    struct instruction in;

    while (a->start && strcmp(basename(a->path), k->file)) a++;
    const uint64_t address = a->start + k->address;

    if (!a->start || is_patched(address - leader->base)) continue;
    if (!decode(leader, address, &in) || strcasecmp(mnemonic(&in), k->mnemonic)) {
      refuse("%s has no %s at %#lx: the profile is of another build", k->file, k->mnemonic,
             k->address);
    }
    patch(address - leader->base);
  }
}
