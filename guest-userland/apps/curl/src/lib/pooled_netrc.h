// SPDX-License-Identifier: MIT
// Part of netrc.c: runs its parser in a shred, so that the file's text never leaves the pool.

// As parsenetrc(). The password stays in store->pooled.
static NETRCcode pooled_parsenetrc(struct store_netrc *store, const char *host, char **loginp,
                                   char **passwordp, const char *path) {
  char found_login[MAX_NETRC_TOKEN + 1];
  char *const wanted = *loginp;

  shred_enter(PASSWORD_POOL);
  struct store_netrc text;
  char *login = wanted, *password = NULL;

  Curl_netrc_init(&text);
  NETRCcode code = parsenetrc(&text, host, &login, &password, path);
  bool has_login = login != wanted;
  curlx_dyn_free(&text.filebuf);
  if (has_login) {
    shred_export(found_login, login, strlen(login) + 1);
    free(login);
  }
  free(store->pooled);
  store->pooled = password;
  shred_exit();

  if (has_login && !(*loginp = strdup(found_login))) return NETRC_OUT_OF_MEMORY;
  if (store->pooled && !(*passwordp = strdup(PASSWORD_STAND_IN))) return NETRC_OUT_OF_MEMORY;
  return code;
}

static void pooled_forget(struct store_netrc *store) {
  if (!store->pooled) return;
  shred_enter(PASSWORD_POOL);
  free(store->pooled);
  shred_exit();
  store->pooled = NULL;
}
