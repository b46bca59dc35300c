################################################################################
#
# pinfold-libs
#
################################################################################

# SPDX-License-Identifier: MIT
PINFOLD_LIBS_VERSION = $(PINFOLD_VERSION)
PINFOLD_LIBS_SITE = $(PINFOLD_ROOT)/guest-userland
PINFOLD_LIBS_SITE_METHOD = local
PINFOLD_LIBS_LICENSE = MIT
PINFOLD_LIBS_LICENSE_FILES = LICENSE
PINFOLD_LIBS_PRE_LEGAL_INFO_HOOKS += PINFOLD_COPY_LICENSE
PINFOLD_LIBS_INSTALL_STAGING = YES
PINFOLD_LIBS_CFLAGS =
PINFOLD_LIBS_LDFLAGS =
PINFOLD_LIBS_CONF_OPTS = $(PINFOLD_CONF_OPTS) -Dparts=libraries

# For other packages, to follow a static program's own objects.
PINFOLD_LIBS_SMV_DIR = $(STAGING_DIR)/usr/lib/libsmv
PINFOLD_LIBS_VIEWS = \
	$(PINFOLD_LIBS_SMV_DIR)/libsmv.o \
	$(STAGING_DIR)/usr/lib/libsmv_lib.a \
	@$(PINFOLD_LIBS_SMV_DIR)/wrap.args
PINFOLD_LIBS_AUTOMATIC_VIEWS = $(PINFOLD_LIBS_VIEWS) $(PINFOLD_LIBS_SMV_DIR)/automatic.o

define PINFOLD_LIBS_INSTALL_TARGET_CMDS
	$(INSTALL) -D -m 0755 $(STAGING_DIR)/usr/lib/libsmv.so $(TARGET_DIR)/usr/lib/libsmv.so
endef

$(eval $(meson-package))
