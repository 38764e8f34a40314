"""English. The word lists and patterns are model-written."""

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

_SAID = any_of(r"""
    said says told tells wrote writes add(?:ed|s)(?=,|\.|_that) argue[ds] noted notes explain(?:ed|s) stated
    replied responded insist(?:ed|s) maintain(?:ed|s)_that contend(?:ed|s) assert(?:ed|s) claimed claims tweeted
    continue[ds](?=[,.:]) declare[ds] allege[ds] emailed point(?:ed|s)_out caution(?:ed|s) agreed(?=[,.]|_that)
    interjected
""")
_OFFERED = any_of(r"""
    cit(?:ed|es) point(?:ed|s)(?:_\w+)?_to referred refers directed sent provided shared offered forwarded reads?
    states suggest(?:ed|s) accuse[ds] went_on goes_on repeated defended stood_by stands_by quote[ds] describe[ds]
    ma(?:de|kes)_(?:the|a|his|her|this|that|similar) spoke talked touted criticized blamed called asked posted
    believes charged mentioned discussed warn(?:ed|s) features begins opens ends concludes urge[ds] attacked
    (?:is|was|are)_(?:accusing|claiming|saying) reports reported
""")
_STAFF = any_of(r"""
    [Ss]pokes\w+ campaign office staff(?:ers?)? aides? team camp advis[eo]rs? press_secretary chief_of_staff
    communications_director manager consultant representatives? strategist
""")
_MEDIUM = any_of(r"""
    posts? memes? ads? advertisement commercial tweets? caption headline narrator announcer e-?mail mailer fl[iy]er
    story article blog website site graphic rumou?r (?:news|press)_release voice-?over
""")
_ROLE = any_of(r"""
    professor director economist fellow analyst spokes\w+ researcher scientist president expert scholar historian
    attorney lawyer chair\w* dean editor officer manager executive specialist demographer
""")
_BEFORE_VERB = r"(?:, [^“”]{3,150}?,)?(?: (?:also|later|then|has|had|have|further|again|first|even|\w+ly)){0,2} "
_CLAIMANTS = rf"{CLAIMANT}(?:['’]s?)?"
_CLAIMANTS_SIDE = (
    rf"(?:{_CLAIMANTS}(?: \w+)?? {_STAFF}|{CLAIMANT}|\b(?:[Hh]is|[Hh]er) {_STAFF}|\b[Tt]he White House"
    rf"|\b(?:[Hh]is|[Hh]er|[Tt]he|[Aa]) (?:campaign|{_STAFF} for (?:the )?{CLAIMANT})(?: {_STAFF})?"
    rf"|(?:\b(?:[Tt]h(?:e|is)|[Oo]ne|[Aa](?:n|nother)?)|{_CLAIMANTS})(?: [\w.,-]+){{0,3}}? {_MEDIUM})"
)

