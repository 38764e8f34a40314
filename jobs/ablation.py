"""Several arms and one table, for `ray job submit`. It takes the arguments of `factsum compare`."""

import sys

from factsum_ray.cli import main

if __name__ == "__main__":
    main(["compare", *sys.argv[1:]])
