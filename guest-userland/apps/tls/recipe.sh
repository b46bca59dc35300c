# SPDX-License-Identifier: MIT
# Mbed TLS is linked into the launcher and its compartments, so there is nothing more to build.
sources="MbedTLS"
