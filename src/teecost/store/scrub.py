"""Takes out of text what identifies a person or a machine. Equal things get equal stand-ins."""

import ipaddress
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial

# Names that many machines and accounts have, or that mean something in a manifest.
COMMON = frozenset(
    """root admin user ubuntu debian fedora centos ec2-user azureuser postgres default teecost
    local localhost host guest vm cvm server client replica peer baseline target linux enclave
    plain ssbd sev sev-es sev-snp snp tdx sgx nitro""".split()  # noqa: SIM905
)
REMOVED = "REMOVED"
# Folders that many machines have.
SYSTEM = re.compile(r"/usr(/local)?(/s?bin|/lib/postgresql.*)?|/var/lib(/postgresql)?|/dev/shm")

_NAME = r"([A-Za-z0-9_][\w-]*(?:\.[\w-]+)*)"
_PATH = r"(?<![\w./~$}-])(/[^\s'\"=:,;]+?)"
# Where tools and commands give a name away, each behind a word that is quick to look for.
_TELLS = [
    (kind, word, re.compile(pattern))
    for kind, word, pattern in (
        ("user", "/home/", rf"/home/{_NAME}"),
        ("user", "/Users/", rf"/Users/{_NAME}"),
        ("user", "/.cache/teecost", rf"/{_NAME}/\.cache/teecost"),
        ("user", "USER=", rf"\b(?:PG)?USER={_NAME}"),
        ("host", "Linux ", rf"\bLinux (?!\d+\.){_NAME} \d+\.\d+\.\d"),
        ("host", "hostname", rf"""\bhostname["']? ?[:=]\s*["']?{_NAME}"""),
        ("host", "running on machine", rf"running on machine: {_NAME}"),
        ("host", "AF_INET", rf"AF_INET6? to {_NAME} \("),
        ("folder", "/.cache/teecost", rf"{_PATH}/\.cache/teecost"),
        ("folder", "/.environment/", rf"{_PATH}/\.environment/"),
        ("folder", "/evidence", rf"{_PATH}/runs/[0-9a-f]{{8}}-[0-9a-f]{{12}}/"),
    )
]
# As a shell quotes it, once or twice, or as JSON does.
_VALUE = r"""(?:'"'"'[^'\n]*'"'"'|'[^'\n]*'|\\?"[^"\n]*"|[^\s'"&;,$][^\s'"&;,]*)"""
_SECRET = r"(?i:password|passwd|secret|token|api[_-]?key|secret[_-]access[_-]key|rediscli_auth)"
_SECRETS = re.compile(
    rf"""({_SECRET}(?:=|"[ \t]*:[ \t]*(?="))|--(?:{_SECRET}|pass|requirepass) )(?P<a>{_VALUE})"""
    r"|( -[aZ] '?| on [\"']*#)(?P<b>[0-9a-f]{32,64})\b"
    r"|(://[^\s/:@]*:)(?P<c>[^\s/]+)(?=@)"
    r"|((?i:password) )(?P<d>'[^'\n]*')|(Bearer )(?P<e>[\w.~+/=-]+)"
)
# Every match of _SECRETS has one of these, and they are far quicker to look for.
_SECRET_HINTS = (
    "passw",
    "-pass",
    "requirepass",
    "secret",
    "token",
    "key",
    "_auth",
    " -a ",
    " -z ",
    "#",
    "://",
    "bearer ",
)
_LOGIN = re.compile(r"(?<=://)[\w.-]+(?=(?::REMOVED)?@)")
_MAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b")
_CLOUD_HOST = re.compile(
    r"\b(?:ip|ec2)(?:-\d{1,3}){4}\b(?:\.[a-z][\w-]*)*|(?<![\w.-])(?:[\w-]+\.)+internal\b(?!\.\w)"
)
_INSTANCE = re.compile(r"\bi-(?:[0-9a-f]{17}|[0-9a-f]{8})(?:-enc[0-9a-f]+)?\b")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.I)
_MAC = re.compile(
    r"(?<![\w-])(?<!\b\w\w:)[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}(?![\w-]|:\w)", re.I
)
# Global, private and link-local ones. That leaves out times, C++ names and SQL casts.
_IPV6 = re.compile(
    r"(?<!\w)[23f][0-9a-f]{3}(?::[0-9a-f]{0,4}){2,7}(?:\.\d+){0,3}(?<!\w:)(?!\w)", re.I
)
# Not inside a longer number, nor with the suffix of a build.
_IPV4 = re.compile(r"(?<![A-Za-z0-9])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d{1,3}\b)")
_BEFORE_VERSION = re.compile(
    r"(?:version|\bver|\bv|release|kernel|linux|firmware|bios)[\s\"':=_-]*$", re.I
)
_AFTER_VERSION = re.compile(r"[-+~](?!>|\d+\.\d+\.\d+\.\d)\w")
_WORD_START = r"(?<![A-Za-z0-9])|(?<=\\[nt])"
# Where a word is a name even if the tool also prints it as a word.
_AS_NAME = r"(?:@|/|(?i:host|hostname|user|machine|Linux)[\"']?[ :=]+[\"']?| -[hHU] |AF_INET6? to )"


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


