# SPDX-License-Identifier: MIT
from pinfold.cli import main

main()
