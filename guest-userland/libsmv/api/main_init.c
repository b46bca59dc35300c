// SPDX-License-Identifier: MIT
// This call has a file to itself, so that start.c can tell whether a program makes it.
#include <smv_lib.h>

#include "../interpose.h"
#include "../request.h"
#include "../settings.h"
#include "../start.h"

PUBLIC int smv_main_init(int allow_global) {
  struct settings wanted;

  // The automatic mode may have been first.
  if (settings.started) {
    if (smv_request(SMV_WHICH_VIEW, 0, 0, 0) != SMV_MASTER) return smv_fail(EPERM);
    return !allow_global == !(settings.share & SHARE_MAIN) ? 0 : smv_fail(EEXIST);
  }
  if (settings_read(&wanted)) return -1;
  wanted.share = (wanted.share & ~SHARE_MAIN) | (allow_global ? SHARE_MAIN : 0);
  return start_views(wanted);
}
