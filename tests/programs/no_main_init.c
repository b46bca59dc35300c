// SPDX-License-Identifier: MIT
// As some programs for the SMV authors' library do, this starts threads before its first call of
// the library, lets them make domains, and never calls smv_main_init().
#include <assert.h>
#include <smv_lib.h>
#include <stdio.h>
#include <unistd.h>

static int scratch[2];

static void *make_secret(void *unused) { return memdom_alloc(memdom_create(), 1); }

static void *peek(void *secret) {
  puts(write(scratch[1], secret, 1) == 1 ? "reached" : "refused");
  return NULL;
}

int main(void) {
  pthread_t thread;
  void *secret;

  assert(!pipe(scratch) && !pthread_create(&thread, NULL, make_secret, NULL));
  assert(!pthread_join(thread, &secret) && secret);
  const int view = smv_create(), domain = memdom_query_id(secret);

  assert(view > 0 && domain > 0 && !smv_join_domain(domain, view));
  for (int rights = 0; rights <= MEMDOM_READ; rights++) {
    assert(!memdom_priv_mod(domain, view, rights) && memdom_priv_get(domain, view) == rights);
    assert(smvthread_create(view, &thread, peek, secret) == view && !pthread_join(thread, NULL));
  }
  return smv_kill(view) || memdom_kill(domain) || smv_exists(view);
}
