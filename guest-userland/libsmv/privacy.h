// SPDX-License-Identifier: MIT
// Tells the testbed, if this runs under one, which parts no other view could ever reach. A part is
// SHARE_MAIN, SHARE_HEAPS or SHARE_STACKS. Any thread may call the last two, and neither can fail.
#ifndef LIBSMV_PRIVACY_H
#define LIBSMV_PRIVACY_H

// The master calls this once, when the views have started.
void privacy_prepare(void);

// A thread runs outside view 0. Until then the process claims nothing.
void privacy_claim(void);
// Another view can reach these parts. That is never taken back.
void privacy_withdraw(unsigned parts);

#endif
