// SPDX-License-Identifier: GPL-2.0-only
/*
 * Repeatable bytes for getrandom() and /dev/urandom. random.c includes this file.
 *
 * Once random.user_seed is set, a request's bytes depend on nothing but that
 * seed and the number of requests before it. They are therefore no secret.
 */

#define NO_USER_SEED	ULLONG_MAX

static unsigned long long user_seed = NO_USER_SEED;

static int set_user_seed(const char *value, const struct kernel_param *parameter)
{
#ifdef CONFIG_VDSO_GETRANDOM
	/* The vDSO takes a new key whenever time has passed. Now it makes the system call. */
	WRITE_ONCE(__arch_get_k_vdso_rng_data()->is_ready, false);
#endif
	return param_set_ullong(value, parameter);
}
module_param_call(user_seed, set_user_seed, param_get_ullong, &user_seed, 0600);
MODULE_PARM_DESC(user_seed, "Derive the random bytes that programs get from this number alone");

/* Does what crng_make_state() does for a program. Returns false if no seed is set. */
static bool user_seed_make_state(u32 chacha_state[CHACHA_STATE_WORDS])
{
	static atomic64_t requests;
	u64 key[CHACHA_KEY_SIZE / sizeof(u64)] = { user_seed };

	if (key[0] == NO_USER_SEED)
		return false;

	key[1] = atomic64_inc_return(&requests);
	crng_fast_key_erasure((u8 *)key, chacha_state, (u8 *)&chacha_state[4], CHACHA_KEY_SIZE);
	return true;
}
