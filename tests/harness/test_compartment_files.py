# SPDX-License-Identifier: MIT
"""What <salus.h> has the harness build, and what it refuses. No guest runs."""

import hashlib
import subprocess
from pathlib import Path

import pytest

from pinfold.build.compartments import Compartments
from pinfold.errors import InputError
from pinfold.spec.architecture import ARM

ENTRY = "static long run(void *unused) { return 0; }\nSALUS_ENTRIES(run);\n"
IMAGE = 'SALUS_IMAGE(image, "inner.c");\n'


@pytest.fixture
def build(tmp_path):
    """Returns what main.c declares, by name."""

    def files(declarations, inner=ENTRY):
        (tmp_path / "main.c").write_text(f"#include <salus.h>\n{declarations}")
        (tmp_path / "inner.c").write_text(f"#include <salus_compartment.h>\n{inner}")
        folder = Compartments(ARM).arguments([tmp_path / "main.c"])[0].removeprefix("-Wa,-I")
        return {path.stem: path.read_bytes() for path in Path(folder).glob("*.bin")}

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
        (IMAGE, ENTRY.replace("(run)", f"({'run, ' * 17})"), "at most 16"),
        ('SALUS_ISSUER(me, "exemple");', ENTRY, "or one of example, stranger"),
        ('SALUS_ISSUER(me, "inner.c");', ENTRY, "no RSA private key"),
        ('SALUS_REPORT(report, other, "it", "inner.c");', ENTRY, r"no SALUS_IMAGE\(other"),
        (IMAGE + f'SALUS_REPORT(report, image, "{"x" * 32}", "inner.c");', ENTRY, "31 bytes"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(build, declarations, inner, cause):
    with pytest.raises(InputError, match=cause):
        build(declarations, inner)


def test_a_short_key_is_refused(build, tmp_path):
    openssl(tmp_path, "genrsa -out short.pem 1024")
    with pytest.raises(InputError, match="must have 2048 bits"):
        build('SALUS_ISSUER(me, "short.pem");')
