"""Czech. The word lists and patterns are model-written."""

import re

from factsum_ray.corpus.languages import (
    CLAIMANT,
    FULL_NAME,
    NAME,
    ClaimLines,
    Language,
    Phrases,
    Prose,
    Templates,
    Voices,
    any_of,
    either,
    whole_words,
    word_set,
)

_LABEL = r"(?:(?:ne)?pravd(?:iv\w+|[au])|zavádějící\w*|neověřiteln\w+)"
_CLAIM = r"(?:výrok|tvrzení|vyjádření|prohlášení|slova)"
_FIGURE = r"(?:údaje?|čísl[oa]|informace|data)"
_FILLER = any_of("""
    tedy tak proto tudíž však ale zcela naprosto plně skutečně opravdu fakticky věcně zjevně jednoznačně také
    v_zásadě v_podstatě v_tomto ve_svém_výroku to
""")
_FILLERS = rf"(?: {_FILLER}){{0,3}}(?P<partly> (?:částečně|zčásti|jen|pouze|sice))?"
_ADJECTIVE = (
    r"(?:(?P<right>(?:pravdiv|správn|přesn|korektn)[ýáéí]|v pořádku|odpovídá (?:skutečnosti|realitě))"
    r"|(?P<wrong>(?:nepravdiv|nesprávn|myln|chybn|lživ)[ýáé]|lež))"
)
_END = r"\b(?:(?P<part>)(?=, (?:že|když|pokud)\b| (?!a )\w)|)"
_RATE = r"(?:(?:vy|o)?hodno[tc]\w+|označ\w+|považ\w+|klasifik\w+)"
_NOT_NEGATED = any_of(r"""
    bo\b boť\b ž\b j(?!s|de|dou|edn) moc(?:n|[ií]?\b) movit zaměstnan závisl zisk děl[eií]\b dávn ustál zbytn bezpeč
    rost utr rv gativ tto čas(?:\b|[oae]) ww? mál(?:o|em)\b
""")
# A sentence cannot open with a clitic, so a clause that does is taken only if its verb can go before it.
_CLITIC = r"(?:se|si|by|jsme|nám|ho|mu|jej)"
_CLAUSE = (
    rf"(?:(?P<clitics>(?:{_CLITIC} )+(?:[^\W\d]+ ){{0,4}}?)"
    rf"(?P<verb>(?:ne)?(?:jedná|daří|týká|[a-zčřšž]\w+[aeěi]l[aoiy]?|našli|nalezli|mohli) )|(?!{_CLITIC} ))"
)

