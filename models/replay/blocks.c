// SPDX-License-Identifier: MIT
// Linked with a policy that is compiled with -fsanitize-coverage=trace-pc. See meter.h.
unsigned long long pf_blocks;

__attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc(void) { pf_blocks++; }
