"""The places in commands, calls, URLs and files where a credential stands with no name."""

from wrapper.redact.calls import CLIENTS, CONNECTIONS, LOGINS, SIGNS_OF_A_KEY, SIGNS_OF_A_LOGIN, Arguments
from wrapper.redact.judge import Place
from wrapper.redact.names import Claim
from wrapper.redact.patterns import BLANK, BREAK, NEXT_LINE, QUOTE, Rule
from wrapper.redact.placed import (
    BELOW,
    CALLED,
    MAX_COMMAND,
    SUBJECT,
    Around,
    Echoed,
    NoUuid,
    Placed,
    ValueFirst,
)
from wrapper.redact.written import HereDocument, Shown

_SPACE = rf"(?:[ =]++|{QUOTE},(?:{NEXT_LINE})?\s{{0,40}}(?={QUOTE}))"
_FIELDS = r"[^{}]{0,300}?(?<![\w-])"
_LONG_FIELD = rf'"\w+{QUOTE}: ?(?={QUOTE}[\w.+/-]{{16}})'
_STRING_COMMA = r"[^\n(),]{1,80}, ?"
_USER = rf"(?:{QUOTE})?[\w.@$\\{{}}-]{{0,64}}"
_PGPASS_REST = r"(?:\d{4,5}|\*):[\w*.-]{1,64}:[\w*.@-]{1,64}:"
_FOREIGN_NAMES = "contraseña|mot de passe|wachtwoord|пароль|Пароль|密码|密碼|パスワード|비밀번호"
_MIXED_OPTION = (
    rf" -(?:[pPW] (?:{QUOTE})?|p(?![a-z]))(?=\S{{0,64}}[a-z])(?=\S{{0,64}}[A-Z])(?=\S{{0,64}}\d)"
    r"(?!(?:[A-Z]?[a-z]++[_-]?){1,8}+\d++[a-z]?(?![\w!@#%^*+-]))"  # words and a number
    r"""([\w!@#%^*+-]{8,64}+)(?![^\s"'`\\])"""
)
# A row starts a line, perhaps after its number or a diff's mark, and ends it.
_ROW_START = r"""(?:(?<![^\n\t+`"-])|(?<=\d:)|(?<=\\[nt])|(?<=→)|(?<=  )|(?<=\| ))"""
_ROW_END = rf"""(?={BREAK}|\\*+[`"]|\Z)"""
# With a capital or as long as a key, which the tag of an image or the name of a task is not.
_ROW_PASSWORD = r"(?=[^\s\\]{0,63}?[A-Z]|[a-z\d]{12})([\w!@#%^&*+~.?-][\w!@#$%^&*+~.?=()-]{7,63}+)"
_TYPING = "type|fill|send_?keys|pressSequentially|(?:set)?val(?:ue)?"
_TAB = r"(?:\t|\\++t)"


def _flag_of(programs: str, flag: str) -> str:
    """The rest of one command up to a flag. It may be continued on the next line, or be a list of strings."""
    character = r"[^\n|;&\\]|\\++\r?\n|\\{3,}+n|\\(?!n)|&(?!&)|(?<=,)\n"
    # Where the program is named again, that anchor takes over, so that no stretch is read twice.
    return rf""".(?:(?!{programs})(?:{character})){{0,{MAX_COMMAND}}}?(?<=[\s"'])(?:{flag})"""


def _option(programs: str, flag: str, glued: str = _SPACE, claim: Claim = Claim.PASSWORD) -> Placed:
    lead = rf"{_flag_of(programs, flag)}{glued}(?![-\s])"
    return Placed(programs, lead, claim, needs=flag)


def _call(functions: str, before: str, claim: Claim = Claim.PASSWORD) -> Placed:
    lead = rf"[\w.: =]{{0,24}}[(\[]\s{{0,40}}{before}\s{{0,40}}b?(?={QUOTE})"
    return Placed(functions, lead, claim, Place.NEARBY)


def _after(commands: str, before: str = "", claim: Claim = Claim.PASSWORD) -> Placed:
    """For commands that take a credential as a plain argument, after those that `before` matches."""
    return Placed(commands, rf"(?:{commands}){before}(?!-)", claim, Place.NEARBY)