_PHRASES = Phrases(
    label=re.compile(
        r"^\W*(?i:(?:ne)?pravda|zavádějící|neověřitelné)\W*$|\b(?:(?:NE)?PRAVDA|ZAVÁDĚJÍCÍ|NEOVĚŘITELNÉ)\b"
    ),
    note=re.compile(
        r"(?i)\W{0,3}(?:oprava|aktualizace|aktualizováno|doplnění|pozn(?:ámka|\.) redakce)\s*[:(\d–-]|[-_=*]{3}"
    ),
    reasons=(
        re.compile(
            rf".{{1,200}}? {_LABEL}(?:,? (?:protože|neboť|jelikož|poněvadž|(?:a to )?(?:\w+ )?proto, že)| [–-]|:) "
            rf"{_CLAUSE}(?P<reason>.{{15,}})"
        ),
        re.compile(
            rf"(?:Protože|Jelikož|Vzhledem k tomu, že) {_CLAUSE}(?P<reason>[^.]{{20,}}), "
            rf"(?:výrok|hodnotíme|označujeme|je výrok|lze|musíme|považujeme) [^,]*{_LABEL}\W*"
        ),
        re.compile(
            r"(?!Protože|Jelikož|Vzhledem|Pokud|S ohledem|Na základě|Přestože|Ačkoli)(?P<reason>.{30,}?)(?:,| a|, a) "
            rf"(?:(?:výrok(?: \w+){{0,3}} )?(?:proto|tudíž|z tohoto důvodu)|výrok(?: \w+){{0,3}} (?:tedy|tak)) "
            rf"[^,]*{_LABEL}\W*"
        ),
    ),
    veracity_word=re.compile(
        r"(?i)\b(?:(?:ne)?pravd(?:iv\w+|[auyě]|ou)|zavádějící\w*|neověřiteln\w+|nepřesn\w+|důkaz\w*|chyb[an]\w*"
        r"|nesprávn\w+|falešn\w+|absurdn\w+|směšn\w+|omyl\w*|přehání|tvrzení)\b"
    ),
    rating=whole_words(
        rf"(?:hodnotíme|označujeme|považujeme|klasifikujeme)\b[^;]{{0,200}}? (?:jako|za) (?:\w+ )?{_LABEL}",
        rf"(?:výrok|tvrzení)\w*\b[^;]{{0,200}}? {_RATE}\b[^;]{{0,120}}? (?:jako|za) (?:\w+ )?{_LABEL}",
        rf"(?:hodnocen\w?|(?:vy|o)?hodnoti\w+|označit|považovat)\b[^;]{{0,80}}? (?:jako|za) (?:\w+ )?{_LABEL}",
        rf"(?:jako|za) {_LABEL}\b[^.;,]{{0,60}} (?:hodnotíme|označujeme|považujeme|hodnocen\w?)",
        rf"(?:hodnocen\w?|hodnotíme|verdikt\w*):? {_LABEL}|naše\w* hodnocení",
    ),
    boilerplate=whole_words(
        any_of(r"""
            klikněte sledujte_nás podpořte_(?:nás|demagog\w*) napište_nám za_chybu_se_omlouváme
            (?:více|podrobnosti)_(?:\w+_){0,4}zde hodnocení_(?:\w+_){0,3}(?:změněno|změnili|upraveno)
            výrok_(?:byl|jsme)_původně
        """)
    ),
    judgements=(
        re.compile(
            rf"\b(?:(?P<claim>{_CLAIM})|{_FIGURE})\b(?:[^.;,]{{0,60}}?|[^.;,]{{0,40}}, že [^.;]{{1,160}}?,) "
            rf"(?:je|jsou|byl[oay]?|(?P<negation>není|nejsou|nebyl[oay]?)){_FILLERS} {_ADJECTIVE}{_END}"
        ),
        re.compile(
            rf"\b(?:je|(?P<negation>není)){_FILLERS} (?:(?P<right>pravd(?:a|ou))|(?P<wrong>nepravda|lež)){_END}"
        ),
        re.compile(
            rf"\b(?P<negation>ne)?(?:má|měla?|mají|mluví|říká){_FILLERS}(?: \w+){{0,2}}? (?P<right>pravdu){_END}"
        ),
        re.compile(rf"\bpravd(?:u|a|ou){_FILLERS} (?P<negation>ne)?(?P<right>má|ní){_END}"),
        re.compile(
            rf"\b(?:(?P<claim>{_CLAIM})|{_FIGURE}|to)(?: \w+){{0,3}}? "
            r"(?P<negation>ne)?(?P<right>sedí|souhlasí)(?= ?[.,!]|$)"
        ),
        re.compile(
            rf"\b(?P<negation>ne)?(?P<right>odpovíd(?:á|ají) (?:skutečnosti|realitě|pravdě)|zakládá na pravdě){_END}"
        ),
        re.compile(r"\b(?P<negation>ne)?(?P<right>potvrzuj[eí])(?: \w+){0,2} (?P<claim>výrok|tvrzení|slova)(?= ?\.|$)"),
        re.compile(r"\b(?P<claim>výrok|tvrzení|slova) (?P<negation>ne)?(?P<right>potvrzuj[eí])(?= ?\.|$)"),
        re.compile(
            r"\b(?P<negation>ne)?(?:jedná se o|jde o|uvádí|uvedla?) "
            rf"(?:(?P<right>pravdiv|správn|přesn)|(?P<wrong>nepravdiv))\w+ (?:(?P<claim>{_CLAIM})|{_FIGURE}){_END}"
        ),
        re.compile(r"\b(?P<right>(?:správně|pravdivě) (?:uvádí|uvedla?|říká|tvrdí|popisuje))(?P<part>)"),
        re.compile(rf"\b(?P<negation>ne)?(?P<right>dáv(?:á|ají)(?: \w+){{0,2}} za pravdu){_END}"),
        re.compile(rf"\b(?:je|(?P<negation>není)) tomu(?: skutečně| opravdu)? (?P<right>tak){_END}"),
        re.compile(rf"\b(?P<negation>ne)?(?P<wrong>mýlí|lže|plete){_END}"),
    ),
    unasserted=re.compile(
        r"\b(?:zda|zdali|jestli\w*|pokud|kdyby|by|aby)\b[^,;:]*$"
        r"|\b(?:nelze|ne(?:ní|můžeme|znamená|našli|potvr\w+|dokl\w+|vypl\w+)|tvrdí|tvrdila?|říká|řekla?)"
        r"\b[^,;:]*, že [^,;:]*$"
    ),
    concession=whole_words(r"sice|ačkoliv?|přestože|byť|i když|část\w*|první|druh[áéý]|někter\w+"),
    negation=re.compile(rf"\b(?:ne(?!{_NOT_NEGATED})\w*|nikoliv?|nikd[yeo]|nic|nijak|žádn\w+|ani|bez)\b"),
    contrast=whole_words(
        "ale|však|avšak|ovšem|nicméně|jenže|naopak|přesto(?:že)?|ačkoliv?|zatímco|nýbrž|sice|byť|ve skutečnosti"
    ),
    doubt=whole_words(
        any_of(r"""
            jen pouze méně teprve opak\w* mýl\w+ myln\w+ chybn\w+ lež lživ\w+ zavádějící\w* přeh[án]\w+ nadsaz\w+
            nadhodno\w+ zkresl\w+ vyvr[aá]\w+ rozpor\w* odporuj\w+ popír\w+ popřel\w* opomíj\w+ zamlč\w+ vytrh\w+
            vytrž\w+ zaměň\w+ plete falešn\w+ smyšlen\w+ zdaleka odlišn\w+ liší
        """)
    ),
    speech=re.compile(r" (?:řekla?|říká|tvrdí|tvrdila?|uvedla?|prohlásila?)\b"),
    attribution=whole_words(
        r"tvrd[ií]\w*|tvrzení|řekl\w?|řík\w+|uv(?:edl\w?|ádí)|prohl[aá]\w+|napsal\w?|píše|výrok\w*|údajně|prý|zda|podle"
    ),
)

