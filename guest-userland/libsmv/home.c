// SPDX-License-Identifier: MIT
#include "home.h"

#include "heap.h"
#include "privacy.h"
#include "request.h"
#include "settings.h"

#define HOME_RIGHTS (SMV_READ | SMV_WRITE | SMV_ALLOCATE)

static struct home *home_of_view[SMV_MAX_VIEWS], *home_of_domain[SMV_MAX_DOMAINS];
// Heaps that have outlived their view, since someone may still use their blocks.
static short orphans[SMV_MAX_DOMAINS];
static int orphan_count;

// Kills those that have emptied. Returns one that anybody may take over, or 0.
static int review_orphans(void) {
  for (int i = orphan_count - 1; i >= 0; i--) {
    const int domain = orphans[i];

    if (settings.share & SHARE_HEAPS) return orphans[--orphan_count];
    if (heap_is_empty(domain) && heap_kill(domain) == 0) orphans[i] = orphans[--orphan_count];
  }
  return 0;
}

static void dismantle(struct home *home) {
  if (home->view >= 0) home_of_view[home->view] = NULL;
  if (home->stacks > 0) home_of_domain[home->stacks] = NULL;
  if (home->stacks > 0 && home->stacks != home->heap) heap_kill(home->stacks);
  if (home->heap > 0) {
    home_of_domain[home->heap] = NULL;
    if (heap_is_empty(home->heap)) {
      heap_kill(home->heap);
    } else {
      orphans[orphan_count++] = home->heap;
    }
  }
  heap_free(&heaps[RUNTIME_HEAP], home);
}

static bool furnish(struct home *home, int *domain, unsigned kind) {
  const unsigned common = settings.share & kind ? HOME_RIGHTS : 0;

  if (!*domain) *domain = smv_request(SMV_CREATE_DOMAIN, common, 0, 0);
  if (*domain < 0) return false;
  home_of_domain[*domain] = home;
  return smv_request(SMV_JOIN, *domain, home->view, HOME_RIGHTS | SMV_KEEP) == 0;
}

struct home *home_for(int view) {
  const bool apart = !(settings.share & SHARE_HEAPS) != !(settings.share & SHARE_STACKS);
  struct home *home = home_of_view[view];

  if (home || !(home = heap_alloc(&heaps[RUNTIME_HEAP], sizeof *home))) return home;
  *home = (struct home){.view = view, .heap = review_orphans()};
  if (!furnish(home, &home->heap, SHARE_HEAPS) ||
      (apart && !furnish(home, &home->stacks, SHARE_STACKS))) {
    const int error = errno;

    dismantle(home);
    errno = error;
    return NULL;
  }
  if (!apart) home->stacks = home->heap;
  privacy_claim();
  return home_of_view[view] = home;
}

unsigned home_parts_of_others(int domain, int view) {
  const struct home *home = home_of_domain[domain];

  for (int i = 0; i < orphan_count; i++) {
    if (orphans[i] == domain) return SHARE_HEAPS;
  }
  if (!home || home->view == view) return 0;
  return (domain == home->heap ? SHARE_HEAPS : 0) | (domain == home->stacks ? SHARE_STACKS : 0);
}

void home_leave(struct home *home) {
  if (--home->threads) return;
  if (home->view >= 0 && home->ends_with_threads) smv_request(SMV_KILL_VIEW, home->view, 0, 0);
  if (home->view < 0 || home->ends_with_threads) dismantle(home);
}

void home_view_killed(int view) {
  struct home *home = home_of_view[view];

  if (!home) return;
  home_of_view[view] = NULL;
  home->view = -1;
  if (!home->threads) dismantle(home);
}

int home_kill_domain(int domain) {
  struct home *home = (unsigned)domain < SMV_MAX_DOMAINS ? home_of_domain[domain] : NULL;

  if (home && home->threads) {
    return smv_fail(smv_request(SMV_WHICH_VIEW, 0, 0, 0) == SMV_MASTER ? EBUSY : EPERM);
  }
  if (heap_kill(domain)) return -1;

  for (int i = 0; i < orphan_count; i++) {
    if (orphans[i] == domain) orphans[i] = orphans[--orphan_count];
  }
  if (home) {
    home_of_domain[domain] = NULL;
    if (home->heap == domain) home->heap = 0;
    if (home->stacks == domain) home->stacks = 0;
    dismantle(home);
  }
  return 0;
}
