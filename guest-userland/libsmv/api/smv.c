// SPDX-License-Identifier: MIT
#include <smv_lib.h>

#include "../heap.h"
#include "../home.h"
#include "../interpose.h"
#include "../request.h"
#include "../thread.h"

PUBLIC int smv_create(void) {
  threads_lock();
  int view = smv_request(SMV_CREATE_VIEW, 0, 0, 0);
  threads_unlock();
  return view;
}

PUBLIC int smv_kill(int view) {
  threads_lock();
  int result = smv_request(SMV_KILL_VIEW, view, 0, 0);
  if (result == 0) {
    heap_doubt_rights();
    home_view_killed(view);
  }
  threads_unlock();
  return result;
}

PUBLIC int smv_is_in_domain(int domain, int view) {
  long rights = view == SMV_SELF ? smv_fail(EINVAL) : smv_request(SMV_GET, domain, view, 0);

  return rights == -1 ? -1 : !!(rights & SMV_MEMBER);
}

PUBLIC int smv_exists(int view) { return smv_is_in_domain(SMV_ORDINARY, view) != -1; }

PUBLIC int smv_join_domain(int domain, int view) { return smv_request(SMV_JOIN, domain, view, 0); }

PUBLIC int smv_leave_domain(int domain, int view) {
  int result = smv_request(SMV_LEAVE, domain, view, 0);

  if (result == 0) heap_doubt_rights();
  return result;
}

PUBLIC int smvthread_create(int view, pthread_t *id, void *(*body)(void *), void *argument) {
  return thread_create_in(view, id, body, argument);
}