_SAID = any_of(r"""
    řekla? říká tvrdí tvrdila? uvedla? uvádí prohlásila? napsala? píše dodala? dodává sdělila? zmiňuje hovoří mluví
    argumentuje reagovala? vyjádřila? naráží odkazuje popisuje
""")

_VOICES = Voices(
    speech=whole_words(_SAID, "[Pp]odle|[Dd]le|stanov\\w+|stojí|zní|označ\\w+"),
    speaker=re.compile(rf"\b({NAME}) {_SAID}\b|[,”] {_SAID} (?:\w+ ){{0,2}}({NAME})"),
    claimant=either(
        rf"{CLAIMANT}(?: (?!správně|pravdivě|mylně|chybně|ne)\w+){{0,4}} {_SAID}\b",
        rf"(?:[,”] {_SAID}|\b[Pp]odle|\b[Dd]le) (?:\w+ ){{0,2}}{CLAIMANT}",
    ),
    staff=re.compile(rf"(?:{CLAIMANT}|[Jj]eho|[Jj]ejí) (?:\w+ )?(?:mluvčí|asistent\w*|porad\w+) ({FULL_NAME})"),
    pronouns=word_set("on ona"),
    opening_pronoun=re.compile(r"Ona?(?= )(?P<possessive>)"),
    admission=whole_words(r"přiznal\w?|připustil\w?|uznal\w?|omluvil\w?|přeřekl\w?|spletl\w?|opravil\w?"),
    role=re.compile(r", ((?:ředitel|mluvčí|profesor|ekonom|analyti|předsed)[\w ]{0,60})[,.]"),
    title=re.compile(r"\b(?:ředitel|mluvčí|profesor|ekonom|analyti|předsed|ministr|premiér)\w* (?:\w+ ){0,2}$"),
)

