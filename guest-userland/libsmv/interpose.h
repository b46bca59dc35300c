// SPDX-License-Identifier: MIT
// The library stands between a program and some functions of libc: by the linker's --wrap in a
// static executable, and by coming first as a preloaded object.
#ifndef LIBSMV_INTERPOSE_H
#define LIBSMV_INTERPOSE_H

#include <dlfcn.h>

#define PUBLIC __attribute__((visibility("default")))

#ifdef SMV_PRELOAD
#define OURS(name) name
#define LIBCS(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#else
#define OURS(name) __wrap_##name
#define LIBCS(name)                        \
  ({                                       \
    extern __typeof__(name) __real_##name; \
    __real_##name;                         \
  })
#endif

#endif