@cache
def _spelled(name: str) -> str:
    """Give a pattern for a value, however often a shell, JSON, TOML or SQL has quoted it."""

    def letter(one: str) -> str:
        if one.isascii() and (one.isalnum() or one in "/._-"):
            return re.escape(one)
        data = one.encode(errors="surrogateescape")
        escapes = {json.dumps(one)[1:-1], ascii(one)[1:-1], f"\\u{ord(one):04X}"}
        escapes |= {
            "".join(form.format(byte) for byte in data) for form in ("\\{:03o}", "\\x{:02x}")
        }
        forms = (re.escape(form).replace("\\\\", r"\\+") for form in sorted(escapes - {one}))
        return rf"(?:\\*{re.escape(one)}|{'|'.join(forms)})"

    parts = re.split(r"""['"\\]+""", name.strip("'\"\\"))
    return r"""['"\\]+""".join("".join(map(letter, part)) for part in parts)


@cache
def _find_stable_part(name: str) -> str:
    """Give the longest part of the name that no quoting changes, for a quick first look."""
    return str(max(re.findall(r"[A-Za-z0-9/._-]*", name), key=len))


def _without_secret(found: re.Match[str]) -> str:
    start, value = found.start(found.lastgroup or 0), found[found.lastgroup or 0]
    quotes = re.match(r"""\\?["']|""", value)
    quote = quotes[0] if quotes else ""
    return f"{found.string[found.start() : start]}{quote}{REMOVED}{quote}"


