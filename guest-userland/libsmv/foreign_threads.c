// SPDX-License-Identifier: MIT
// libc starts these threads without calling pthread_create(). They are in their creator's view, but
// their stacks and their blocks are in domain 0.
#include <signal.h>
#include <threads.h>
#include <time.h>

#include "interpose.h"
#include "privacy.h"
#include "settings.h"

PUBLIC int OURS(thrd_create)(thrd_t *id, thrd_start_t body, void *argument) {
  privacy_withdraw(SHARE_HEAPS | SHARE_STACKS);
  return LIBCS(thrd_create)(id, body, argument);
}

PUBLIC int OURS(timer_create)(clockid_t clock, struct sigevent *event, timer_t *id) {
  if (event && event->sigev_notify == SIGEV_THREAD) privacy_withdraw(SHARE_HEAPS | SHARE_STACKS);
  return LIBCS(timer_create)(clock, event, id);
}
