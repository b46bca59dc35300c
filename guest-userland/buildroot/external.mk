# SPDX-License-Identifier: MIT
PINFOLD_ROOT := $(realpath $(BR2_EXTERNAL_PINFOLD_PATH)/../..)
# legal-info passes over a package that has none.
PINFOLD_VERSION = local

# The packages' site is guest-userland, and the licence is above it.
define PINFOLD_COPY_LICENSE
	cp $(PINFOLD_ROOT)/LICENSE $($(PKG)_DIR)
endef

# Each package also has empty CFLAGS and LDFLAGS, since TARGET_CFLAGS would
# change what is measured. Its 64-bit time_t would also rename a function that
# libsmv interposes. Warnings are not errors, since the compiler is the user's.
PINFOLD_CONF_OPTS = \
	-Doptimization=2 \
	-Ddebug=false \
	-Db_staticpic=false \
	-Dwerror=false \
	-Duapi=$(PINFOLD_ROOT)/guest-kernel/uapi

include $(sort $(wildcard $(BR2_EXTERNAL_PINFOLD_PATH)/package/*/*.mk))
