"""The headers that shippers and applications put in front of a line of text.

Group names are looked up in `fields`, as the names in JSON are. Every repeat is possessive or bounded, so
a match takes linear time.
`(?:x|)` is `x?`, and `(?:|x)` is `x??`: Python matches a choice faster than a repeat.
"""

import re
from collections.abc import Sequence
from string import digits, hexdigits

from vobert_plugins.formats.base import PatternFormat
from vobert_plugins.formats.layers import Layer

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d++|)"
_ISO = rf"\d\d\d\d-\d\d-\d\dT{_CLOCK}(?:Z|[+-]\d\d:?\d\d)"
_MONTH = "(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)"
_GRAVE = "INFO|DEBUG|WARNING|WARN|ERROR|TRACE|FATAL|CRITICAL|SEVERE|NOTICE"
_ANY_LEVEL = f"(?i:{_GRAVE})"
# In lower case and before another word, as in "Error reading", it is part of the message.
_LEVEL = rf"(?:{_GRAVE}|(?i:{_GRAVE}|crit|alert|emerg|panic|err)(?!\ \w)|LOG|DBG|INF|WRN|FTL)\b"
_TIME = rf"""
    \d\d(?:\d\d|)[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|\ ?+[+-]\d\d:?+\d\d|\ UTC|)
  | \d{{6}}\ \d{{6}}(?=\ (?:\d++\ |){_LEVEL})
  | (?:[A-Z][a-z][a-z]\ |){_MONTH}\ [ \d]\d\ {_CLOCK}\ \d{{4}}
  | \d\d[-./ ](?:\d\d|{_MONTH})[-./ ]\d{{4}}\ {_CLOCK}"""
_GAP = r"[\s:,|]*+(?:-++\ ++|)"
_THREAD = r"\[[^\[\]]*+(?:\]|(?:\[[^\[\]]*+\][^\[\]]*+)++\])"
_MESSAGE = r"(?P<message>.*)"
_ISO_START = "????-??-??T"


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.DOTALL | re.ASCII)


class Rfc5424(PatternFormat):
    starts = ("<?>1 ", "<??>1 ", "<???>1 ")
    rank = 20
    pattern = _compile(rf"""
        <(?P<pri>\d{{1,3}})>1\ (?:-|(?P<time>[^ ]++))\ (?:-|(?P<hostname>[^ ]++))
        \ (?:-|(?P<ident>[^ ]++))\ (?:-|(?P<pid>[^ ]++))\ [^ ]++
        \ (?:-|(?:\[(?:[^\]"]++|"(?:[^"\\]++|\\.)*+")*+\])++)  # structured data
        (?:\ |$){_MESSAGE}""")


class Cri(PatternFormat):
    """A container's line, as Kubernetes stores it."""

    starts = (_ISO_START,)
    rank = 23
    pattern = _compile(rf"(?P<time>\d\d\d\d-[^ ]++)\ std(?:out|err)\ [FP](?:\ |$){_MESSAGE}")


class Syslog(PatternFormat):
    """RFC 3164, and the defaults of rsyslog and syslog-ng, which have no priority and an ISO time."""

    starts = ("<", _ISO_START, *(f"{initial}?? " for initial in "JFMASOND"))
    rank = 22
    pattern = _compile(rf"""
        (?:<(?P<pri>\d{{1,3}})>\ ?|)
        (?P<time>{_ISO}|(?P<bsd>{_MONTH})\ [ \d]?\d\ (?:\d{{4}}\ |){_CLOCK})\ (?!{_ANY_LEVEL}[ :])
        (?!(?<=Z\ )[A-Z][a-z]++\ \w++:)  # prose, as in "Connection error: refused"
        (?:(?P<hostname>\w[\w.:-]*+)(?<!:)\ ++|(?(pri)|(?!)))  # a local sender may leave the host out
        (?:
            (?P<ident>[\w/(][^ :\[]*+)(?:\[(?P<pid>\d++)\]:?|:)(?:\ |$)
          | (?(bsd)|(?(pri)|(?!)))  # after an ISO time alone, only the tag shows that a word is a host
        ){_MESSAGE}""")

    def read(self, records: list[str]) -> Layer:
        """rsyslog spells out the escape that starts a colour code."""
        if "#" in "".join(records):
            records = [record.replace("#033[", "\x1b[") for record in records]
        return super().read(records)


