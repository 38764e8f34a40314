"""English. The word lists and patterns are model-written."""

import re

from factsum_ray.corpus.languages import Language, word_set

LANGUAGE = Language(
    code="en",
    name="English",
    letters="",
    stop_words=word_set("""
        a about above after again all also am an and any are as at be because been before being below between both
        but by can could d did do does doing down during each for from further had has have having he her here hers
        herself him himself his how i if in into is it its itself just ll m may me might must my myself of off on
        once or other our ours ourselves out over own re s same shall she should so some such than that the their
        theirs them themselves then there these they this those through to too under until up ve very was we were
        what when where which while who whom whose why will with would you your yours yourself
    """),
    metrics=("rouge", "rouge-thesis"),
    embedder="sentence-transformers/all-MiniLM-L6-v2",
    aliases=word_set("eng"),
    abbreviations=word_set("""
        adm atty capt cmdr col dept dr gen gov govs lt maj mr mrs ms mt pres prof rep reps rev sen sens sgt st supt v vs
        e.g i.e
    """),
    continuation=re.compile(r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|[ECMP][SD]?T)[.,]"),
    negative_prefix="",
)
