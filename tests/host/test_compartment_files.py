# SPDX-License-Identifier: MIT
"""What <salus.h> has the harness build, and what it refuses. No guest runs."""

import hashlib
import subprocess
from pathlib import Path

import pytest

from pinfold.guest.compartments import Compartments, outside_files
from pinfold.spec.architecture import ARM
from pinfold.support.errors import InputError
from pinfold.support.sources import source

ENTRY = "static long run(void *unused) { return 0; }\nSALUS_ENTRIES(run);\n"
OWN_SECTION = '__attribute__((section("apart"))) int mine = 1;\n'
IMAGE = 'SALUS_IMAGE(image, "inner.c");\n'


@pytest.fixture
def build(tmp_path):
    """Returns what main.c declares, by name."""

    def files(declarations, inner=ENTRY, find=Compartments.arguments):
        (tmp_path / "main.c").write_text(f"#include <salus.h>\n{declarations}")
        (tmp_path / "inner.c").write_text(f"#include <salus_compartment.h>\n{inner}")
        folder = find(Compartments(ARM), [tmp_path / "main.c"])[0].removeprefix("-Wa,-I")
        return {path.stem: path.read_bytes() for path in Path(folder).glob("*.salus-embed")}

    return files


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def test_a_report_is_signed_with_the_users_key(build, tmp_path):
    openssl(tmp_path, "genrsa -out mine.pem 2048")
    made = build(
        f'{IMAGE}SALUS_ISSUER(me, "mine.pem");\nSALUS_REPORT(report, image, "it", "mine.pem");'
    )
    body, signature = made["report"][:-256], made["report"][-256:]
    opened = pow(int.from_bytes(signature), 65537, int.from_bytes(made["me"])).to_bytes(256)
    digests = [hashlib.sha256(each).digest() for each in (made["me"], made["image"], body)]

    assert body == b"it".ljust(32, b"\0") + digests[0] + digests[1] + made["image"][:92]
    assert opened.endswith(digests[2])


def test_spacing_comments_and_line_ends_change_nothing(build):
    untidy = (
        '// SALUS_IMAGE(old, "gone.c");\r\nSALUS_IMAGE (\r\n image , /* it */ "inner.c" ) ;\r\n'
    )
    assert build(untidy, ENTRY.replace("\n", "\r\n")) == build(IMAGE)


GONE = 'SALUS_IMAGE(image, "gone.c");\n'


@pytest.mark.parametrize("find", [Compartments.arguments, Compartments.project_arguments])
@pytest.mark.parametrize(
    "text",
    [
        f"#if 0\n{GONE}#endif\n{IMAGE}",
        f"# if 0 // old\n#ifdef A\n#else\n{GONE}#endif\n{GONE}#else\n{IMAGE}#endif\n",
        f'char quote = \'"\', *help = "SALUS_IMAGE(a, b);"; {IMAGE}',
    ],
)
def test_what_the_compiler_does_not_see_declares_nothing(build, text, find):
    assert build(text, f"#if 0\n{GONE}#endif\n{ENTRY}", find) == build(IMAGE)


@pytest.mark.parametrize(
    "text",
    [
        f"#ifdef __arm__\n{IMAGE}#else\n{GONE}#endif\n",
        '#define INNER "inner.c"\n#define DECLARE(name) SALUS_IMAGE(name, INNER)\nDECLARE(image);',
        "SALUS_IMAGE(image," + "\n" * 20 + '"inner.c");',
        '#include "a folder/declares.h"',
    ],
)
def test_the_preprocessor_decides_what_is_declared(build, tmp_path, text):
    (tmp_path / "a folder").mkdir()
    (tmp_path / "a folder/declares.h").write_text(IMAGE.replace("inner", "../inner"))
    assert build(text) == build(IMAGE)


def test_a_project_gets_what_its_makefiles_flags_may_declare(build):
    text = f"#ifdef FROM_THE_MAKEFILE\n{IMAGE}#endif\n"
    assert build(text) == {}
    assert build(text, find=Compartments.project_arguments) == build(IMAGE)


