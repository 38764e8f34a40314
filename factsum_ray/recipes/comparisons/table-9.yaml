# The thesis's Table 9, plus a random cut.
recipe: demagog-thesis
baseline: claim + mT5
arms:
  mT5: [prompt.claim=false, extract.vectors=sbert, extract.percent=0]
  claim + mT5: [extract.vectors=sbert, extract.percent=0]
  claim + random cut + mT5: [extract.vectors=sbert, extract.cut=random]
  claim + SBERT + LOF 24% + mT5: [extract.vectors=sbert]
  claim + tuned SBERT + LOF 24% + mT5: []
  claim + TF-IDF + LOF 24% + mT5: [extract.vectors=tfidf]
  claim + Doc2Vec + LOF 24% + mT5: [extract.vectors=doc2vec]