class Logstash(PatternFormat):
    """Logstash's default: the time in UTC, the host or Java's rendering of its map, and the message."""

    starts = (_ISO_START,)
    nested = False
    rank = 21
    pattern = _compile(rf"""
        (?P<time>\d\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d\d\d\d*+Z)\ (?:
            (?P<host_map>\{{\w++=(?:[^{{}}]++|\{{(?:[^{{}}]++|\{{[^{{}}]*+\}})*+\}})*+\}})
          | %\{{host\}}
          | (?!{_ANY_LEVEL}\ |[A-Z][a-z]++\ |\d++\ |std(?:out|err)\ )(?P<host>\w[\w.:-]*+)(?<!:)
            (?!\ [^ \[]++\[\d++\])  # a tag with a process is syslog's
        )(?:\ |$){_MESSAGE}""")


class Application(PatternFormat):
    """log4j, Python's logging and the like: a time, then a level among process, thread and logger."""

    starts: Sequence[str] = digits + "["
    wraps = False
    rank = 30
    _DOTTED = r"[A-Za-z_][\w$]*+\.[\w$.]++(?<!Exception)(?<!Error)(?<!\.)"
    _HEADER = rf"""
        \[?+(?:(?P<time>{_TIME})|{_CLOCK}(?=\ ++[\[A-Z]))\]?+{_GAP}
        (?:
            (?:|\[?+(?P<pid>\d++)\]?+\ |{_THREAD}\ ++|[\w.]++\ -\ |(?:{_DOTTED}|root)\ ++)
            \[?+(?:|\w++:(?=[a-z]))(?P<level>{_LEVEL})(?:(?:\ *+|/[\w-]++)\]|(?=[\s:,|]|$)){_GAP}
            (?:
                (?(pid)|(?!))(?P<logger>{_DOTTED}|\w++(?=\ \[))\ ++  # OpenStack, with the request's context
                (?:\[(?:-|(?:None\ |)(?P<request>req-[^ \]]++)[^\]]*+)\]\ ?|)
              | (?:\d++\ ---\ |)(?:{_THREAD}\ ++)*+(?:{_DOTTED}\ *+[:-]|[\w.$]++\ ++-|-)(?:\ |$)
              | \d++\#\d++:\ (?:\*\d++\ |)  # nginx
              |
            )
          | (?(time)|(?!))
        ){_MESSAGE}"""
    pattern = _compile(_HEADER)


class Prefixed(Application):
    """The same behind the name of a file or a container, as `grep` and `docker compose logs` print it."""

    starts = ()
    nested = False
    rank = 40
    pattern = _compile(
        r"""(?=[^ ]*+\ [ \d|])  # a quick way out for most text
        (?P<tag>[\w./-]++(?=\ ++\|)|[\w./-]{1,200}?\.log(?:[\w.:-]*+(?=\ \d\d\d)|))[ :|]++"""
        + Application._HEADER
    )


class Klog(PatternFormat):
    """Kubernetes' own programs, and others that use glog."""

    starts = tuple(f"{level}???? ??:" for level in "IWEF")
    wraps = False
    rank = 30
    pattern = _compile(
        rf"(?P<level>[IWEF])(?P<time>\d{{4}}\ {_CLOCK})\ ++(?P<pid>\d++)\ [^ \]]++\]\ ?{_MESSAGE}"
    )


class Logfmt(PatternFormat):
    """`time=… level=… msg="…"`. Other pairs stay in the message."""

    starts = ("time=", "ts=", "t=", "level=", "lvl=")
    wraps = False
    rank = 30
    pattern = _compile(rf"""
        (?:
            (?:time|ts?)="?(?P<time>(?<=")\d[^"]++|\d[^ ]{{9}}[^ ]*+)"?[ ]
          | (?:level|lvl)=(?P<level>\w++)[ ] | (?:caller|source)=[^ ]++[ ]
        ){{1,4}}
        (?:msg=(?P<quote>")?|(?(time)|(?!)))
        (?P<lead>(?(quote)(?:[^"\\]++|\\.)*+|[^ ]*+))(?(quote)"?){_MESSAGE}""")


class AccessLog(PatternFormat):
    """A web server's common and combined formats. The message is the line without its time."""

    starts = hexdigits + ":"
    wraps = False
    rank = 31
    pattern = _compile(rf"""
        (?P<lead>[^ ]++\ [^ ]++\ (?P<user>[^ ]++)\ )
        \[(?P<time>\d\d/{_MONTH}/\d{{4}}:[^\]]++)\]\ {_MESSAGE}""")


class LevelFirst(PatternFormat):
    """A line that opens with its level. That stays in the message, unless a time or a logger follows."""

    starts = ("[", *_GRAVE.split("|"))
    wraps = False
    rank = 32
    pattern = _compile(rf"""
        (?=\[?(?P<level>{_GRAVE})[\] :])
        (?:
            \w++:[\w.]++:  # Python's default
          | \[?\w++\]?:?\ ++(?:{_THREAD}\ ++|)\[?(?P<time>{_TIME})\]?{_GAP}
          |
        ){_MESSAGE}""")
