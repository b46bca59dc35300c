/* SPDX-License-Identifier: MIT */
/*
 * Secure memory views. A thread runs in one view from its first instruction to its last, and
 * reaches the domains that the view has rights to. Only view 0, the master's, can change anything.
 * Errors are as in <memdom_lib.h>.
 */
#ifndef PINFOLD_SMV_LIB_H
#define PINFOLD_SMV_LIB_H

#include <memdom_lib.h>
#include <pthread.h>

/* For smvthread_create(). */
#define NEW_SMV (-2)

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Makes the caller the master. It must be the only thread, and have entered no shred (EBUSY).
 * With allow_global, every view starts with all rights to domain 0. Without, it starts with none,
 * and reaches only code, constants and the libraries' own data there.
 *
 * From now on, the master's pthread_create() gives each thread a new view, which ends with it, and
 * any other thread's gives its own. Outside view 0, stacks and malloc() are in a private domain.
 *
 * A program that has other calls of this library, and this one nowhere, has a master from its
 * start, as if with allow_global. Its pthread_create() leaves threads in their creator's view.
 */
int smv_main_init(int allow_global);

int smv_create(void);
/* Its threads keep their stacks, their heap and domain 0, so that they can finish. */
int smv_kill(int smv);
/* 1 or 0. */
int smv_exists(int smv);

/* A view joins with no rights, and loses all when it leaves. */
int smv_join_domain(int memdom, int smv);
int smv_leave_domain(int memdom, int smv);
/* 1 or 0. */
int smv_is_in_domain(int memdom, int smv);

/* Returns the view's id. A thread outside view 0 may name only its own. */
int smvthread_create(int smv, pthread_t *tid, void *(*fn)(void *), void *arg);

#ifdef __cplusplus
}
#endif

#endif