_DEMONSTRATIVE = any_of(r"""
    t(?:en|a|o|y|i|ato|oto|ento|yto|ito|uto|ohoto|omuto|omto|ímto|éto|outo|ěchto|ěmto|ěmito|om|omu|oho|ím|é|ěch)
    takov\w+ jeho její\w* jejich on[aio]? n(?:ěj|ěm|í|ich|im|ěho) zde tam tehdy tehdejší\w* dan(?:ý|á|é|ého|ém|ou)
""")

_PROSE = Prose(
    connective=either(
        r"^(?:Nicméně|Ale|Avšak|Ovšem|Jenže|A|Navíc|Dále|Naopak|Přesto|Proto|Tedy|Tudíž|Zároveň|Rovněž|Také),? "
        rf"(?!(?:{_CLITIC}|je|to|i) )",
        rf"^(?:Dodejme|Doplňme|Připomeňme|Je (?:třeba|nutné) (?:dodat|podotknout))(?: \w+)?, že (?!{_CLITIC} )",
        # After a comma such a word joins the sentence's own clauses.
        r"^(?P<kept>[^,;„\"]{1,60}?\w\w) "
        r"(?:však|ale|ovšem|nicméně|tedy|totiž|tudíž|naopak|navíc|rovněž|také|taktéž|pak)(?= \w)(?! i )",
    ),
    aside=re.compile(r"(?i) ?\((?:\.?(?:pdf|docx?|xlsx?|pptx?)|viz|video|audio|str\.|s\.|graf|[^()]*\bzde)[^()]*\)"),
    back_reference=re.compile(
        rf"(?i)^(?:\w+ ){{0,2}}{_DEMONSTRATIVE}\b(?!, (?:že|aby|zda|kte|co|jak))"
        r"|\b(?:t(?:ato|oto|ento|yto|ito|uto|ohoto|omuto|omto|ímto|éto|outo|ěchto|ěmto|ěmito)\b(?! (?:výrok|tvrzení))"
        r"|(?:zmíněn|zmiňovan|uveden)(?:[ýáéí]|ého|ém|ých|ou|ým|ými)\b)"
        r"|^(?:Jedná se|Jednalo se|Jde|Šlo|Další\w*|Druh\w+|Ob[aě]|Stejně|Podobn\w+|Obdobn\w+|Následně|Poté|Později"
        r"|Konkrétně|Například|Nicméně|Ale|Navíc|Dále|Naopak|Přesto|Proto|Zároveň|Rovněž|Také|Ostatní|Zbyl\w+"
        r"|Byl[aoiy]?|Měl[aoiy]?|Má|Uv[eá]d\w+|\w+(?:il|al|ila|ala|ili|ali|uje))\b"
    ),
    definite=re.compile(r"^(Zákon|Návrh|Novela|Zpráva|Studie|Průzkum|Dokument|Smlouva|Projekt|Soud)\b(?! o | č\.)"),
    narration=re.compile(
        r"(?i)\b(?:viz|níže|následující\w* (?:tabul|graf)\w+|(?:graf|tabul[kc])\w{0,2}|podív[eá]j?me"
        r"|interpretujeme|domníváme"
        r"|zaměříme|budeme|ověřovali|obrátili|oslovili|kontaktovali|požádali|dotázali|naleznete|najdete|odkazu?)\b"
        r"|\bzde\W*$|^zdroj\b|^[\w .]{2,25}: |^§"
    ),
    other_claim=re.compile(r"(?i)\b(?:podobn|obdobn|jin|předchozí|dřívější)\w* (?:výrok|tvrzení)"),
    partisan=whole_words(r"mluvčí|argumentuj\w+|údajně|prý|kritici|zastánci|odpůrci"),
    conclusion=whole_words(r"tedy|tudíž|[Pp]roto|[Cc]elkově|[Ss]hrn\w+|[Zz]ávěrem|vyplývá|[Ll]ze (?:\w+ )?říci"),
    conclusion_heading=re.compile(r"(?i)(?:závěr|shrnutí|hodnocení|verdikt)\W*"),
    refutation=whole_words(
        any_of(r"""
            nepravd\w+ nesprávn\w+ nepřesn\w+ myln\w+ mýlí chybn\w+ zavádějící\w* není_pravd\w+ nemá_pravdu neodpovíd\w+
            nikoliv? ve_skutečnosti nepodařilo nenašli nedohledali nelze přeh[án]\w+ nadsaz\w+ nadhodno\w+ zkresl\w+
            vyvr[aá]\w+ v_rozporu opomíj\w+ zamlč\w+ zaměň\w+ zdaleka nejedná nejde_o neplatí neexist\w+
        """)
    ),
    confirmation=whole_words(r"skutečně|opravdu|vskutku|správně|odpovíd\w+|potvrzuj\w+|má pravdu|[Jj]e pravd\w+"),
    claim_noun=re.compile(r"(?i)\b(?:výrok|tvrzení)"),
)

