"""Facts about the names of institutions. Patterns match folded text without punctuation or stop words."""

# "X University" and "University of X" are one institution (Oxford, Heidelberg), except for these X.
HOMONYMOUS_UNIVERSITIES = (
    "washington|miami|york|newcastle|victoria|lincoln|pacific|rochester|california|northwestern|western|kochi"
    "|notre dame|charleston|nagano|shizuoka|fukuoka|okinawa|hyogo|seoul|ulsan|columbia"
)
# Systems in which each campus is a separate institution, and none is meant by the name alone.
CAMPUS_SYSTEMS = (
    "univ california|california state univ|state univ new york|city univ new york|univ quebec"
    "|islamic azad univ|china univ (?:petroleum|geosciences)"
    "|indian inst (?:tech|management|information tech|sci education research)|nat inst tech"
    "|all india inst med sci"
)
# System -> its campuses other than the flagship, which is meant by the name alone.
BRANCH_CAMPUSES = {
    "univ alabama": "birmingham|huntsville",
    "univ alaska": "anchorage|southeast",
    "univ arkansas": "med sci|little rock|pine bluff",
    "univ colorado": "denver|anschutz|colorado springs",
    "univ hawaii": "hilo|west oahu",
    "univ illinois": "chicago|springfield",
    "univ maryland": "baltimore county|baltimore|eastern shore",
    "univ massachusetts": "boston|lowell|dartmouth|med",
    "univ michigan": "dearborn|flint",
    "univ minnesota": "duluth|morris|crookston",
    "univ missouri": "kansas city|st louis",
    "univ nebraska": "med cent|omaha|kearney",
    "univ nevada": "las vegas",
    "univ north carolina": "charlotte|greensboro|wilmington|asheville|pembroke",
    "univ tennessee": "health sci|chattanooga|martin",
    "univ texas": "southwestern|m ?d anderson|med branch|health|arlington|dallas|el paso|san antonio|tyler"
    "|rio grande valley",
    "univ wisconsin": "milwaukee|eau claire|crosse|green bay|oshkosh|stevens point|whitewater|stout",
    "new york univ": "abu dhabi|shanghai",
    "chinese univ hong kong": "shenzhen",
    "harbin inst tech": "shenzhen|weihai",
}
# Bodies whose institutes are separate institutions.
PARENT_ORGANIZATIONS = (
    r"\bacad (?:\w+ )*sci|howard hughes|^hhmi$|nat inst health$|^nih$|^cnrs|^inserm|^csic$|^cas$"
    "|cent nat recherche sci|inst nat sante|max planck (?:society|gesellschaft)|nat research council"
    "|^med research council$|consejo superior|helmholtz association|nat inst natural sci"
)
# Pattern at the start of a name -> its usual form.
SHORT_FORMS = {
    r"uc (berkeley|davis|irvine|merced|riverside|los angeles|san \w+|santa \w+)": r"univ california \1",
    "ucla": "univ california los angeles",
    "ucsd": "univ california san diego",
    "ucsf": "univ california san francisco",
    "ut (austin|southwestern|dallas|arlington)": r"univ texas \1",
    "mit$": "massachusetts inst tech",
    "caltech": "california inst tech",
    "nyu": "new york univ",
    "suny": "state univ new york",
    "iit": "indian inst tech",
    "ucl(?:$| .*)": "univ college london",
    "hebrew univ$": "hebrew univ jerusalem",
    r"med research council (\w+)": r"mrc \1",
    "epfl$": "ecole polytechnique federale lausanne",
    "(?:eth|eidgenossische tech hochschule)(?: zurich)?$": "eth zurich",
    "tu (\\w+)$": r"tech univ \1",
    "(harvard|yale|stanford|duke|johns hopkins) (?:med school|school med)": r"\1 univ",
    "washington univ (?:st|saint) louis": "washington univ",
}
# Local spelling -> English spelling.
CITY_NAMES = {
    **{"mue?nchen": "munich", "koe?ln": "cologne", "wien": "vienna", "geneve": "geneva", "milano": "milan"},
    **{"roma": "rome", "torino": "turin", "padova": "padua", "lisboa": "lisbon", "zuerich": "zurich"},
    **{"tuebingen": "tubingen", "goettingen": "gottingen", "wuerzburg": "wurzburg", "muenster": "munster"},
}
