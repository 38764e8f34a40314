"""Tries each kind of node, for `ray job submit`. It takes the arguments of `factsum doctor`."""

import sys

from factsum_ray.cli import main

if __name__ == "__main__":
    main(["doctor", *sys.argv[1:]])
