// SPDX-License-Identifier: MIT
#include "start.h"

#include <smv_lib.h>

#include "privacy.h"
#include "refusals.h"
#include "request.h"
#include "runtime.h"
#include "spans.h"
#include "thread.h"

int start_views(struct settings wanted) {
  const bool shares_main = wanted.share & SHARE_MAIN;
  const bool must_open = !shares_main && !wanted.unprotected;

  if (must_open && !runtime_can_open) return smv_fail(ENOTSUP);
  if (!spans_prepare()) return -1;
  settings.unprotected = wanted.unprotected;
  if (smv_request(SMV_INIT, shares_main ? SMV_RIGHTS : 0, 0, 0)) return -1;
  if (must_open && runtime_open()) return -1;

  settings = wanted;
  settings.started = true;
  threads_prepare();
  refusals_watch();
  if (!settings.unprotected) privacy_prepare();
  return 0;
}

#ifdef SMV_PRELOAD

bool program_calls_library(void) { return false; }

#else

// Each file in api/ is a member of an archive, which a weak reference does not bring in. So these
// are NULL unless the program calls something in their files.
#pragma weak smv_main_init
#pragma weak smv_create
#pragma weak memdom_create

bool program_calls_library(void) { return smv_main_init || smv_create || memdom_create; }

// Programs for the SMV authors' library need not call smv_main_init(). Their first call is too
// late to start, since they may have threads by then. If this fails, so does each of their calls.
__attribute__((constructor(103))) static void start_without_main_init(void) {
  struct settings wanted;

  if (settings.started || smv_main_init || !program_calls_library()) return;
  if (settings_read(&wanted)) return;
  wanted.views_only_on_request = true;
  start_views(wanted);
}

#endif
