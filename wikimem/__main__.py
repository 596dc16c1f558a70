"""`python -m wikimem`, which is also what torchrun starts."""

from wikimem.cli.app import main

if __name__ == "__main__":
    main()
