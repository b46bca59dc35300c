# SPDX-License-Identifier: MIT
"""pinfold test: the conformance cases, and a kernel's own selftests and KUnit suites."""
