"""Word lists that no package offers. All are model-written, name no person, and are matched in lower case."""

from factsum_ray.corpus.languages import any_of, whole_words

CONTROVERSIAL_TOPICS = {
    "abortion": r"abortions? pro-life pro-choice planned_parenthood contracepti\w+ birth_control unborn",
    "climate": r"climate global_warming emissions? fracking coal fossil_fuels? pipelines? drilling renewables?",
    "crime": r"crimes? criminals? murders? homicides? rape[ds]? prisons? incarcerat\w+ death_penalty police policing",
    "drugs": r"drugs? marijuana opioids? heroin fentanyl overdoses?",
    "education": r"common_core vouchers? charter_schools? tuition student_(?:debt|loans?)",
    "elections": r"voter_(?:fraud|id|suppression) rigged ballots? gerrymander\w* impeach\w* lobbyists? corrupt\w*",
    "equality": r"racis[mt]s? discriminat\w+ affirmative_action equal_pay sexis[mt] gay transgender same-sex slavery",
    "guns": r"guns? firearms? second_amendment background_checks? assault_weapons? shootings?",
    "health care": r"health_?care health_insurance obamacare medicare medicaid premiums? single-payer uninsured",
    "immigration": r"immigra\w+ migrants? refugees? borders? amnesty deport\w* asylum sanctuary undocumented",
    "jobs": r"jobs unemploy\w+ wages? unions? layoffs? recession inflation poverty",
    "public health": r"vaccin\w+ pandemic lockdowns? covid\S* coronavirus",
    "public spending": r"deficits? debt budgets? bailouts? stimulus subsid\w+ welfare food_stamps social_security",
    "religion": r"muslims? islam\w* sharia religio\w+ evolution",
    "surveillance": r"surveillance wiretap\w* classified hack(?:ed|ing|ers?) censor\w+ torture",
    "taxes": r"tax(?:es|ed|ing|ation|payers?)? loopholes?",
    "trade": r"tariffs? trade_(?:deals?|agreements?|deficit|war) nafta outsourc\w+ sanctions",
    "war": r"wars? troops invasion nuclear terror\w* isis missiles? genocide drone_strikes?",
}
TOPICS = {topic: whole_words(any_of(terms)) for topic, terms in CONTROVERSIAL_TOPICS.items()}

_WORDING = {
    "amount": r"""percent percentage per_cent dollars? cents hundreds? thousands? millions? billions? trillions?
        dozens? half twice""",
    "time": r"""(?:19|20)\d\d ago since yesterday decades?
        last_(?:\w+_)?(?:years?|months?|weeks?|night|quarter)""",
    "change": r"""increas\w+ decreas\w+ doubl\w+ tripl\w+ rose risen rising rais(?:e|es|ed|ing) fell fallen falling
        dropp\w+ declin\w+ grew grown cuts? cutting reduc\w+ lower(?:ed|ing) lost losing created skyrocket\w* soar\w*
        (?:is|are|was|were|went|gone|going|way)_(?:up|down)""",
    "absolute": r"never ever always every everybody everyone nobody nothing none only record history first_time",
    "negation": r"not no never nothing nobody none without \w+n't",
    "attribution": r"said says told called claimed admitted according_to reported quote wrote",
    "record": r"""voted signed passed supported opposed approved vetoed proposed endorsed against paid gave spent
        wants?_to""",
    "intention": r"""(?:i|we)(?:'ll|'d|_will|_would|_want|_need|_must|_should|_can|_have_to|'ve_got_to|_intend)
        (?:i'm|we're|i_am|we_are)_going_to let's let_(?:me|us)""",
    "opinion": r"i_(?:\w+_)?(?:think|believe|hope|feel|guess|agree|love) maybe perhaps in_my_(?:view|opinion)",
    "courtesy": r"thanks? welcome please good_(?:evening|morning|night) excuse_me god_bless questions? minutes?",
    "first person": r"i me my",
    "third person": r"he she his her him they their",
}
WORDING = {name: whole_words(any_of(terms)) for name, terms in _WORDING.items()}
