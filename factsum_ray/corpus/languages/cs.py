"""Czech. The word lists and patterns are model-written."""

import re

from factsum_ray.corpus.languages import Language, word_set

LANGUAGE = Language(
    code="cs",
    name="Czech",
    letters="áčďéěíňóřšťúůýžÁČĎÉĚÍŇÓŘŠŤÚŮÝŽ",
    stop_words=word_set("""
        a aby ale anebo ano asi až bude budou by bych bychom byl byla byli bylo byly být co což či další do dle ho i
        jak jaká jaké jako jaký je jeho jej její jejich jen jenž ještě ji jich jim již jsem jsi jsme jsou jste já jí
        k kam kde kdo kdy když ke kterou která které kterého který kterým kterých kteří ku mezi mi mít mu my má mají
        mě můj na nad nebo nich nám nás náš něj o od on ona oni ono pak po pod podle pokud pro proto protože před
        přes při s se si své svého svou svůj svých ta tak takže také tam tato te tedy ten tento této tím to tohoto
        toho tom tomto tomu toto tu tuto ty tyto té těchto u už v ve vy vám vás váš však z za zda zde ze že
    """),
    metrics=("rouge-raw", "rouge-raw-published"),
    embedder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    aliases=word_set("cz ces cze čeština česky"),
    abbreviations=word_set("""
        angl bc cca č čl čj doc dr gen ing judr kap mgr mj mudr např odst phdr písm plk popř pozn prof příp resp rndr
        sp srov str sv tab tj tzn tzv ul vč vs zejm zn
    """),
    continuation=re.compile(r"(?:Kč|EUR|USD|CZK|ZŠ|Sb)\b"),
    negative_prefix="ne",
)