class Scrubber:
    """Learn from all texts first, so that a name which one gives away goes from the others."""

    def __init__(self, kept: Collection[str] = ()) -> None:
        self._kept = kept
        self._kinds: dict[str, str] = {}
        self._addresses: set[str] = set()
        self._versions: set[str] = set()
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        # Each pattern comes after a part that all its matches have, which is far quicker to find.
        self._forms = [
            (re.compile(hint), pattern, replace)
            for hint, pattern, replace in (
                (r"-\d{1,3}-|\.internal", _CLOUD_HOST, self._numbered("host", "host{}")),
                ("i-", _INSTANCE, self._numbered("instance", "instance{}")),
                (r"-\w{4}-", _UUID, self._numbered("uuid", "00000000-0000-0000-0000-{:012x}")),
                (r"[:-]\w\w[:-]", _MAC, self._mac),
                (r":\w{0,4}:", _IPV6, self._ip),
                (r"\.\d{1,3}\.\d", _IPV4, self._ip),
            )
        ]

    def know(self, kind: str, name: str | None) -> None:
        """`kind` is host, user or folder."""
        if not name or name.lower() in COMMON or name.isdigit() or len(name) < 2:
            return
        if name in self._kept or not name.strip("'\"\\ "):
            return
        if address := _address(name):
            stand_in = name.startswith(("198.18.0.", "2001:db8::"))
            if not (address.is_loopback or address.is_unspecified or stand_in):
                self._addresses.add(name)
        elif kind != "folder" or (name.count("/") > 1 and not SYSTEM.fullmatch(name)):
            self._kinds.setdefault(name, kind)
            if kind == "host" and "." in name:
                self.know(kind, name.partition(".")[0])

    def know_versions(self, texts: Iterable[str]) -> None:
        self._versions.update(found for text in texts for found in _IPV4.findall(text))

    def learn(self, text: str) -> None:
        for kind, word, pattern in _TELLS:
            for name in pattern.findall(text) if word in text else ():
                self.know(kind, name)

    def _number(self, kind: str, original: str) -> int:
        numbers = self._numbers[kind]
        return numbers.setdefault(original, len(numbers) + 1)

    def _numbered(self, kind: str, form: str) -> Callable[[re.Match[str]], str]:
        return lambda found: form.format(self._number(kind, found[0].lower()))

    def _ip(self, found: re.Match[str]) -> str:
        text, address = found[0], _address(found[0])
        if not address or address.is_loopback or address.is_unspecified:
            return text
        if address.version == 6:
            return f"2001:db8::{self._number('ipv6', str(address)):x}"
        if text not in self._addresses and (
            text in self._versions
            or _BEFORE_VERSION.search(found.string[max(0, found.start() - 20) : found.start()])
            or _AFTER_VERSION.match(found.string, found.end())
        ):
            return text
        # From the range that is set aside for benchmarks.
        return str(ipaddress.IPv4Address("198.18.0.0") + self._number("ipv4", text))

    def _mac(self, found: re.Match[str]) -> str:
        return "02:00:" + self._number("mac", found[0].lower()).to_bytes(4).hex(":")

    def _named(self, name: str, found: re.Match[str]) -> str:
        kind = self._kinds[name]
        return f"{found[1]}{'/' * (kind == 'folder')}{kind}{self._number(kind, name)}"

    def _replace_known(self, text: str, careful: bool, kinds: tuple[str, ...]) -> str:
        for name in sorted(self._kinds, key=lambda one: (-len(one), one)):
            if self._kinds[name] in kinds and _find_stable_part(name) in text:
                anywhere = not careful or not re.fullmatch(r"[\w-]+", name, re.ASCII)
                before = "" if name[0] == "/" else _WORD_START if anywhere else _AS_NAME
                pattern = rf"({before}){_spelled(name)}(?![A-Za-z0-9])"
                text = re.sub(pattern, partial(self._named, name), text)
        return text

    def clean(self, text: str, careful: bool = False, secrets: bool = True) -> str:
        """If `careful`, a name that may be a word goes only where it is used as a name."""
        # Folders go first, since a pattern could change a part of one.
        text = self._replace_known(text, careful, ("folder",))
        if secrets and any(map(text.casefold().__contains__, _SECRET_HINTS)):
            text = _SECRETS.sub(_without_secret, text)
        text = self._replace_known(text, careful, ("host", "user"))
        if "@" in text:
            text = _MAIL.sub(
                self._numbered("mail", "user@host{}.example"), _LOGIN.sub("user", text)
            )
        for hint, pattern, replace in self._forms:
            text = pattern.sub(replace, text) if hint.search(text) else text
        return text

    def left_in(self, text: str) -> set[str]:
        """Give the known names and addresses that the text has as words."""
        return {
            name
            for name in (*self._kinds, *self._addresses)
            if _find_stable_part(name) in text
            and re.search(rf"(?:{_WORD_START}){_spelled(name)}(?![A-Za-z0-9])", text)
        }
