/* SPDX-License-Identifier: MIT */
/* Installed as libsmv_lib.so, so that the SMV authors' -lsmv_lib links dynamically too. */
INPUT(-lsmv)
