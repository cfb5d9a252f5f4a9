"""`python -m symgm` is the same program as `symgm`."""

from symgm.cli import main

if __name__ == "__main__":
    main()
