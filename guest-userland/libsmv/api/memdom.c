// SPDX-License-Identifier: MIT
#include <memdom_lib.h>

#include "../heap.h"
#include "../home.h"
#include "../interpose.h"
#include "../privacy.h"
#include "../request.h"
#include "../thread.h"

_Static_assert(MEMDOM_READ == SMV_READ && MEMDOM_WRITE == SMV_WRITE &&
                   MEMDOM_EXECUTE == SMV_EXECUTE && MEMDOM_ALLOCATE == SMV_ALLOCATE,
               "the library passes rights on as they are");

PUBLIC int memdom_create(void) {
  threads_lock();
  int domain = smv_request(SMV_CREATE_DOMAIN, 0, 0, 0);
  threads_unlock();
  return domain;
}

PUBLIC int memdom_kill(int domain) {
  threads_lock();
  int result = home_kill_domain(domain);
  threads_unlock();
  return result;
}

PUBLIC int memdom_main_id(void) { return SMV_ORDINARY; }

PUBLIC int memdom_private_id(void) { return private_domain; }

PUBLIC int memdom_query_id(void *address) {
  return smv_request(SMV_WHICH_DOMAIN, (long)address, 0, 0);
}

PUBLIC void *memdom_alloc(int domain, unsigned long bytes) {
  if ((unsigned)domain < SMV_MAX_DOMAINS) return heap_alloc(&heaps[domain], bytes);
  errno = EINVAL;
  return NULL;
}

PUBLIC void memdom_free(void *block) {
  struct heap *heap = heap_of(block);

  if (heap) {
    heap_free(heap, block);
  } else if (block) {
    errno = EINVAL;
  }
}

PUBLIC unsigned long memdom_priv_get(int domain, int view) {
  long rights = view == SMV_SELF ? smv_fail(EINVAL) : smv_request(SMV_GET, domain, view, 0);

  return rights == -1 ? rights : rights & SMV_RIGHTS;
}

static void note_access(int domain, int view) {
  threads_lock();
  privacy_withdraw(domain == SMV_ORDINARY ? SHARE_MAIN : home_parts_of_others(domain, view));
  threads_unlock();
}

// Returns the new rights.
static int change(int domain, int view, unsigned long remove, unsigned long add) {
  if ((remove | add) & ~SMV_RIGHTS) return smv_fail(EINVAL);
  int rights = smv_request(SMV_CHANGE, domain, view, SMV_EDIT(remove, add));

  if (rights == -1) return -1;
  if (remove) heap_doubt_rights();
  if (add & ~SMV_ALLOCATE && view != SMV_MASTER) note_access(domain, view);
  return rights;
}

PUBLIC int memdom_priv_grant(int domain, int view, unsigned long rights) {
  return change(domain, view, 0, rights);
}

PUBLIC int memdom_priv_revoke(int domain, int view, unsigned long rights) {
  return change(domain, view, rights, 0);
}

PUBLIC int memdom_priv_add(int domain, int view, unsigned long rights) {
  return -(change(domain, view, 0, rights) == -1);
}

PUBLIC int memdom_priv_del(int domain, int view, unsigned long rights) {
  return -(change(domain, view, rights, 0) == -1);
}

PUBLIC int memdom_priv_mod(int domain, int view, unsigned long rights) {
  return -(change(domain, view, SMV_RIGHTS, rights) == -1);
}
