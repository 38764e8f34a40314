"""The nightly job, for `ray job submit`. It takes the arguments of `factsum nightly`."""

import sys

from factsum_ray.cli import main

if __name__ == "__main__":
    main(["nightly", *sys.argv[1:]])
