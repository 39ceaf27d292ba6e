"""`python -m gpexp` is the `gpexp` command."""

from gpexp.experiments.cli import main

if __name__ == "__main__":
    main()
