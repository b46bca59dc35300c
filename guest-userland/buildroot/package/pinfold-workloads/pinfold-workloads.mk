################################################################################
#
# pinfold-workloads
#
################################################################################

# SPDX-License-Identifier: MIT
PINFOLD_WORKLOADS_VERSION = $(PINFOLD_VERSION)
PINFOLD_WORKLOADS_SITE = $(PINFOLD_ROOT)/guest-userland
PINFOLD_WORKLOADS_SITE_METHOD = local
PINFOLD_WORKLOADS_LICENSE = MIT
PINFOLD_WORKLOADS_LICENSE_FILES = LICENSE
PINFOLD_WORKLOADS_PRE_LEGAL_INFO_HOOKS += PINFOLD_COPY_LICENSE
PINFOLD_WORKLOADS_DEPENDENCIES = pinfold-libs
PINFOLD_WORKLOADS_CFLAGS =
PINFOLD_WORKLOADS_LDFLAGS =
PINFOLD_WORKLOADS_CONF_OPTS = \
	$(PINFOLD_CONF_OPTS) \
	-Dparts=workloads \
	-Ddynamic_workloads=$(if $(BR2_PACKAGE_PINFOLD_WORKLOADS_DYNAMIC),true,false)

$(eval $(meson-package))
