# SPDX-License-Identifier: MIT
import gc


def main() -> None:
    # Imports leave no garbage, and looking for some takes a tenth of an empty run.
    gc.disable()
    from pinfold import cli

    gc.freeze()
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
