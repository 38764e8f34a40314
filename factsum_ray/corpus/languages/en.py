"""English. The word lists and patterns are model-written."""

import re

from factsum_ray.corpus.languages import Language, Phrases, any_of, whole_words, word_set

_CLAIM = any_of(r"""
    claims? statements? assertions? posts? ad tweet meme story headline allegations? comments? remarks? rumou?r
    accusation attack e-?mail
""")
_FIGURE = any_of("numbers? figures? math statistics? stat facts data point calculations? comparison")
_IS = any_of("""
    's 're _is _are _was _were _seems? _appears? _looks? _prove[sd]? _remains? _rings? _holds? _turn(?:s|ed)_out
    _ha(?:s|ve)_(?:been_)?(?:prove[nd]|shown|confirmed|found)
""")
_NOT = r"(?P<negation>n't| not| hardly| far from| nowhere near| by no means)"
_FULLY = any_of(r"""
    absolutely basically certainly clearly completely definitely entirely essentially exactly factually flatly fully
    generally indeed largely mostly obviously perfectly plainly really simply substantially totally wholly also
    both dead flat(?:[-_]out)? just plain quite pretty_much so therefore thus very all in_fact actually
    100_percent to_be
""")
_PARTLY = any_of("partially partly technically narrowly literally only somewhat half numerically")
_RIGHT = any_of(r"""
    accurate correct true right(?![-_](?:wing|now|here|there|after|before|next|behind|in_the|at|around|leaning))
    truthful spot[-_]on dead[-_]on on[-_](?:target|point|the_(?:money|mark|nose)) telling_the_truth
    on_(?:solid|firm|safe)_(?:ground|footing)
""")
# Said of a claim these are judgements; said of a bill or a licence they are not.
_SOUND = any_of(r"""
    valid fair justified factual legit(?:imate)? solid sound credible well[-_]founded verified
    (?:(?:well[-_])?supported|borne_out|backed(?:_up)?|confirmed)(?:_by(?:_\w+){1,4})?
""")
_WRONG = any_of(r"""
    false wrong inaccurate incorrect untrue bogus baseless unfounded groundless mistaken ridiculous absurd
    an?_(?:lie|hoax|myth|fabrication|falsehood) nonsense (?:way_)?off[-_](?:base|the_mark) way_off
""")
# A judgement is outright when its clause ends with it; "right that..." and "wrong about..." speak of a part.
_END = r"\b(?:(?= ?[^\w\s-]| -|$| (?:and|but|because|based|according|as|overall|here|too)\b)|(?P<part>) (?=\w))"
_LAST = r"(?=\W*$)"
_PROOF = any_of("data evidence records? facts research studies experts numbers figures statistics reports? analysis")
_OWNER = r"(?:the|this|that|these|those|his|her|their|its|\w+'s?)"
_SUBJECT = rf"(?:(?P<claim>{_CLAIM}(?: (?:that|about) [^.;]{{1,160}}?)?|what \w+ (?:said|says))|{_FIGURE})"
_PREDICATE = (
    rf"(?: {_FULLY})?{_IS}(?:, [\w ]{{3,20}},| {_FULLY})?{_NOT}?(?:(?: {_FULLY}){{0,2}}|(?P<partly> {_PARTLY}))"
)
_DOES_NOT = r"(?P<negation> (?:do|does|did)(?:n't| not)(?: \w+ly| quite)?)"

