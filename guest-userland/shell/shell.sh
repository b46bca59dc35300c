#!/pinfold/busybox sh
# SPDX-License-Identifier: MIT
# Init runs this as /program, in the program's environment.

# Last in the path, so that a root image's own tools come first.
/pinfold/busybox mkdir -p /pinfold/bin /bin
/pinfold/busybox --install -s /pinfold/bin
export PATH="${PATH:-/usr/sbin:/usr/bin:/sbin:/bin}:/pinfold/bin"
[ -e /bin/sh ] || ln -sf /pinfold/busybox /bin/sh
mv /pinfold/program /program

# The views are for the program, and not for the shell.
command="${LD_PRELOAD:+LD_PRELOAD=$LD_PRELOAD }$(cat /pinfold/command)"
unset LD_PRELOAD

if [ -e /pinfold/input ]; then
	printf 'This starts the program: %s\n' "$command" >&2
	exec /bin/sh </pinfold/input
fi

# Init has removed the console's node. This process leads a session, so it gets job control.
read -r name </sys/class/tty/console/active
mknod "/dev/$name" c $(tr : ' ' <"/sys/class/tty/$name/dev")
exec <>"/dev/$name" >&0 2>&0
printf '\nThis starts the program: %s\n' "$command"
echo 'Leave with exit, or with Ctrl-A X if the guest hangs.'
exec /bin/sh -i