PLACED: tuple[Rule, ...] = (
    _option("mysql|mariadb|7z |7za |rar ", "-p", glued=""),
    _option(
        "sshpass|mongo|docker login|podman login|az login|oc login|cf login|registry login|-keychain|beeline"
        "|certutil|vsce |dev-certs",
        "-p",
        _SPACE + "?",
    ),
    _option("redis-cli|valkey-cli", "-a"),
    _option("sqlcmd|bcp |zip |mosquitto_|ipmitool|security import", "-P"),
    _option("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd", "-w"),
    _option("put-parameter|secret set", "--value|--body"),
    _option("ssh-keygen", "-N"),
    _option("ssh-keygen", "-P"),
    _option("snmpwalk|snmpget", "-c"),
    _option("nuget push", "-k"),
    _option("-generic-password|-internet-password", "-w"),
    _option("doctl |k3s |rke2 |codecov|influx |vercel |flyctl ", "-t", claim=Claim.SECRET),
    _option("snmpwalk|snmpget", "-A"),
    _option("snmpwalk|snmpget", "-X"),
    _option("-stdin|-fd 0|--with-token|sudo -S|chpasswd", "<<<"),
    # A login in a sentence: admin / x
    Placed(
        "credentials|creds|login:|login with|login as|log in as|log in with|sign in as|sign in with"
        "|login is|log in using|sign in using|logging in|authenticating as",
        r"[a-z :*]{5,32}(?<=[ :*])`?[\w.@-]{2,64}`?(?: / |(?<=`) and (?=`)|[/:](?!\d+\b))",
        place=Place.NEARBY,
        any_case=True,
        hint=r"[a-z :*]{5,32}(?<=[ :*])`?[\w.@-]{2,64}+(?:`? ?[/:]|` and)",
    ),
    # In any program, after a user's name. A port, a path or a plain word does not count,
    # and nor does the database that follows mysql's -p.
    Placed(
        " -u ",
        r" (?!(?<=mysql )-u \S+ -p [a-z_]+\d*\b)-u [\w.@-]{1,64} -[pP] (?!\d+[:./-])",
        place=Place.NEARBY,
        hint=r" -u \S{1,64} -[pP] ",
    ),
    # And anywhere, if it mixes both cases with digits, as no port, hash or package's name does.
    Placed(" -p| -P | -W ", _MIXED_OPTION, place=Place.NEARBY, hint=_MIXED_OPTION),
    Placed("http -a |https -a |ab -A ", rf"\w+ -[aA] {_USER}:"),
    Placed("sonar.login", r"sonar\.login ?= ?", Claim.KEY),
    # A login as one value. A group's name or number in the password's place does not count.
    Placed(
        "user.info=|userinfo=|user_info=|_login=|_users=|user=|user = |--user |btoa(|b64encode(|buffer.from(",
        rf"[\w.-]+(?: = |[= ]|\(b?){_USER}:(?![a-z]+/)",
        place=Place.NEARBY,
        any_case=True,
        hint=r"[\w.-]+(?: = |[= (])\S{1,80}:\S{6}",
    ),
    # What is paired with the user `admin`, in one string or in two.
    NoUuid(
        "admin'|admin\"|admin\\|admin:",
        rf"""(?<=["'])admin(?::|{QUOTE}[,:] ?{QUOTE})(?!#|[0-9a-f]{{7}})([^\s"'\\]{{8,64}}+){QUOTE}""",
        place=Place.NEARBY,
        hint=r"admin\W[^\s]{0,8} ?\S{8}",
    ),
    Placed(
        _FOREIGN_NAMES,
        rf"(?:{_FOREIGN_NAMES})(?:{QUOTE})? ?(?:[:=]|\xef\xbc\x9a) ?",
        place=Place.NEARBY,
        any_case=True,
    ),
    Placed(" secret 0 | password 0 | password 7 ", r" \w+ \d ", place=Place.NEARBY),  # Cisco's
    Placed("mc alias set ", r"mc alias set [\w.-]+ https?://\S{1,200} [\w.@-]+ "),
    Placed("rocommunity|rwcommunity|snmp-server community", r"(?:snmp-server |r.)community "),
    # Consul's and Nomad's gossip key, a row of Postfix's sasl_passwd, and a parameter of AWS's store.
    Placed('encrypt = |"encrypt"|"encrypt\\', rf'"?encrypt(?:{QUOTE})? ?[:=] ?(?={QUOTE})', Claim.KEY),
    Placed("]:587|]:465|]:25 |.com] ", rf"(?:\]:\d+|\.com\]){BLANK}{{1,32}}[\w.@+-]{{1,80}}:"),
    ValueFirst(),
    Placed(
        "SecureString", rf"SecureString(?:{QUOTE})?,?{BELOW}(?:{QUOTE})?Value(?:{QUOTE})?: ?", Claim.SECRET
    ),
    # As servers announce their first password, and as browser tests type one.
    Placed(
        "following password|following token|following key",
        rf"following \w+[\w ]{{0,80}}:{BELOW}",
        Claim.KEY,
        any_case=True,
    ),
    Placed(
        "password has been |password was ",
        r"password (?:has been|was) (?:(?:re)?set|changed|updated) to:? ",
        place=Place.NEARBY,
        any_case=True,
    ),
    Around(
        " as the | as your | as its | is the | is your | for the ",
        rf"(?:[\w./-]++:\d++:)?+{SUBJECT}{CALLED}",
        f" {CALLED}",
        Place.NEARBY,
    ),
    Placed(
        'assword:"|assword: "|assword:\\', rf"assword: ?{QUOTE}{BELOW}send (?:-- )?{QUOTE}([^\s\\]{{6,128}})"
    ),  # expect
    Placed("successfully reset.", rf"successfully reset\.{BELOW}New value: ", Claim.SECRET),
    Placed(
        "password]|password'|password\"|password\\|passwordinput|passwordfield|password_input|password_field",
        rf"password(?:_?input|_?field|{QUOTE}|[\]) }}]){{1,6}}\.(?:{_TYPING})(?:\(| = )(?={QUOTE})",
        any_case=True,
        hint=rf"password.{{1,16}}\.(?:{_TYPING})",
    ),
    Placed("--from-literal", r"--from-literal[= ][\w.-]+=", Claim.SECRET),
    Placed("lftp -u |net user |/user:", r"lftp -u [\w.@-]+,|(?:net user |/user:)[\w.@\\-]+ "),
    Placed(" on >| on '>", " on '?>"),  # Redis's ACL
    Placed("WIFI:", r"WIFI:(?:[STH]:[^;\n]{0,64};){1,3}P:([^\s;]{6,64});"),  # a QR code's text
    Placed("<auth-user-pass>", rf"<auth-user-pass>{BELOW}[\w.@-]+{BELOW}"),  # OpenVPN's
    Placed("pragma key|pragma rekey", r"pragma \w+ ?= ?", any_case=True),
    Placed("set password", r"set password (?:for \S{1,80} )?= ?(?:password\()?", any_case=True),
    # The value of a record that is a secret by its kind, whatever its name: in Terraform, and in a vault.
    Placed(
        '_secret" "|_secret\\', rf"_secret{QUOTE} {QUOTE}[\w-]+{QUOTE} \{{{_FIELDS}value +=\s*(?={QUOTE})"
    ),
    Placed("sensitive = true|sensitive   = true", rf"[\w ]+= true{BELOW}default += ", Claim.SECRET),
    Placed("/secrets/", rf"[\w/-]{{1,160}}+{QUOTE},{_FIELDS}value{QUOTE}: ?", Claim.SECRET, Place.NEARBY),
    Placed("password(name:", rf"{_FIELDS}defaultValue: ?"),  # Jenkins's
    Placed(
        "Bearer ' + |Bearer \" + |Bearer \\", rf"Bearer {QUOTE} \+ (?={QUOTE})", Claim.SECRET, Place.NEARBY
    ),
    NoUuid(
        "://hooks.|/webhooks/", r"(?::[/\w.-]{1,200}|/webhooks/\d+)/([\w-]{16,256}+)(?![./]\w)", Claim.KEY
    ),
    # Terraform's state of a random_password.
    Placed("bcrypt_hash", rf"(?s:.){{1,{2 * MAX_COMMAND}}}?\bresult{QUOTE}: ?"),
    Placed(
        "webhook",
        rf"[\w-]{{1,32}}{QUOTE}? ?[:=] ?{QUOTE}?https?://[\w./@-]{{1,200}}/([\w-]{{16,256}})",
        Claim.KEY,
        any_case=True,
        hint=r"\S{1,48} ?[:=] ?\S{0,8}http",
    ),
    _option("openssl enc|openssl aes", "-k|-K"),
    Placed(
        "curl|smbclient|rpcclient",
        _flag_of("curl|smbclient|rpcclient", r"-\w{0,4}[uU]|--(?:proxy-)?user|--cert")
        + rf"{_SPACE}?{_USER}[:%]",
        needs=r"""-(?<=[\s"'tnrf]-)(?:\w{0,4}[uU]|-user|-proxy-user|-cert)\b""",
    ),
    Placed("USERPWD|stats auth|--auth |--basic-auth", rf"[\w -]{{6,12}}[ =,]+{_USER}:"),
    Placed("htpasswd|_passwd -", r"(?:ht|_)passwd(?: -\w+){0,3} -\w*b\w*(?: -\w+){0,3}(?: [\w./$-]+){1,2} "),
    Placed(
        "mkpasswd |openssl passwd |encrypt_string ",
        r"(?:openssl )?\w+(?: -(?:m|salt) [\w-]+| -\w+){0,4}+ ",
    ),
    Placed("secret set |secrets set ", r"secrets? set [\w:.-]+ (?!-)", Claim.SECRET, Place.NEARBY),
    Placed("add_user |change_password ", r"\w+ [\w.@-]+ "),
    _after("user add |user create |upwd |auth-pass ", r"(?:[a-z][a-z.@_-]{0,40}+\d?[ :]){1,2}+"),
    Placed(":{PLAIN}|{noop}", r":?\{\w+\}"),  # as Dovecot and Spring mark one that is not hashed
    _after("rclone obscure |bw unlock "),
    _after("vault login |operator unseal |cloudflared service install ", claim=Claim.SECRET),
    NoUuid(" login ", r" login (?:--\w+ )?", Claim.KEY, hint=r" login (?:\S{16}|--)"),
    Placed("::add-mask::", "::add-mask::", Claim.SECRET, Place.NEARBY),
    NoUuid(
        "/key/|/token/|/secret/|/apikey/|/invite/|/verify/|/magic-link/|/hooks/|/webhook/"
        "|/IncomingWebhook/|.infura.io/|.alchemy.com/",
        r"(?:\.[a-z.]+/v\d|/[A-Za-z-]+)/([\w-]{20,256}+)(?!\.\w)",
        Claim.KEY,
        hint=r"\S{1,24}?/[\w-]{20,256}+(?!\.\w)",
    ),
    NoUuid("_SESSION=|OP_SESSION_", r"\w{1,80}+=", Claim.KEY),  # as password managers export theirs
    Placed(
        'mysql", |mysql\\', rf"mysql{QUOTE}, {QUOTE}[\w.-]+:([^\s@]{{1,128}})@/", hint=r"mysql\S{1,8}, "
    ),  # Go's
    _option("useradd|usermod", "-p"),
    # A login to a mail server, where the base64 after 334 is its prompt for the password.
    Placed(
        "AUTH PLAIN |AUTH XOAUTH2 |334 UGFzc3dvcmQ6",
        rf"(?:AUTH \w+ |334 \w++{BELOW}(?:> |-> |C: )?)([A-Za-z\d+/]{{8,4096}}+={{0,2}})",
        place=Place.NEARBY,
    ),
    Placed("net use ", r"net use (?:\w: )?\\\S{1,200}+ (?!/)", place=Place.NEARBY),
    Placed("db2 connect ", r"db2 connect to \w+ user \w+ using "),
    Placed(
        "basic_auth '|basic_auth \"|basic_auth \\", rf"\w+ {_STRING_COMMA}(?={QUOTE})", place=Place.NEARBY
    ),
    Placed("AUTH ", r"(?<!\w)AUTH (?:[a-z][a-z_-]{0,31} )?", place=Place.NEARBY),  # Redis's
    Placed("wpa_passphrase |config http-basic.", r"(?:wpa_passphrase|config \S{1,80}) [\w.@-]+ "),
    Placed("bundle config ", r"bundle config (?:set )?(?:--\w+ )?[\w-]+\.[\w./-]+ [\w.@-]+:"),
    Placed("BUNDLE_", rf"BUNDLE_(?=\w{{1,64}}?__)\w{{1,128}}+(?:=|: ){_USER}:(?!//)"),
    Placed("_HEADERS=", rf"_HEADERS=(?:{QUOTE})?[\w-]+(?:=|: ?)", Claim.KEY),
    _option("xfreerdp|signtool|cmdkey|schtasks", "/p|/pass|/rp", "[: ]"),
    Placed(
        "curl",
        _flag_of("curl", "-u|--user") + rf" (?:{QUOTE})?([\w-]{{20,256}}):(?!\w)",
        Claim.KEY,
        needs=r"-u(?:ser)? \S{20,260}:",
    ),
    _call(
        "bcrypt.hash|bcrypt.compare|hashpw(|password_hash(|make_password(|hash_password(|hashPassword(|Hash::make("
        "|bcrypt(|dEncoder.encode(|dEncoder().encode(|_context.hash(|argon2.hash(",
        "",
    ),
    # A session cookie as browsers export it.
    NoUuid(
        "|".join(
            stem + end for stem in ("session", "sid", "sessionid") for end in ('",', '\\",', '\\\\\\",')
        ),
        rf"\w+{QUOTE},{BELOW}(?:{QUOTE})?[vV]alue(?:{QUOTE})?: ?",
        Claim.KEY,
        hint=r"\w+\S{1,8},.{1,60}[vV]alue",
    ),
    Placed(
        "identified ",
        r"identified (?:with \w+ )?by (?!`|[a-z]+-)",
        any_case=True,
        hint="identified (?:with|by) ",
    ),
    Placed("securestring ", r"securestring (?:-string )?", any_case=True),
    Placed(
        "jdbc:oracle:|sqlplus |sqlldr |expdp |impdp |rman target ",
        r"""(?:jdbc:oracle:\w+:|\w+ (?:target |-\w+ )*)\w+/([^\s@"'`\\]{1,128})""",
    ),
    _call("auth=(|auth = (", _STRING_COMMA),
    Arguments(LOGINS, SIGNS_OF_A_LOGIN, before_password=1),
    Arguments(CONNECTIONS, before_password=2),
    Arguments(CLIENTS, SIGNS_OF_A_KEY),
    _call(
        "jwt.sign(|jwt.verify(|jwt.encode(|jwt.decode(|JWT.encode(|JWT.decode(|JWT::encode(",
        rf"(?:\{{[^\n]{{0,120}}?\}}, ?|{_STRING_COMMA})",
        Claim.SECRET,
    ),
    _call("createHmac(|.encrypt(|.decrypt(", _STRING_COMMA, Claim.SECRET),
    _call("hmac.new(|Fernet(|SecretKeySpec(|cookieParser(", "", Claim.SECRET),
    Placed(
        "?code=|&code=|?sig=|&sig=|;sig=|_sig=|0026sig=|signature=|?sign=|&sign=|?appid=|&appid=|?ticket="
        "|&ticket=|?ak=|&ak=|sas=|tempauth=|samlresponse=",
        r"[^=]+=",
        Claim.KEY,
        any_case=True,
    ),
    # A hash is a signature where the link expires.
    Placed("?hash=|&hash=|?md5=|&md5=", r".\w+=([\w-]{16,128}+)&(?:e|exp|expires)=", Claim.KEY),
    NoUuid("X-Session-Id: |x-session-id: ", r"\S+ ", Claim.KEY),
    # Variables whose names only hint at a key.
    NoUuid("LICENSE=|LICENCE=|_APPID=|_PRIVATE=|_TOK=|_SEC=|_ENC=", r"\w+=", Claim.KEY),
    NoUuid(
        "sessionid=|sessid=|session=|.sid=|_sid=|?sid=|&sid=|?session_id=|&session_id=",
        r"[^=]+=(?=[\w%.+/-]{16})",
        Claim.KEY,
        any_case=True,
        hint=r"[^=]+=[\w%.+/-]{16}",
    ),
    # A row of a cookie jar, the secret beside an AWS key's id, and the private parts of a JSON Web Key.
    Placed("TRUE\t|FALSE\t|TRUE\\|FALSE\\", rf"[A-Z]+{_TAB}\d+{_TAB}[\w.%-]+{_TAB}", Claim.KEY),
    Placed(
        "AKIA|ASIA",
        rf"""A[A-Z0-9]{{19}}(?:{BLANK}|{QUOTE}|[,:|]){{1,16}}([A-Za-z0-9+/]{{40}})(?![\w+/])""",
        Claim.KEY,
    ),
    *(
        Placed(
            f'"{part}"|"{part}\\',
            rf'"\w+{QUOTE}: ?{QUOTE}([\w-]{{22,1400}}){QUOTE}',
            Claim.KEY,
            hint=rf'"\w+{QUOTE}: ?{QUOTE}[\w-]{{22}}',
        )
        for part in ("k", "d", "p", "q", "dp", "dq", "qi")
    ),
    # The pair of tokens that a login returns.
    NoUuid('"access"|"access\\|"refresh"|"refresh\\', _LONG_FIELD, Claim.KEY, hint=_LONG_FIELD),
    Echoed(),
    HereDocument(),
    Shown(),
    # A connection string with no scheme, as Go's drivers take it.
    Around(
        "@tcp(|@unix(|:3306|:5432|:3128|@proxy",
        r"""[A-Za-z]\d*:(?!\d+:|//)([^\s"'`]{1,128})@(?:tcp\(|unix\(|[\w.-]++:\d)""",
        "[@:]",
        Place.QUOTED,
    ),
    # Java puts the literal first in a comparison, and takes a password as an array of characters.
    Around(".equals(passw", r"""([^\s"\\]{6,128}+)\\*+"\.equals""", ".", Place.NEARBY),
    Around('".toCharArray())', r"""(?<=, )\\*+"([^\s"\\]{6,128}+)\\*+"\.toChar""", ".", Place.NEARBY),
    # A row of a user and a password, as chpasswd and Tomcat read it, and as PgBouncer does.
    Around(
        "root:|admin:|ubuntu:|admin=|.com:|.org:|.net:|.io:|.test:",
        rf"{_ROW_START}(?:root|admin|ubuntu|(?:[\w.*-]{{1,64}}+:)?[\w.+-]{{1,64}}+@[a-z\d.-]{{4,64}}+)[:=]"
        rf"{_ROW_PASSWORD}(?:,[a-z,-]++)?{_ROW_END}",
        rf"[a-z.]++[:=]{_ROW_PASSWORD}",
        Place.NEARBY,
    ),
    Around(
        '" "|" \\',
        rf'{_ROW_START}\\*+"[a-z][a-z\d_]{{1,31}}+\\*+" \\*+"{_ROW_PASSWORD}\\*+"{_ROW_END}',
        rf'" \\*+"{_ROW_PASSWORD}\\*+"',
        Place.NEARBY,
    ),
    # .pgpass has no word to find it by, only its usual ports and hosts.
    Around(
        ":*:|:543|:643|:654|432:|:25060:|:26257:|:postgres:|localhost:|0.0.1:|.com:|.net:|.org:|.io:|.internal:|.local:",
        rf"""(?<![\w.*,-])(?<![a-z]:)(?<!\*:)(?!arn:)[\w.*-]{{1,128}}+:{_PGPASS_REST}((?:[^\s"\\]|\\++:){{1,128}}+)""",
        r"[\w.*-]{0,16}+(?::[\w*.@-]{1,64}+){1,4}:[^\s:]{3}",
        Place.VARIABLE,
    ),
    # The hashes of htpasswd and /etc/shadow can be cracked offline.
    Placed(
        ":$1$|:$apr1$|:$2y$|:$2a$|:$2b$|:$6$|:$5$|:$y$|:{SHA}", r":(?:\$\w+\$|\{SHA\})([\w$./=+-]{16,256})"
    ),
)