_VOICES = Voices(
    speech=whole_words(_SAID, "[Aa]ccording to", "found|concluded|reported|reads|states|called|described|saying"),
    speaker=either(
        rf"\b({NAME}|s?he){_BEFORE_VERB}(?:{_SAID}|cited|pointed|confirmed|estimated)\b(?! {FULL_NAME}[,.])",
        rf"(?:[,”] (?:said|says|wrote)|[Aa]ccording to) (?:{NAME}\.? ){{0,4}}({NAME})(?=[,.]| (?:in|of|at) )",
    ),
    claimant=either(
        # Not "as Lee said" or "the figure Lee cited is": there the report speaks.
        rf"(?<!\bas )(?<!\bthan )(?<!\bwhat )(?<!\bwhen ){_CLAIMANTS_SIDE}{_BEFORE_VERB}"
        rf"(?:{_SAID}|{_OFFERED}(?![,.]| (?:is|was|are|were) ))\b",
        rf"(?:[,”] (?:said|says|wrote|reads) (?:{NAME}\.? ){{0,4}}?"
        rf"|(?:[Aa]ccording to|[Aa]s reported by) (?:[\w.’'-]+ ){{0,7}}?){_CLAIMANTS_SIDE}"
        rf"(?=[,.]| (?:in|on|at) | {NAME})",
        rf"{CLAIMANT}[^“”]{{0,150}}, (?:saying|citing|claiming|arguing)\b|\b(?:claim|argument) (?:is|was) that\b",
    ),
    staff=either(
        rf"(?:{_CLAIMANTS}|[Hh]is|[Hh]er|[Cc]ampaign)(?: \w+){{0,2}} {_STAFF},? ({FULL_NAME})",
        rf"\b({FULL_NAME}), [\w -]{{0,30}}{_STAFF} (?:for|to|in|with) [\w .]{{0,25}}(?:{CLAIMANT}|the campaign)",
        rf"\b({FULL_NAME}), [\w ]{{0,20}}(?:{_CLAIMANTS}|his|her|campaign)(?: \w+){{0,2}} {_STAFF}",
        rf"{_STAFF} for [\w .]{{0,25}}{CLAIMANT}[\w’' ]{{0,20}}, ({FULL_NAME})",
    ),
    pronouns=word_set("he she"),
    opening_pronoun=re.compile(r"(?:He|She|(?P<possessive>His|Her))(?= )"),
    admission=whole_words(
        r"misspoke|acknowledg\w+|conced\w+|admit\w*|retract\w*|apologi[sz]\w+|mistake\w*|erred|in error|corrected",
        r"meant to|should have|incorrectly|wrongly|falsely|(?<=, )but (?!s?he\b|said|added)\w+|^We found",
    ),
    role=re.compile(
        r", ((?!who|which|said|says|and|but|told|wrote|w[ae]|ha[sd]|is )"
        rf"(?:an? |the )?[\w’' &-]{{0,60}}?{_ROLE}\b(?:[\w’' &-]|(?<=[A-Z])\.)*)(?:,(?! [A-Z])|\.$)"
    ),
    title=re.compile(rf"\b(?:{NAME} (?:of )?){{1,5}}(?:(?!said|told|and|by|to|with)[a-z]+ ){{0,2}}{_ROLE} $"),
)

_DUMMY_IT = (
    r"(?:['’]s| is| was| would be| can be| may be)(?:n['’]t)?(?: not| also| still| \w+ly)* "
    r"(?:true|clear|unclear|possible|impossible|important|worth|difficult|hard|fair|likely|unlikely|misleading"
    r"|wrong|accurate|inaccurate|common|rare|easy|reasonable|illegal|legal|too \w+|a stretch)(?: and \w+)?"
    r" (?:that|to|whether|how|if|noting|for)\b| turns out| appears that"
)
_PRONOUN = (
    rf"(?i:he|she|they|his|her|their|its|it(?!{_DUMMY_IT})|that(?=['’]s| is| was| would| means| does)|such(?! as)"
    r"|this(?! (?:year|week|month|claim|statement|post|photo|image|video|story|quote)))\b"
)
_THING = any_of(r"""
    figures? numbers? years? time period point measure cases? rates? amounts? totals? study reports? data estimates?
    bills? laws? standard definition group category state analysis survey day month same percentage share list way
    sense kind sort type context calculation method\w* basis vote plan span provision program money change increase
    level statistic finding result scenario approach metric \w+tion
""")
_CLAIM_ACT = any_of("prediction assertion allegation accusation quotation")
_PREPOSITION = any_of("in of by at for on to from during under over with using about since than among")

