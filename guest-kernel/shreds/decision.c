// SPDX-License-Identifier: GPL-2.0-only

#define pr_fmt(fmt) "shreds: " fmt

#include <linux/moduleparam.h>
#include <linux/string.h>

#include "decision.h"
#include "linked.h"
#include "rules.h"
#include "trace.h"

static const struct named_policy policies[] __initconst = { POLICIES(POLICY_ROW) };

/* Each list is "policy", and then its enum. */
static const char * const opens[] __initconst = { "policy", "entry", "fault" };
static const char * const flushes[] __initconst = { "policy", "auto", "page", "asid", "all" };

static char *policy = "lazy";
module_param(policy, charp, 0444);
MODULE_PARM_DESC(policy, "How pools share the domains");

static char *open = "policy";
module_param(open, charp, 0444);
MODULE_PARM_DESC(open, "When to open a domain: policy, entry or fault");

static char *flush = "policy";
module_param(flush, charp, 0444);
MODULE_PARM_DESC(flush, "What to flush after a retag: policy, auto, page, asid or all");

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Of a policy's random numbers");

struct pf_policy shred_policy __ro_after_init;
bool shred_protects __ro_after_init;
int shred_forced_flush __ro_after_init;

static const struct pf_policy * __init find_policy(void)
{
	for (int i = 0; i < ARRAY_SIZE(policies); i++)
		if (!strcmp(policies[i].name, policy))
			return policies[i].policy;
	return NULL;
}

int __init shred_policy_init(void)
{
	int when = match_string(opens, ARRAY_SIZE(opens), open);
	int how = match_string(flushes, ARRAY_SIZE(flushes), flush);
	const struct pf_policy *chosen = find_policy();
	const char *objection;

	if (!chosen || when < 0 || how < 0) {
		pr_err("one of policy=%s, open=%s and flush=%s is unknown\n", policy, open, flush);
		return -EINVAL;
	}

	shred_protects = strcmp(policy, "none");
	objection = shred_protects ? pf_check_policy(chosen) : NULL;
	if (objection) {
		pr_err("the policy %s\n", objection);
		return -EINVAL;
	}

	shred_policy = *chosen;
	if (when)
		shred_policy.open = when - 1;
	shred_forced_flush = how - 1;
	/* A replay needs decisions that have an order. */
	shred_policy.serial |= shred_tracing;
	return 0;
}

void shred_policy_prepare(struct shred_space *space)
{
	for (int domain = 0; domain <= space->domain_count; domain++)
		space->shown[domain].pool = PF_NO_POOL;
	space->process.cores = num_online_cpus();
	space->process.keys = SHREDS_TAGS_PAGES;
	space->process.flush_interrupts = SHREDS_FLUSH_SENDS_IPI;
	space->process.random = seed;
	space->process.domains_per_space = space->tag_count;
}

void shred_policy_prepare_thread(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;

	thread->request = (struct pf_request){
		.thread = current->pid,
		.process = &space->process,
		.domain_count = space->domain_count,
		.domains = space->shown,
	};
}

int shred_policy_blame(struct shred_pool *pool, struct pf_choice choice, const char *objection)
{
	pr_err_once("the policy answered %d for pool %d on core %d, but %s\n", choice.domain,
		    pool->number, smp_processor_id(), objection);
	return -EIO;
}
