# SPDX-License-Identifier: MIT
# Debian's own executables, which load over 200 libraries. They come with --package, as the
# launcher says.