_PHRASES = Phrases(
    label=re.compile(
        r"[\w,:–—-] [\"“]?(?:True|False|TRUE|FALSE)\b(?![ -][A-Z]| the Vote)"
        r"|^\W*(?:True|False|TRUE|FALSE)(?:\W*$|\s*[–—:]|\s+-)"
    ),
    note=re.compile(
        r"\W{0,3}(?:(?:editor[’']?s[’']? note|(?:update|updated|correction|clarification|note)"
        r"(?=\s*[:(–—-]|,? (?:\w{3,9}\.? )?\d))"
        r"|share the facts)|[-_=*]{3}",
        re.IGNORECASE,
    ),
    reasons=(
        re.compile(
            r"(?P<reason>.{30,}?)(?:, (?:and )?so|;|, and(?: therefore)?|, which is why) we (?:rate|rule) [^,;]*"
        ),
        re.compile(r"(?:Because|Since) (?P<reason>.{30,}?), we (?:rate|rule) [^,;]*"),
        re.compile(r"We (?:rate|rule) [^,;]{1,60},? because (?!of )(?P<reason>.{30,})"),
    ),
    veracity_word=re.compile(
        r"(?i)\b"
        + any_of("""
            misleading truth inaccurate evidence wrong incorrect true fake absurd ridiculous ridiculously mistake
            exaggerates barely mostly claim false half-true pants_on_fire
        """)
        + r"\b"
    ),
    rating=whole_words(
        r"(?:mostly|half|barely)[ -](?:true|false)|pants[ -]on[ -]fire|truth-o-meter|(?:full flop|half flip)",
        r"we(?:'ll|'d|'re|'ve)?(?: \w+){0,2} (?:rate|rated|rating|rule(?! out)|ruled(?! out))",
        r"our (?:\w+ )?(?:ratings?|rulings?|verdict)|^(?:rating|ruling|verdict)(?=:)",
        r"(?:rated|rates?|rules?|ruled|rating|verdict)\b[^.;]{0,60} (?:true|false)(?=\W*$)",
        rf"we (?:\w+ )?(?:find|found|judge|deem|consider|call|declare) (?:it|this|that|[^.,;]{{1,40}} {_CLAIM})"
        rf"(?: as| to be)? (?:{_RIGHT}|{_WRONG})(?=\W*$| and)",
        r"(?:accurate|true|correct),? (?:but|and|though) (?:it )?(?:needs?|requires?) (?:some )?"
        r"(?:clarification|(?:additional|more) (?:information|context))",
        r"partially accurate,? but (?:it )?(?:leaves? out (?:some )?important|takes? things)",
        r"elements? of truth,? but (?:it )?(?:ignores?|leaves? out|omits?) (?:some )?(?:critical|important) \w+",
        rf"{_CLAIM} (?:is (?:only |just )?partially accurate|(?:has|contains) (?:only )?(?:an|some) element of truth)"
        + _LAST,
        r"accurate,? but (?:it )?(?:omits|lacks|leaves out) (?:some )?(?:\w+ )?(?:details|context|information)" + _LAST,
        rf"that would give a different impression{_LAST}|nothing significant (?:is )?missing",
        r"not accurate and makes a ridiculous claim",
    ),
    boilerplate=whole_words(
        any_of(r"""
            click_here share_the_facts sharethefacts artembed email_protected to_comment_(?:on_this|or_offer)
            (?:you_can|like_to)_comment_on comment_on_this_(?:ruling|item|story) follow_us get_updates_from
            ^related(?:_story)?(?=:) ^additional_reporting ^listen_to_the
            if_you_have_a_claim e-?mail_us contact_us contributed_to_this_(?:report|story|article|fact|item)
            to_offer_ideas indicates_required ^email_address subscribe_to_politifact kickstarter tipsheet
            thanks_to_all_who_contributed see_figure_\d+_on ^(?:see|watch|read)_[^.]{0,80}here hear_a_claim_you_want
            send_it_to_us
                        (?:previous|earlier|original)_version_of_this politifact[^.]{0,30}_(?:is|are)_partnering
            provide_support_for_the_project for_profiles_and_stories ^more_on_\w+_\w+$ changed_the_name_for_the_rating
            ^the_(?:rating|ruling)_(?:remains|did_not_change|has_not|is_unchanged|stands) how_we_select_facts
        """),
        r"this (?:story|article|report|item|fact[- ]?check) (?:was|has been|is) (?:\w+ )?"
        + any_of("produced updated available corrected changed edited revised reported_and"),
    ),
    judgements=(
        re.compile(rf"\b{_SUBJECT}{_PREDICATE} (?:(?P<right>{_RIGHT}|{_SOUND})|(?P<wrong>{_WRONG})){_END}"),
        re.compile(rf"(?<=[\w.]){_PREDICATE} (?:(?P<right>{_RIGHT})|(?P<wrong>{_WRONG})){_END}"),
        re.compile(
            rf"\b(?:{_SUBJECT}|that|this|it)(?: {_FULLY})?(?:{_DOES_NOT}| do| does)? "
            rf"(?P<right>(?:checks?|checked|pans?) out|(?:holds?|held|stands?) up|holds? water|adds? up"
            rf"|(?:match(?:es)?|squares? with|lines? up with|reflects?) (?:the {_PROOF}|reality)){_END}"
        ),
        re.compile(
            rf"\b{_PROOF}(?: {_FULLY})?{_DOES_NOT}? "
            r"(?P<right>(?:support(?:s|ed)?|confirm(?:s|ed)?|back(?:s|ed)?(?: up)?|bears? out|proves?|validates?) "
            rf"(?:{_OWNER} (?P<claim>{_CLAIM})|what \w+ said|this|that(?!.\w)|him|her)"
            r"|(?:backs?|bears?) (?:him|her|it|this|that) (?:up|out))"
            rf"(?: up)?{_END}"
        ),
        re.compile(
            rf"\b(?:(?P<right>(?:got|gets|has|had) (?:it|this|(?:his|her|the) {_FIGURE}) (?:\w+ly )?right"
            r"|told the truth"
            rf"|nailed it|hits? the mark)|(?P<wrong>(?:got|gets|has) it (?:all )?wrong|lied)){_END}"
        ),
        re.compile(
            rf"(?:'s|\bis|\bwas|\bmade|\bmakes){_NOT}? an? (?:(?P<right>accurate|true|correct|truthful)"
            rf"|(?P<wrong>false|inaccurate|incorrect|untrue)) (?P<claim>claim|statement|assertion){_END}"
        ),
        re.compile(rf"\b(?:(?P<claim>{_CLAIM})|math) (?P<right>stands|holds|works(?: out)?){_LAST}"),
        re.compile(r"\b(?P<right>(?:correctly|accurately|rightly) (?:said|says|stated|claimed|described))(?P<part>)"),
        re.compile(r"^(?:that's |yes, )?(?:(?P<right>correct|accurate|right)|(?P<wrong>wrong|incorrect|untrue))\W*$"),
    ),
    unasserted=re.compile(
        r"\b(?:if|whether|unless|no(?! doubt| question)|not|nothing|neither|nor|none|never|little"
        r"|(?<!no )doubt\w*|unclear|would|could|might|may"
        r"|says?|said|insist\w*|maintain\w*|argue[sd]|believe[sd]?|thinks?|told(?! us| politifact)|suggest\w*|assum\w+"
        r"|what|opposite|reverse|same)\b[^,;:]*$"
        r"|\b(?:said|says|wrote|claimed|tweeted)[,:]? [\"“][^\"”]*$"
        r"|n't\b[^,;:]*$"
    ),
    concession=whole_words(r"while|although|though|even|parts?|portions?|half|some|much|one of|first|second|once|only"),
    negation=re.compile(r"n't\b|\b(?:no|not|never|none|nothing|nobody|neither|nor|nowhere|cannot|without)\b"),
    contrast=whole_words(
        "but|however|yet|although|though|while|whereas|despite|instead|rather|nevertheless|nonetheless|except|contrary",
        "in (?:fact|reality|truth|contrast)|actually|that said|even so|^still",
    ),
    doubt=whole_words(
        _WRONG,
        any_of(r"""
            only merely just far hardly barely little few less fewer short opposite different\w* differ\w* fake\w*
            misle[ad]\w* mis(?:represent|interpret|quot|stat|character|constru|read|use|identif|label|tak|s)\w*
            exaggerat\w* overstat\w* understat\w* photoshop\w* overblown overreach\w*
            oversimplif\w* inflat(?:e[sd]?|ing) distort\w* twist\w*
            stretch\w* cherry\w* ignor\w* omit\w* leaves?_out left_out out_of_context outdated out_of_date flaw\w*
            fabricat\w* doctored altered manipulated made[-_]up satir\w* parody joke hoax debunk\w* disprov\w* refut\w*
            contradict\w* disput\w* den(?:y|ies|ied) reject\w* disagree\w* fail\w* lack\w* falsely wrongly incorrectly
            inaccurately un(?:proven|supported|substantiated|related|likely|clear|true) dubious questionable
            speculat\w* conflat\w* confus\w* error\w* erroneous\w* misspoke retract\w* decepti\w+ discredit\w* closer_to
        """),
    ),
    speech=re.compile(r" (?:said|says|claimed|wrote|tweeted|told)\b"),
    attribution=whole_words(
        any_of(r"""
            sa(?:id|ys?|ying) claim\w* wr(?:ote|ites?) tweet\w* post\w* stat(?:ed|ement) assert\w* alleg\w* argu\w+
            told accus\w+ suggest\w* ask\w* wonder\w* whether reads? headline meme ad declar\w+ insist\w*
        """)
    ),
)

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"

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
        adm atty capt cmdr col dept dr gen gov govs lt maj mr mrs ms mt pfc pres prof pvt rep reps rev sen sens sgt
        st supt v vs e.g i.e
    """),
    continuation=re.compile(r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|[ECMP][SD]?T|Va)(?:[.,]|$)"),
    negative_prefix="",
    dangling=word_set("a an and the but or because its their whose"),
    months=(),  # the date parser knows the English ones
    decimal_mark=".",
    numbers={word: value for value, word in enumerate(f"{_UNITS} eighteen nineteen".split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"dozen": 12, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12},
    name_stem=lambda name: re.sub(r"(?<=...)(?:ians?|ans?|ese|ers|ic|ia|a|o|s)$", "", name),
    verdicts={
        label.replace("_", " "): verdict
        for verdict, labels in {
            "true": "true correct accurate",
            "mostly true": "mostly_true mostly_correct mostly_accurate",
            "half true": "half_true mixture mixed partly_true partially_true",
            "mostly false": "mostly_false barely_true misleading partly_false missing_context exaggerated",
            "false": "false pants_fire pants_on_fire untrue not_true incorrect inaccurate wrong fake hoax altered",
            "unverifiable": "unverifiable unproven unverified unsupported no_evidence",
        }.items()
        for label in labels.split()
    },
    phrases=_PHRASES,
)
