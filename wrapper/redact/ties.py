"""The syntaxes that tie a value to its name, from `=` to a sentence."""

from wrapper.redact.patterns import BLANK, BREAK, COLOUR, NEXT_LINE, QUOTE, pattern

MAX_NAME = 48

_BLANKS = rf"(?: {{1,64}}+|{BLANK}){{0,16}}+"
_GAP = rf"(?:[ ,:{{]{{1,80}}+|{QUOTE}|{NEXT_LINE}|{BLANK}){{1,40}}+"
TYING = "is|to|as|was|for|of|on|or|by|value|default|string|from|has|will|variable"
# What follows most stems in prose and code, and is quick to rule out.
ORDINARY = (
    r"""\([^"'`\\)]|\(\)[^ :]|[;}] """
    rf"| (?!(?:{TYING}|\w+(?= to )) )"
    r"[a-z]{1,15}+(?:[.,;]? (?![=:])|\.?\\n|\.?\n)"
)
# Methods that take a default for a value, or what a test expects it to be.
UNWRAPPING = "unwrap_or|unwrap_or_else|orElse|toBe|toEqual"
OTHER_FIELDS = (
    "type|description|sensitive|nullable|enabled|permissions|noecho|required|secure|m..length|version"
    "|scope|purpose|kind|target|protected|masked|category|environment|id|path|domain"
)
# What may stand between a name and its value. The first that fits is taken.
_TIES = {
    # name: DB_PASSWORD, type: string, value: x
    "field": (
        rf"{_GAP}(?:(?i:{OTHER_FIELDS})\b"
        rf"[^\n}}]{{0,100}}?(?:,|(?={BREAK})){_GAP}){{0,4}}"
        rf"(?i:(?:parameter|secret|string|output|android:)?value|default)(?:{QUOTE})?{_BLANKS}[:=]{_BLANKS}"
        rf"(?:[|>][-+]?{NEXT_LINE}{_BLANKS})?"
    ),
    # <password type="text">x</password>, or <key>password</key><string>x</string>
    "element": (
        rf"(?:(?:</[\w-]+| \w+={QUOTE}\w+{QUOTE})?>(?:{_GAP})?<(?i:[\w-]*value|string)"
        rf"|(?: [\w:]+={QUOTE}[^<>\n]{{0,120}}?){{0,3}})>"
        r"(?:<!\[CDATA\[)?(?=(?:[^\s<>]{1,4096}+|[^\s<]{1,256}+|[a-z ]{1,120}+)</)"
    ),
    # On the next line: a YAML block or list, a wrapped literal or a here-document.
    "below": (
        rf"""{_BLANKS}(?:(?:is ?)?[:=] ?(?:(?P<block>[|>][-+]?)|[(\[]|#[\w ]{{1,60}}+)?"""
        r"""|>|(?:= )?<<-? ?['"]?\w+['"]?)?"""
        rf"(?:{NEXT_LINE}{_BLANKS}(?:```\w*)?){{1,3}}(?:- |2\) )?"
        rf"(?!string\()(?=(?(block)[^\s\\]{{8}}|(?:{QUOTE})?[\w+/!@#$%^&*~?.-][\w+/!@#$%^&*~?.()=-]{{7}}))"
    ),
    "assigned": (
        # A type, and an operator. The digits are a line number after a file's name.
        rf"(?:(?:\??: ?(?:&'static )?| As | )[A-Za-z&.?\[\]<>]{{1,32}}+(?: \| [A-Za-z]++)?(?= = ))?"
        rf"{_BLANKS}(?:=>|<-(?= )|[!=]==?|(?:[:?]|\|\||\?\?)?=|"
        rf":-|:(?!:)(?:\d{{1,4}}:(?=\S))?|%3[dD]|\xef\xbc\x9a|\|\||\?\?|or(?= {QUOTE}))"
        # PHP's var_dump.
        rf"(?:(?:{NEXT_LINE})?{_BLANKS}string\(\d+\))?"
        # Markdown's bold, a YAML anchor or tag, a plan's changed value, and the start of ${OTHER:-default}.
        rf"(?:\*\*|{COLOUR})?{_BLANKS}(?:&\w+ |!unsafe |!!str |\w+ -> (?={QUOTE}))?"
        rf"(?:(?:{QUOTE})?\$\{{[\w.]+:[-=]?(?!\?))?"
        # A call, list or set around a literal, the prefix of one, ODBC's braces, and two of three quotes.
        rf"(?:(?P<wrapped>(?:new )?[\w.:\[\]]{{0,24}}\((?:default=)?|\[ ?"
        rf"|\{{(?={QUOTE}[\w+/=-]{{16,256}}+{QUOTE}[,}}]))(?={QUOTE})|[bruL@](?={QUOTE})"
        r"|\{(?=[^\s{}]{1,128}\};)"
        rf"|{QUOTE}{QUOTE}(?={QUOTE}\S))?"
    ),
    # setPassword("x"), define("PASSWORD", "x"), or what to use where a variable is not set
    "argument": (
        rf"(?:[({{]|,(?:{NEXT_LINE})?{_BLANKS}(?:default=|with: |b|<<)?"
        rf"|\.(?:{UNWRAPPING})\((?:\|_?\| )?|(?<=\)) \{{ )(?={QUOTE})"
    ),
    # A flag, a line of a config file, a row of a table or a sentence, before what is no plain word.
    "nearby": (
        rf"(?:{BLANK}{{1,64}}+(?:(?:\||│|—|\xe2\x80\x93|\.{{3,80}}+|\\++u2502|→|->"
        r"|--?(?:body|[vV]alue|b|plaintext)"
        rf"|is(?: now)?|(?:(?:re)?set |changed |updated )?to|as|was)(?::|{BLANK}){_BLANKS})?"
        rf"|(?= (?:(?:for|of|is|to|on|was|in|has|will|variable)\b|\d|[(\[]|from(?= {QUOTE})))"
        rf"(?: [\w@.'`()\[\]*-]{{1,32}}+){{0,6}}?(?::| is| (?:to|as|be|from|was)(?= {QUOTE})) )"
        rf"(?=(?:{QUOTE})?(?=\S{{6}})(?:[^\s\\\"]{{0,24}}?(?:\d|[a-z][A-Z]|[!@#$%^&]\w)|[A-Za-z]{{16}}))"
    ),
}
TIE = pattern(
    rf"(?P<name>[\w.-]{{1,{MAX_NAME}}}+)(?!{ORDINARY})"
    rf"(?P<close>(?:{COLOUR}|{QUOTE}|\[\d*\]|%5[dD]|[\]*)]){{0,8}}+)(?:"
    + "|".join(f"(?P<{name}>{source})" for name, source in _TIES.items())
    + rf")(?={QUOTE}|[^\s\\]{{2}})"
)
# The first literal after a name, whatever code stands between: `val apiKey by lazy { "x" }`
FURTHER = pattern(
    rf"(?P<name>[\w.-]{{1,{MAX_NAME}}}+)(?!{ORDINARY})(?:{QUOTE}[\])]?(?= ?[:=]))?"
    rf"(?P<code>(?=[ :=(?{{])(?:(?<=\)):{NEXT_LINE}{_BLANKS}|[\w .:=&*<>?|@$!\[\]()]"
    rf"|\{{(?: get; (?:\w+; )?\}}|{NEXT_LINE}{_BLANKS})?){{1,80}}+)"
    rf"(?={QUOTE}[^\s\"'`\\]{{8,4096}}+{QUOTE})"
)
# Then the literal is the value of another name, or only says where to look the credential up.
ANOTHER_NAME = pattern(
    r"\w ?[:=]=? ?\Z|\[\Z|(?i:id\b|hash|sha|digest|get(?!;)|env|read|load|find|fetch|passw|secret|token|key)"
    r"|REDACTED|\d[A-Za-z]\w{8}|^ [a-z]+ [a-z]+ (?!\{)"
)
NEXT_ITEM = pattern(rf"{QUOTE},(?:{NEXT_LINE})?{_BLANKS}(?={QUOTE})|(?:{QUOTE})?{NEXT_LINE}{_BLANKS}- ")