_ENDING = re.compile(r"(?<=..)(?:ov|in)?(?:ého|ému|ými|ých|ích|ovi|ech|ách|ami|ům|ův|em|ém|ým|ím|ou|[aáeéěiíouůyý])?$")
_SOFTENED = str.maketrans("zcřňťď", "hkrntd")


def _name_stem(name: str) -> str:
    """Drops the case ending and the "e" that comes and goes (Marek, Marka), and undoes softening (Praha, Praze)."""
    stem = re.sub(r"(?<=..)[eě](?=[klcn]$)", "", _ENDING.sub("", name, count=1))
    return stem[:-1] + stem[-1:].translate(_SOFTENED)


_UNITS = "nula jeden dva tři čtyři pět šest sedm osm devět deset jedenáct dvanáct třináct čtrnáct patnáct šestnáct"
_MONTHS = "ledna února března dubna května června července srpna září října listopadu prosince"
_TENS = "dvacet třicet čtyřicet padesát šedesát sedmdesát osmdesát devadesát sto"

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
    continuation=re.compile(r"(?:Kč|EUR|USD|CZK|ZŠ|LF|Sb)\b"),
    negative_prefix="ne",
    dangling=word_set("a ale do k ke na nebo o od po pro protože u v ve z za ze že který která které"),
    months=tuple(_MONTHS.split()),
    decimal_mark=",",
    numbers={word: value for value, word in enumerate(f"{_UNITS} sedmnáct osmnáct devatenáct".split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"tisíc": 10**3, "tis": 10**3, "milion": 10**6, "milión": 10**6, "mil": 10**6}
    | {"miliarda": 10**9, "mld": 10**9, "bilion": 10**12},
    name_stem=_name_stem,
    verdicts={
        "pravda": "true",
        "pravdivý": "true",
        "nepravda": "false",
        "nepravdivý": "false",
        "lež": "false",
        "zavádějící": "mostly false",
        "neověřitelné": "unverifiable",
        "neověřitelný": "unverifiable",
    },
    phrases=_PHRASES,
    voices=_VOICES,
    prose=_PROSE,
    # The present tense needs no gender, and a colon no change of person or word order.
    claim_lines=ClaimLines(
        attributed=Templates(quoted="{speaker} tvrdí: {claim}", reported="", verbatim="{speaker} tvrdí: {claim}"),
        unattributed=Templates(quoted="Výrok zní: {claim}", reported="", verbatim="Výrok zní: {claim}"),
    ),
    reason_words=80,
)
