# SPDX-License-Identifier: MIT
"""The workloads that come nearest to the C programs of SPEC CINT2006."""

from pinfold.studies.papers.part import Program

# SPEC took its programs from other versions of the first four. Its H.264 coder is not x264.
IN_SPEC = {
    "bzip2-steps": Program.PAPERS,
    "hmmer-steps": Program.PAPERS,
    "sjeng-steps": Program.PAPERS,
    "libquantum-steps": Program.PAPERS,
    "x264-steps": Program.REAL,
}
STEPS = 25
