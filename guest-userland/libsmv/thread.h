// SPDX-License-Identifier: MIT
#ifndef LIBSMV_THREAD_H
#define LIBSMV_THREAD_H

#include <pthread.h>

// The domain of the calling thread's heap. 0 in view 0.
extern __thread int private_domain;

void threads_prepare(void);

// As smvthread_create().
int thread_create_in(int view, pthread_t *id, void *(*body)(void *), void *argument);

// Around any use of homes. Locking first clears up after threads that are gone.
void threads_lock(void);
void threads_unlock(void);

#endif
