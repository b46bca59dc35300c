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

# For other packages, to follow a static program's own objects.
PINFOLD_LIBS_SMV_DIR = $(STAGING_DIR)/usr/lib/libsmv
PINFOLD_LIBS_VIEWS = \
	$(PINFOLD_LIBS_SMV_DIR)/libsmv.o \
	$(STAGING_DIR)/usr/lib/libsmv_lib.a \
	@$(PINFOLD_LIBS_SMV_DIR)/wrap.args
PINFOLD_LIBS_AUTOMATIC_VIEWS = $(PINFOLD_LIBS_VIEWS) $(PINFOLD_LIBS_SMV_DIR)/automatic.o

define PINFOLD_LIBS_COPY_UAPI
	rsync -au --chmod=u=rwX,go=rX $(PINFOLD_ROOT)/guest-kernel/uapi $(@D)
endef
PINFOLD_LIBS_POST_RSYNC_HOOKS += PINFOLD_LIBS_COPY_UAPI

define PINFOLD_LIBS_BUILD_CMDS
	$(PINFOLD_MAKE) libs
endef

define PINFOLD_LIBS_INSTALL_STAGING_CMDS
	$(PINFOLD_MAKE) DESTDIR=$(STAGING_DIR) install-staging
endef

define PINFOLD_LIBS_INSTALL_TARGET_CMDS
	$(PINFOLD_MAKE) DESTDIR=$(TARGET_DIR) install-target
endef

$(eval $(generic-package))
