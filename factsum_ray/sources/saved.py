from factsum_ray.corpus.pages.saved import saved_rows as saved_rows
