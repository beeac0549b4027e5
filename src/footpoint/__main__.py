"""`python -m footpoint` is the `footpoint` command."""

from footpoint.cli import main

if __name__ == "__main__":
    main()
