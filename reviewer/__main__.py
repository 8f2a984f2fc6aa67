"""The `reviewer` program."""

import gc


def run() -> None:
    # Start-up makes much and drops little, and the exit frees everything: collecting is wasted.
    gc.set_threshold(100_000)
    from reviewer.cli import main

    try:
        main(prog_name="reviewer")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
