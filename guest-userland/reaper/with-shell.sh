#!/pinfold/busybox sh
# SPDX-License-Identifier: MIT
# Gives scripts the shells and tools that they expect, unless a root image has them, and then
# starts the reaper.
/pinfold/busybox mkdir -p /pinfold/bin /bin /usr/bin
/pinfold/busybox --install -s /pinfold/bin
export PATH="${PATH:-/usr/sbin:/usr/bin:/sbin:/bin}:/pinfold/bin"
[ -e /bin/sh ] || ln -s /pinfold/busybox /bin/sh
[ -e /bin/bash ] || ln -s /pinfold/bash /bin/bash
[ -e /usr/bin/env ] || ln -s /pinfold/busybox /usr/bin/env
exec /pinfold/reaper "$@"
