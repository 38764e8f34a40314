# The thesis's Table 8, plus a random cut.
recipe: politifact-thesis
baseline: claim + T5
arms:
  T5: [prompt.claim=false, extract.vectors=sbert, extract.percent=0]
  SBERT + LOF 13% + T5: [prompt.claim=false, extract.vectors=sbert]
  claim + T5: [extract.vectors=sbert, extract.percent=0]
  claim + random cut + T5: [extract.vectors=sbert, extract.cut=random]
  claim + SBERT + LOF 13% + T5: [extract.vectors=sbert]
  claim + SBERT + LOF 11% + T5: [extract.vectors=sbert, extract.percent=11]
  claim + tuned SBERT + LOF 13% + T5: []
  claim + tuned SBERT + LOF 11% + T5: [extract.percent=11]
  claim + TF-IDF + LOF 13% + T5: [extract.vectors=tfidf]
  claim + TF-IDF + LOF 11% + T5: [extract.vectors=tfidf, extract.percent=11]
  claim + Doc2Vec + LOF 13% + T5: [extract.vectors=doc2vec]
  claim + Doc2Vec + LOF 11% + T5: [extract.vectors=doc2vec, extract.percent=11]
