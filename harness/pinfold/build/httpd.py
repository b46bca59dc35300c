# SPDX-License-Identifier: MIT
"""Apache httpd with the worker MPM, and only the modules that it needs to serve a file."""

from pathlib import Path

from pinfold.build.cross import CrossBuild
from pinfold.build.upstream import LOCKED
from pinfold.support import processes

SOURCES = tuple(LOCKED[name] for name in ("httpd", "APR", "APR-util", "PCRE2"))

# What configure finds on Linux by running programs, where a cross build would fail or guess wrong.
_LINUX = {
    "ac_cv_file__dev_zero": "yes",
    "ac_cv_mmap__dev_zero": "yes",
    "ac_cv_negative_eai": "yes",
    "ac_cv_o_nonblock_inherited": "no",
    "ac_cv_struct_rlimit": "yes",
    "ap_cv__atomic_builtins": "yes",
    "ap_cv__atomic_builtins64": "yes",
    "ap_cv_atomic_builtins": "yes",
    "ap_cv_atomic_builtins64": "yes",
    "ap_cv_void_ptr_lt_long": "no",
    "apr_cv_accept4": "yes",
    "apr_cv_dup3": "yes",
    "apr_cv_epoll": "yes",
    "apr_cv_epoll_create1": "yes",
    "apr_cv_epoll_wait_has_reliable_timeout": "yes",
    "apr_cv_mutex_recursive": "yes",
    "apr_cv_mutex_robust_shared": "yes",
    "apr_cv_process_shared_works": "yes",
    "apr_cv_pthreads_cflags": "-pthread",
    "apr_cv_pthreads_lib": "-lpthread",
    "apr_cv_sock_cloexec": "yes",
    "apr_cv_tcp_nodelay_with_cork": "yes",
    "apu_cv_explicit_bzero": "yes",
    "apu_cv_weak_symbols": "yes",
}
# On an x86 host, the x86 toolchain also sees the host's own libraries.
_HOST_ONLY = [
    "ac_cv_header_systemd_sd_daemon_h",
    "ac_cv_header_uuid_uuid_h",
    "ac_cv_search_crypt",
    "ac_cv_search_uuid_create",
    "ac_cv_search_uuid_generate",
    *(f"apu_cv_expat_{place}" for place in ("system", "debian", "freebsd", "1011", "usrlocal")),
]
_ANSWERS = _LINUX | dict.fromkeys(_HOST_ONLY, "no")

_APR_OPTIONS = [f"--disable-{feature}" for feature in ("shared", "dso", "ipv6", "lfs")]
_APR_UTIL_OPTIONS = [f"--without-{name}" for name in ("pgsql", "sqlite2", "sqlite3", "odbc")]
_HTTPD_OPTIONS = [
    "--with-mpm=worker",
    "--enable-modules=none",
    "--enable-unixd=static",
    "--enable-authz-core=static",
]

# Parts of APR-util that these modules never call. The first two would need expat and libcrypt.
# httpd's table of exports names them, but --gc-sections drops it.
_UNUSED = "xml/% crypto/apr_passwd.lo dbd/% dbm/% ldap/% memcache/% redis/%"


def _build_pcre2(cross: CrossBuild, tree: Path) -> Path:
    """Returns the script that tells httpd how to use it."""
    prefix = tree.with_name("installed")
    options = ["--disable-shared", "--disable-unicode", "--disable-dependency-tracking"]
    cross.autoconf(tree, f"--prefix={prefix}", *options)
    cross.make(tree, "install-libLTLIBRARIES", "install-nodist_includeHEADERS")
    return tree / "pcre2-config"


def _make_apr(cross: CrossBuild, apr: Path, apr_util: Path) -> None:
    cross.make(apr)
    cross.make(apr_util, f"OBJECTS_unix=$(filter-out {_UNUSED},$(OBJECTS_all))")


def _make_httpd(cross: CrossBuild, tree: Path) -> None:
    # The makefile would build this generator for the guest, unless it is there and needs nothing.
    cross.run(tree / "server", "cc", "-DCROSS_COMPILE", "-o", "gen_test_char", "gen_test_char.c")
    for folder in ("os", "server", "modules"):
        cross.make(tree / folder, "gen_test_char_OBJECTS=")
    cross.make(tree, "httpd")


def build(cross: CrossBuild) -> dict[str, Path]:
    with processes.workers(len(SOURCES)) as pool:
        httpd, apr, apr_util, pcre2 = pool.map(cross.unpack, SOURCES)
        # Each script needs the one before it, so the libraries compile beside them.
        pcre2_config = pool.submit(_build_pcre2, cross, pcre2)
        # Outside its bindir, a cross build's apr-1-config takes APR to be installed in a sysroot.
        cross.autoconf(apr, f"--bindir={apr}", *_APR_OPTIONS, "CC_FOR_BUILD=cc", answers=_ANSWERS)
        cross.autoconf(apr_util, f"--with-apr={apr}", *_APR_UTIL_OPTIONS, answers=_ANSWERS)
        libraries = pool.submit(_make_apr, cross, apr, apr_util)
        places = [f"--with-apr={apr}", f"--with-apr-util={apr_util}"]
        places.append(f"PCRE_CONFIG={pcre2_config.result()}")
        cross.autoconf(httpd, *places, *_HTTPD_OPTIONS, answers=_ANSWERS)
        libraries.result()
    _make_httpd(cross, httpd)
    return {"bin/httpd": httpd / "httpd"}
