// SPDX-License-Identifier: MIT
#ifndef LIBSMV_THREAD_H
#define LIBSMV_THREAD_H

// The domain of the calling thread's heap. 0 in view 0.
extern __thread int private_domain;

void threads_prepare(void);

// Around any use of homes. Locking first clears up after threads that are gone.
void threads_lock(void);
void threads_unlock(void);

#endif
