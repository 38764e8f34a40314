# The thesis's Table 10, plus a random cut.
recipe: sumeczech-thesis
baseline: mT5
arms:
  mT5: [extract.percent=0]
  random cut + mT5: [extract.cut=random]
  SBERT + LOF 16% + mT5: []
