"""The main job, for `ray job submit`. It takes the arguments of `factsum run`."""

import sys

from factsum_ray.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
