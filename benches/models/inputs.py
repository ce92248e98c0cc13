"""The pictures and texts on which the models are compared with their reference."""

from pathlib import Path

# Accents, capitals, punctuation, other scripts, odd spaces, and lengths up to the model's limit.
AWKWARD_TEXTS = [
    "Crème brûlée à la française",
    "Cre\u0300me bru\u0302le\u0301e",
    "RED MUG",
    "McDonald's Drive-Thru, at night!",
    "black/white <b>bold</b> and/or 50% off",
    "ÉCOLE İSTANBUL STRAẞE",
    "ΟΔΟΣ ΣΤΗΝ ΑΘΗΝΑ",
    "Красный велосипед",
    "一只红色的杯子",
    "赤いマグカップ、ｶﾀｶﾅ",
    "빨간 자전거",
    "\u1112\u1161\u11ab\u1100\u1173\u11af",
    "دراجة حمراء",
    "אופניים אדומים",
    "लाल साइकिल",
    "จักรยานสีแดง",
    "xe đạp màu đỏ",
    "xe đa\u0323p ma\u0300u đo\u0309 Vie\u0323\u0302t",
    "🐈 on a 🛋️",
    "👨‍👩‍👧 family",
    "“quoted” — and… ¿qué?",
    "ＦＵＬＬ　ｗｉｄｔｈ！ ﬁsh ½ m² ™",
    "  spaces \t and\nlines\u00a0here ",
    "zero\u200bwidth soft\u00adhyphen",
    "\ufeffa dog",
    "unit\x1fseparator and\x85next line",
    "under▁line snake_case",
    "a - b , c",
    "x",
    "1984",
    "IMG_2041.JPG",
    "https://example.com/a?b=c",
    (
        "An old man in a yellow raincoat walks two small dogs along a wet cobbled street at dusk, while a tram passes "
        "behind him and the lights of a bakery shine on the puddles in front of a row of narrow brick houses"
    ),
]
SUBJECTS = ["bicycle", "mug", "sofa", "horse", "bus", "rose", "lighthouse", "pizza", "child", "violin", "elephant"]
PHRASES = [
    "red {}",
    "a photo of a {}",
    "{} in the snow",
    "pencil drawing of a {}",
    "close-up of an old {} at sunset",
    "two people looking at a green {} on the beach",
]


def class_names(data: Path) -> dict[str, str]:
    """Caltech-101's folders, without its clutter, each with the words that name it."""
    folders = sorted(folder.name for folder in (data / "caltech101").iterdir() if folder.is_dir())
    return {folder: folder.replace("_", " ") for folder in folders if not folder.upper().startswith("BACKGROUND")}


def texts(data: Path) -> list[str]:
    """200 of them, starting with the class names."""
    phrases = [phrase.format(subject) for phrase in PHRASES for subject in SUBJECTS]
    return [*class_names(data).values(), *AWKWARD_TEXTS, *phrases]


def labelled_pictures(data: Path) -> list[Path]:
    """The first seven of each class of Caltech-101."""
    return [path for name in class_names(data) for path in sorted((data / "caltech101" / name).iterdir())[:7]]


def other_pictures(data: Path) -> list[Path]:
    """Larger photographs, objects on black, and silhouettes."""
    steps = {"wang": 15, "coil100": 450, "mpeg7-shapes": 88}
    return [path for name, step in steps.items() for path in sorted((data / name).glob("*/*"))[::step]]