_PROSE = Prose(
    connective=either(
        r"^(?:But|And|Yet|So(?! far| long| much| many))\b,? ",
        "^"
        + any_of(r"""
            However Still Also Plus Moreover Furthermore Further Meanwhile Nevertheless Nonetheless Indeed Thus
            Therefore Additionally In_addition In_fact In_other_words That_said Even_so Finally First(?:_off)? Second
            Third Secondly Lastly Next Now Again Of_course To_be_(?:sure|fair|clear) For_(?:example|instance|starters)
            For_one(?:_thing)? (?:By|In)_(?:contrast|comparison) For_comparison On_the_other_hand What['’]s_more
            Similarly Likewise In_any_(?:case|event) Either_way Regardless At_the_same_time After_all Rather Instead
            For_context For_the_record At_the_end_of_the_day Suffice_it_to_say In_short In_sum All_told Specifically
            In_particular On_top_of_that On_the_other_side All_told_then
            To_be_precise To_the_contrary To_put_it_\w+ As_shown
            Separately Well Yes No Sure Granted Remember Put_another_way As_it_turns_out By_(?:phone|email)
            As_(?:we_)?(?:noted|mentioned|said)(?:_above|_earlier)? (?:More|Most)_important(?:ly)?
        """)
        + ", ",
        # After an opening phrase the first comma has to stay.
        rf"^(?P<kept>(?i:{_PREPOSITION}|after|before|when|if|as|according|today|\w+ly)\b[^,;“\"]*,) "
        r"(?:however|though|meanwhile|for example|for instance),",
        r", (?:however|though|meanwhile|for example|for instance|in fact|too|then|on the other hand)"
        r"(?:,(?= (?!and|but|which|who|because|since))|(?=\.$))",
        r"(?<!but)(?<!and)(?<=\w) also(?= )",
    ),
    aside=either(
        r" ?\((?:[Ss]ee|[Rr]ead|[Mm]ore on|[Hh]ere|[Cc]lick|PDF|pdf)\b[^()]*\)",
        r"^(?:[“\"].*[”\"] )?[^.“”\"]{3,80}, \d{1,2} [A-Z][a-z]+ \d{4} (?=[A-Z])",
        r"^\d{1,2}\. +(?=[A-Z])",
        r"^(?:(?:But|And) i|I)t(?:['’]s| is) (?:also )?(?:important to note|worth noting) that (?=.{40})",
        r"(?<=[a-z]s) (?:that )?we (?:contacted|consulted|interviewed|reached out to|(?:spoke|talked) (?:to|with))"
        r"(?= [a-z]+)",
        r"^We [^.;“\"]{5,100}?,? (?:and|but) (?:it turns out|found) that ",
        r"^(?:Here['’]s what we found|The bottom line|Bottom line|Our finding|The short answer|The upshot): ",
        r"^(?:But t|T)he (?:problem|reality|truth|fact) is(?:,| that) (?=.{30})",
        r"^(?:As|When|After) we [^,“\"]{3,60}, (?=we found )",
        r"^Th(?:ese|ose) (?:numbers|figures|data|results) show that ",
    ),
    back_reference=either(
        # A pronoun opens the sentence, its main clause, a quotation or reported speech.
        rf"(?:^|^[^,“\"]{{0,50}}, (?=[a-z])|[“\"](?=[A-Z])|^(?i:{_PREPOSITION}|when|if|although|while) "
        rf"|\b(?:said|says|noted|added|told us|found)(?: that)? (?!s?he|his|her))[“\"]?{_PRONOUN}",
        "^"
        + any_of(r"""
            That Both(?!_\w+(?:_\w+)?_and) Neither(?!.*_nor_) Others? Another Then There(?=,) Here Otherwise Or Nor
            Which Later Earlier Since_then As_a_result As_such Doing_so Same Similar Together Combined Not_so Perhaps
            (?:Each|All|Some|Most|None|One|Two|Three)(?=_(?:is|are|was|were|has|have|had|said|says|claims|shows)\b)
            There_(?:are|is)_(?:some_|an?_)?(?:exception|caveat)s? In_the_(?:first|second)_case
            One_other Also Whether(?!.*_(?:is|depends|remains)_) Add Take Consider Compare Note Look Cue
            The_(?:other|same|rest|remain\w+|first|second|third|next|final|result|reason|answer|difference|problem)
        """)
        + r"\b",
        r"\b[Tt]hese\b(?! (?:\w+ )?days)",
        r"\b[Tt]hose\b(?! (?:who|whose|that|with|without|in|of|on|under|over|at|from|aged|\w+ing|\w+ed (?:for|by))\b)",
        rf"(?:\b(?i:{_PREPOSITION}|but|and|later|earlier) that|\bthis(?! year| {_CLAIM_ACT})) (?:[\w-]+ )?{_THING}\b",
        r"\bthe latter\b|\bthe former\W*$|\b(?:do|did|does|doing) (?:so|that)\b|\b(?:[Oo]f|[Aa]mong) (?:them|that),",
        r"^[^,]* of them\b",
        r"^\W*(?:\w+ ){1,3}(?:them|this(?! year| claim)|him|it(?= \w+ed\b))\b|to (?:him|her|them),",
        r"[,”\"] (?:it|they|the (?:page|site|report|agency)) (?:said|says|wrote)\b",
    ),
    definite=re.compile(
        r"\b[Tt]he ("
        + any_of("""
            study report bill law survey poll analysis measure legislation proposal plan program agency group
            organization company department committee center case lawsuit ruling rule order letter memo paper audit
            amendment provision project list chart table site website article story document vote board council deal
            statement image page figure estimate incident event man woman authors? researchers change policy
            act resolution index database analysts economists
        """)
        + r")\b(?! (?:of|by|from|that|for|on|in \d)\b)"
    ),
    narration=either(
        # "We found no record" is a finding.
        r"\b(?:[Ww]e|[Oo]ur|us)\b(?<!told us)(?<!tells us)(?! "
        + any_of(r"""
            (?:also_|still_)?(?:found|find|calculated|confirmed|counted|determined|verified|know_(?:from|that))
            (?:previous|earlier|own)_(?:report|analysis|calculation|count) could(?:_not|n['’]t)?_find were_unable
            (?:did|do|can|have)(?:_?not|n?['’]t)_(?:find|see|found|seen)
            (?:research|search|review|analysis)_(?:found|show|turned)
        """)
        + ")",
        r"\b"
        + any_of(r"""
            I(?!-) me [Mm]y
            [Ll]et['’]s [Rr]eaders? flagged_as_part_of [Hh]ere(?:['’]s|_is|_are) here(?=_and_here|\W*$)
            (?:chart|table|graph|graphic|list|audio|video|shown|noted|listed|described|mentioned|cited)_(?:below|above)
            (?:for|to)_comment PolitiFact(?:_\w+)?_(?:\w+ed_to|asked|reached|contacted|looked|checked|examined|will)
            [Ff]act[-_]check\w* caught_(?:the|PolitiFact) (?:can_be|are|is)_found_(?:in|on|at) link(?:s|ed)_to_an?
            There_are_(?:two|three|several|a_few)_(?:\w+_)?(?:parts|things|ways) back_to_the_(?:claim|question)
            The_(?:chart|table)(?!_shows) [Tt]his_(?:chart|table|graph) closer_look
            more_on_th(?:at|is) Kudos before_sharing tell-?tale_signs
            (?:shared|viewed|retweeted)_(?:more_than_|over_|nearly_)?[\d,]+_times
        """)
        + r"\b",
        # "If you add the two, you get" is arithmetic, and speaks to nobody.
        r"^(?!.*\b(?:[Ii]f|[Ww]hen|[Oo]nce) you (?:\w+ )?"
        r"(?:add|subtract|divide|multiply|round|count|include|exclude|adjust|compare|factor|use|look at|take out)\b)"
        r".*\b[Yy]our?\b(?! (?:cannot|can['’]t|never))",
        r"(?:\bnot|n['’]t|\bnever) (?:\w+ )?(?:respond|reply|return|get back|hear back)",
        r"^[\w .]{2,25}: |(?:^| )[#@]\w|\b(?:[Pp]hoto|[Ii]mage|[Ss]ource|[Cc]redit):",
    ),
    other_claim=whole_words(
        r"(?:similar|another|separate|earlier|previous|related|other) (?:\w+ )?(?:claim|statement|assertion)s?",
        r"(?:has|have|had) (?:previously|repeatedly) (?:said|claimed|checked)",
        r"(?<!told )PolitiFact(?![\w ]{0,15} found\.)",
    ),
    partisan=whole_words(
        any_of(r"""
            [Ss]pokes\w+ argu(?:e[ds]?|ing) contend(?:s|ed)? insist(?:s|ed)? maintains? defend(?:s|ed) alleg(?:es|ed)
            (?:[Aa]dvocates|[Ss]upporters|[Cc]ritics|[Oo]pponents|[Pp]roponents|[Bb]ackers)_(?:\w+_){0,5}(?:say|said)
            was_referring claimed claiming declared ^It_(?:says|claims|reads) purport\w* supposed(?:ly)?
        """)
    ),
    conclusion=either(
        r"^(?:So\b(?! far)|Thus|Therefore|In (?:short|sum|other words|reality|fact|the end|conclusion)|Overall)",
        r"^(?:All (?:told|in all)|Ultimately|Either way|At the end of the day|The (?:reality|truth))",
        r"\b(?:[Ww]e found|[Ee]xperts (?:\w+ ){0,3}(?:said|say|agree|told))",
    ),
    conclusion_heading=re.compile(
        r"(?i)(?:our |the |in )?(?:ruling|rating|verdict|conclusions?|summary|bottom line|summing up)\W*"
    ),
    refutation=either(
        r"\bno (?:\w+ ){0,2}(?:evidence|proof|records?|basis|data|indication|mention|sign|such|reports?|support)\b",
        r"(?:\bnot|n['’]t|\bnever) (?:\w+ )?(?:true|accurate|correct|right|the case|the same|real|mean|support|say"
        r"|said|show|prove|happen|exist|find|hold up|add up|account|include|mention|back|tell the|what|justified)\b",
        rf"\b(?:{_WRONG}|"
        + any_of(r"""
            fake misle[ad]\w* mis(?:represent|interpret|quot|stat|character|constru|read|identif|label|tak|spoke)\w*
            exaggerat\w* overstat\w* photoshop\w* overblown oversimplif\w* distort\w* a_stretch cherry-?\w* selectively
            ignor(?:es|ing) omit\w* lea(?:ves?|ving)_out left_out out_of_context outdated out_of_date flaw\w* doctored
            fabricat\w* altered manipulated made[-_]up(?!_of) satir\w* parody hoax debunk\w* disprov\w* refut\w*
            contradict\w* un(?:proven|supported|substantiated|likely) dubious questionable conflat\w* erroneous\w*
            actually in_reality overreach\w* no_longer not_necessarily fictional fictitious too_(?:far|high|low)
            well_short overshoot\w* off_base apples[-_](?:to|and)[-_]oranges incomplete_picture
            than_(?:double_|twice_|triple_|half_)?(?:what_)?[A-Z]\w+_(?:said|claimed|cited)
            far_(?:from|less|fewer|lower|short\w*|smaller) nowhere_near falls?_short the_opposite
        """)
        + r")\b",
    ),
    confirmation=whole_words(
        r"(?:is|are|was|were|s) (?:\w+ly )?(?:right|correct|accurate|true|close|on (?:target|track|solid|point))",
        any_of(r"""
            confirm(?:s|ed) verifie[sd] indeed d(?:oes|id|o)(?=_(?:have|show|rank|say|vote|lead|appear|make|include))
            back(?:s|ed)?_(?:him_|her_)?up checks?_out holds?_up bears?_out borne_out in_line_with has_a_point
            match(?:es|ed) supports?_(?:the|his|her|\w+['’]s)_(?:claim|statement|point) did_in_fact
            close_to_what in_the_ballpark right_on_target supported_\w+['’]s_claim
        """),
    ),
    claim_noun=re.compile(
        rf"(?:\b(?:[Tt]h(?:e|is)|[Hh]is|[Hh]er)|['’]s?) (?:\w+ )?(?:{_CLAIM}|quote|photo|image|video|point)\b"
    ),
)