@pytest.mark.parametrize(
    ("declarations", "inner", "cause"),
    [
        ('SALUS_IMAGE(image, "gone.c");', ENTRY, "there is no .*gone.c"),
        ("SALUS_IMAGE(image, FILE);", ENTRY, "with no macro"),
        (IMAGE + IMAGE, ENTRY, "declared twice"),
        (IMAGE, "int unused;", "no entry point"),
        (IMAGE, 'SALUS_IMAGE(self, "inner.c");\n' + ENTRY, "its own image"),
        (IMAGE, "#include <stdio.h>\n" + ENTRY.replace("0", 'puts("")'), "undefined.*puts"),
        (IMAGE, "__thread int mine;\n" + ENTRY.replace("0", "mine++"), "thread-local"),
        (IMAGE, ENTRY.replace("(run)", f"({'run, ' * 17})"), "1 to 16 entry"),
        (IMAGE, "SALUS_ENTRIES();", "1 to 16 entry"),
        (
            IMAGE,
            "#undef SALUS_STACK_BYTES\n#define SALUS_STACK_BYTES 0\n" + ENTRY,
            "at least 4 KiB",
        ),
        (IMAGE, "char all[300 << 20];\n" + ENTRY.replace("0", "all[0]++"), "under 256 MiB"),
        (IMAGE, "char all[3 << 20] = {1};\n" + ENTRY.replace("0", "all[0]++"), "under 2 MiB"),
        (IMAGE, OWN_SECTION + ENTRY.replace("0", "mine++"), "sections of its own"),
        ('SALUS_ISSUER(me, "exemple");', ENTRY, "or one of example, stranger"),
        ('SALUS_ISSUER(me, "inner.c");', ENTRY, "no RSA key"),
        ('SALUS_REPORT(report, other, "it", "inner.c");', ENTRY, r"no SALUS_IMAGE\(other"),
        (IMAGE + f'SALUS_REPORT(report, image, "{"x" * 32}", "inner.c");', ENTRY, "31 bytes"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(build, declarations, inner, cause):
    with pytest.raises(InputError, match=cause):
        build(declarations, inner)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("genrsa -out key.pem 1024", "must have 2048 bits"),
        ("genrsa -out key.pem 2050", "must have 2048 bits"),
        ("genpkey -algorithm RSA-PSS -out key.pem", "cannot sign"),
    ],
)
def test_a_key_of_another_kind_is_refused(build, tmp_path, command, cause):
    openssl(tmp_path, command)
    with pytest.raises(InputError, match=cause):
        build(f'{IMAGE}SALUS_REPORT(report, image, "it", "key.pem");')


def test_a_public_key_names_an_issuer_and_signs_nothing(build, tmp_path):
    openssl(tmp_path, "genrsa -out private.pem 2048")
    openssl(tmp_path, "rsa -in private.pem -pubout -out public.pem")
    assert build('SALUS_ISSUER(me, "public.pem");') == build('SALUS_ISSUER(me, "private.pem");')
    with pytest.raises(InputError, match="it is a public key"):
        build(f'{IMAGE}SALUS_REPORT(report, image, "it", "public.pem");')


def test_a_comment_does_not_make_a_file_a_compartment(tmp_path):
    files = {"main.c": '#include "salus.h"\n// Its SALUS_ENTRIES are in inner.c', "inner.c": ENTRY}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert outside_files([tmp_path / name for name in files]) == [tmp_path / "main.c"]


def test_a_compartments_copies_agree_with_the_hosts(tmp_path):
    check = Path(__file__).parents[1] / "fixtures/programs/salus/strings.c"
    for command in (
        ["cc", "-O2", "-c", source("guest-userland/libsalus/inside/string.c")],
        ["objcopy", "--prefix-symbols=inside_", "string.o"],
        ["cc", check, "string.o"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out", text=True) == f"{101 * 40 * 40}\n"
