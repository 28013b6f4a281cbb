"""What the names of columns and variables say, and finding one by name or number."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from bayesdict.io.messages import listed, quoted
from bayesdict.io.request import Key

SURE, LIKELY, POSSIBLE = range(3)
LABEL_NAMES = {
    SURE: "label labels class classes classlabel classname target targets gnd groundtruth "
    "klasse classe clase",
    LIKELY: "y gt outcome diagnosis species survived classid labelid",
    POSSIBLE: "status type category quality result response variety cultivar digit letter",
}
LABEL_TIERS = {name: tier for tier, names in LABEL_NAMES.items() for name in names.split()}
ID_NAME = re.compile(
    r"(.* )?(id|ids|uuid|guid|identifier)|id .*|unnamed 0( \d+)?|level 0|index level \d|"
    r"(file ?|row ?)?names?|subj(ect)?|patient|participant|speaker|[pu]id|mrn|"
    r"(subj(ect)?|pat(ient)?|participant|respondent|sample|record|row|case|customer|user|employee|"
    r"student|account|serial|sl|sr|s)( code)? ?(id|no|nr|num|number|code|name|index)"
)
# These also name measurements, so they mark an id only where no value repeats.
SERIAL_NAME = re.compile(
    r"|index|idx|row|no|nr|num|number|nummer|sample|case|record|obs|serial|key|(bar)?code|seqn?"
)
DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)")


def loose(name: str) -> str:
    """A name without regard to letter case, spaces, underscores or the spelling of a number.

    >>> loose("Body weight"), loose("1100.0"), loose("0,50")
    ('bodyweight', '1100', '0.5')
    """
    name = re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())
    if re.fullmatch(r"-?[0-9]*[.,][0-9]+(e[-+]?[0-9]+)?", name):
        return repr(float(name.replace(",", "."))).removesuffix(".0")
    return name


def words(name: str) -> str:
    """A name's words in lower case, less any remark in brackets.

    >>> words("patientID (2024)")
    'patient id'
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.partition(" (")[0])
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def label_tier(name: str) -> int | None:
    """How surely this name marks the label, if it does at all."""
    return LABEL_TIERS.get(words(name).replace(" ", ""))


def made_distinct(names: Sequence[str]) -> list[str]:
    """The names on one line each, with repeats numbered: x, x (2)."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in (" ".join(name.split()) for name in names):
        while name and seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        distinct.append(name)
    return distinct


class Directory:
    """Finds columns, sheets or variables. The first ``n_numbered`` also go by number."""

    def __init__(self, noun: str, names: Sequence[str], n_numbered: int = 0) -> None:
        self.noun, self.names, self.n_numbered = noun, names, n_numbered
        self.places = defaultdict(list)
        for place, name in enumerate(names):
            self.places[loose(name)].append(place)

    def named(self, name: str) -> int | None:
        """The place of this name, if it is here. An exact match beats a loose one."""
        places = self.places.get(loose(name), [])
        places = [place for place in places if self.names[place] == name] or places
        if len(places) > 1:
            matches = listed(quoted(self.names[place]) for place in places)
            raise ValueError(f"{quoted(name)} could be any of the {self.noun}s {matches}.")
        return places[0] if places else None

    def find_all(self, flag: str, keys: Sequence[Key]) -> list[int]:
        """The places of these keys, each once. "a,b" is two keys, unless it is a name."""
        parts: list[Key] = []
        for key in keys:
            parts += key.split(",") if isinstance(key, str) and self.named(key) is None else [key]
        return list(dict.fromkeys(self.find(flag, part) for part in parts))

    def find(self, flag: str, key: Key) -> int:
        """The place of a name, an index from 0, or a number from 1 given as a string."""
        index = key if isinstance(key, int) else None
        if isinstance(key, str):
            if (place := self.named(key)) is not None:
                return place
            if re.fullmatch(r"-?[1-9][0-9]{0,9}", key):
                index = int(key) - (int(key) > 0)
        if index is None or not -self.n_numbered <= index < self.n_numbered:
            raise ValueError(
                f"{flag} names the {self.noun} {key!r}, which is not there. "
                f"The {self.noun}s are {listed(map(quoted, self.names), 30)}."
            )
        return index % self.n_numbered