_BODY = any_of("Party Committee Association Fund League Chamber Council Union Institute Foundation Coalition Board")

_CLAIM_LINES = ClaimLines(
    attributed=Templates("{speaker} said, {claim}", "{speaker} claimed that {claim}", "{speaker} claimed: {claim}"),
    unattributed=Templates("The claim is: {claim}", "The claim is that {claim}", "The claim is: {claim}"),
    says=re.compile(r"(?:Says?|Said|Claim(?:s|ed)(?= that))(?: that)?[,:]? (?!no |yes )"),
    speakers=(
        (re.compile(r"(?i)^(?:viral|chain|anonymous|text|robo)\b[\w -]*[^s]$"), r"A \g<0>"),
        (re.compile(r"^(?:Facebook|Instagram|TikTok|Twitter|YouTube|Social media) (?:post|video|user)$"), r"A \g<0>"),
        (re.compile(r"^A Viral"), "A viral"),
        (re.compile(r"^A Chain"), "A chain"),
        (re.compile(r"^A (?=[AI])"), "An "),
        (re.compile(rf"^(?!The |A )(?=.*\w {_BODY}(?:$| of )|{_BODY} (?:of|for) )"), "The "),
    ),
    styles=(
        (re.compile(r"(?:Says?|Said) (?P<claim>(?:of|about) [^,]+[,:] [\"“].+)"), "{speaker} said {claim}"),
        (re.compile(r"Quote[sd] (?P<claim>.+\bsaying\b.+)"), "{speaker} claimed to quote {claim}"),
        (re.compile(r"Shows (?P<claim>.+)"), "{speaker} claimed to show {claim}"),
        (re.compile(r"Accuse[sd] (?P<claim>.+)"), "{speaker} accused {claim}"),
        (
            re.compile(r"(?:On|Regarding|Speaking (?:of|about)) (?P<topic>[^:\"“]{3,80}): (?P<claim>[\"“].+)"),
            "{speaker} said of {topic}, {claim}",
        ),
    ),
    first_person=re.compile(r"\bI\b|\b(?i:we|my|our|me|you|your)\b"),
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
    voices=_VOICES,
    prose=_PROSE,
    claim_lines=_CLAIM_LINES,
    reason_words=78,
)
