// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starts PMCCNTR_EL0 on every core and lets programs read it. On a board, a
 * benchmark loads a small module to do this.
 */

#include <linux/cpufeature.h>
#include <linux/init.h>
#include <linux/perf/arm_pmuv3.h>
#include <linux/smp.h>

static void __init start_cycle_counter(void *unused)
{
	if (!pmuv3_implemented(read_pmuver()))
		return;
	write_pmcntenset(BIT(ARMV8_PMU_CYCLE_IDX));
	write_pmcr(ARMV8_PMU_PMCR_E | ARMV8_PMU_PMCR_LC);
	write_sysreg(ARMV8_PMU_USERENR_EN, pmuserenr_el0);
}

static int __init user_cycle_counter_init(void)
{
	on_each_cpu(start_cycle_counter, NULL, true);
	return 0;
}
late_initcall(user_cycle_counter_init);
