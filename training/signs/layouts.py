"""Find a sign data set's images and labels, in any of the layouts that people have."""

import os
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from copycar.host.console import counted, note, with_progress
from copycar.host.errors import InputError
from copycar.host.folders import walk
from drive.log.udacity import cells
from drive.log.zips import unzipped
from training.signs import yolo
from training.signs.labels import GTSDB_TABLE, Index, Listed, Unlabelled, read_table
from training.signs.names import DOWNLOAD
from training.signs.photos import ENDINGS, Box

PICKLES = {"train": "train.p", "validation": "valid.p", "test": "test.p"}
GTSDB_TEST = range(600, 900)
_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= dict.fromkeys(("val", "valid", "validation"), "validation")
_FILLERS = {"gtsrb", "gt", "final", "online", "images", "labels", "set", "data", "fixed"}
_FILLERS |= {"obj", "autosplit"}  # as in CVAT's obj_train_data
_REPEATS_FOLDERS = re.compile(r"gt-\d+|train|meta", re.IGNORECASE)  # as GTSRB's own tables do


@dataclass(frozen=True, slots=True)
class Photo:
    path: str
    label: str  # a class folder's name, or what a table says. Empty if neither does.
    sign: str = ""  # the same for all the frames of one physical sign
    box: Box | None = None


@dataclass
class Layout:
    """Each dictionary is by part, as in PICKLES."""

    root: Path  # as the user named it
    photos: dict[str, list[Photo]] = field(default_factory=dict)  # one for each box
    pickles: dict[str, Path] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)  # listed, but not there
    gtsdb: bool = False  # whole scenes, listed in a gt.txt
    yolo: bool = False  # whole scenes too, where a photo without a label shows no sign

    def labelled(self, part: str) -> list[Photo]:
        return [photo for photo in self.photos.get(part, []) if photo.label]

    def unlabelled(self, part: str) -> list[str]:
        return [one.path for one in self.photos.get(part, []) if not (one.label or self.yolo)]


def find_layout(root: Path) -> Layout:
    """`root` is a folder, a zip, a data.yaml, one table or one pickle."""
    if not root.exists():
        raise InputError(f"there is no data set at {root}. {DOWNLOAD}")
    layout, ending = Layout(root), root.suffix.lower()
    if root.is_dir() or ending == ".zip":
        _read_folder(root if root.is_dir() else unzipped(root), layout)
    elif ending in yolo.YAML:
        said = yolo.description(root)
        top = root.parent / str(said.get("path", ""))
        top = top if top.is_dir() else root.parent  # it is often a path on the author's computer
        if not _read_yolo(top, _files(top), layout, said):
            raise InputError(f"{top}, which {root} describes, holds no photos with YOLO labels.")
    elif ending == ".p":
        part = next((part for part, name in PICKLES.items() if name == root.name), "train")
        layout.pickles = {part: root}
    elif ending in (".csv", ".tsv", ".txt"):
        images = _images(_files(root.parent))
        index = Index(chain(*images.values()))
        _label(root.parent, images, index, read_table(root, index), layout, only_listed=True)
    else:
        raise InputError(
            f"{root} is not a folder, a zip, a data.yaml, a CSV table or a pickle. Unpack it if "
            "it is an archive. For one photo, use `copycar signs classify`."
        )
    if not (layout.pickles or layout.photos):
        if absent := [name for names in layout.missing.values() for name in names]:
            raise InputError(f"none of the photos that {root} lists is there: {some_of(absent)}.")
        raise InputError(f"{root} holds no folders of sign images, and no train.p. {DOWNLOAD}")
    return layout


def some_of(names: list[str]) -> str:
    shown = ", ".join(os.path.basename(name) for name in names[:3])
    return f"{shown} and {len(names) - 3:,} more" if len(names) > 3 else shown


def left_out(missing: list[str], unlabelled: list[str]) -> str:
    """A sentence, or nothing."""
    causes = []
    if missing:
        causes.append(f"{counted(len(missing), 'photo')} listed but missing ({some_of(missing)})")
    if unlabelled:
        causes.append(f"{counted(len(unlabelled), 'photo')} with no label ({some_of(unlabelled)})")
    return f"Left out: {', and '.join(causes)}." if causes else ""


def _files(top: Path) -> dict[Path, list[str]]:
    return dict(walk(top, skip=("Meta", "meta")))  # Kaggle's drawings of the signs


def _read_folder(top: Path, layout: Layout) -> None:
    files = _files(top)
    # A zip often holds one folder, with everything in that.
    first = next((folder for folder, names in files.items() if names), top)
    layout.pickles = {p: first / name for p, name in PICKLES.items() if (first / name).is_file()}
    if layout.pickles:
        return
    numbered = any(folder.name.isdecimal() for folder in files if folder != top)
    tables = [
        folder / name
        for folder, names in files.items()
        for name in names
        if name.lower().endswith((".csv", ".tsv")) or name.lower() == GTSDB_TABLE
        if not (numbered and _REPEATS_FOLDERS.fullmatch(name[:-4]))
    ]
    if any(_part_of(folder, top) == "test" for folder in files):
        # The official test labels are a download of their own, often left beside the data.
        tables += layout.root.resolve().parent.glob("GT-final_test.csv")
    images, rows, unusable = _images(files), [], None
    index = Index(chain(*images.values()))
    for table in tables:
        try:
            rows += read_table(table, index)
        except Unlabelled as error:  # such as Kaggle's list of answers to hand in
            unusable = error
    if not any(row.box for row in rows) and _read_yolo(top, files, layout):
        return
    _label(top, images, index, rows, layout, only_listed=False)
    labels = {photo.label for part in layout.photos.values() for photo in part}
    if unusable and not rows and len(labels - {""}) < 2:
        raise unusable


def _images(files: dict[Path, list[str]]) -> dict[Path, list[str]]:
    return {
        folder: [os.path.join(folder, name) for name in names if name.lower().endswith(ENDINGS)]
        for folder, names in files.items()
    }


def _read_yolo(
    top: Path, files: dict[Path, list[str]], layout: Layout, given: dict[str, Any] | None = None
) -> bool:
    """False if it is no such set. A photo without a file, among some with one, shows no sign."""
    images = _images(files)
    texts = {folder: yolo.label_files(folder, paths) for folder, paths in images.items()}
    pairs = [(f, p, texts[f].get(yolo.key(p))) for f in images if texts[f] for p in images[f]]
    layout.yolo = any(text and yolo.has_boxes(text) for *_, text in pairs)
    if not layout.yolo:
        return False
    if bare := [path for folder in images if not texts[folder] for path in images[folder]]:
        note(f"warning: {left_out([], bare)}")
    lists = [folder / name for folder, names in files.items() for name in names]
    listed = _listed_parts(lists, Index(path for _, path, _ in pairs))
    used, names = {text for *_, text in pairs}, {}
    parts: dict[Path, str] = {}
    for folder in filter(texts.get, images):
        beside = next(iter(texts[folder].values())).parent
        said = given or yolo.nearest_description([beside, *_upwards(folder, top)])
        names[folder] = said["names"]
        parts[folder] = _part_of(folder, top) or _described_part(folder, said)
        for spare in sorted(set(texts[folder].values()) - used):
            used.add(spare)  # several folders of photos may share their labels
            if not spare.name.startswith(".") and yolo.has_boxes(spare):
                layout.missing.setdefault(parts[folder], []).append(spare.stem)
    if not all(names.values()):
        note(f"warning: no data.yaml or classes.txt names the classes of {top}, so numbers do.")
    for folder, path, text in with_progress("Reading labels", pairs):
        signs = yolo.signs_in(path, text, names[folder]) if text else []
        photos = [Photo(path, label, _sign(label, path), box) for label, box in signs]
        part = _part_of(folder, top) or listed.get(path, parts[folder])
        layout.photos.setdefault(part, []).extend(photos or [Photo(path, "")])
    return True


def _upwards(folder: Path, top: Path) -> list[Path]:
    """As far as `top`, or the data set of which that is a part."""
    folders, top = [Path(os.path.abspath(folder))], Path(os.path.abspath(top))
    while top in (last := folders[-1]).parents or _part(last.name) or last.name.lower() in _FILLERS:
        folders.append(last.parent)
    return folders


def _listed_parts(files: list[Path], index: Index) -> dict[str, str]:
    """Darknet lists each part's photos in a file such as train.txt."""
    parts: dict[str, str] = {}
    for file in files:
        if file.suffix.lower() == ".txt" and (part := _part(file.stem)):
            for line in cells.lines(file):
                row = Listed(file, line.text.strip().replace("\\", "/"), "", None)
                if (path := index.photo(row)) and parts.get(path) != "train":
                    parts[path] = part
    return parts


def _described_part(folder: Path, said: dict[str, Any]) -> str:
    """By the folders that a data.yaml gives, whose beginnings are seldom true here."""
    ours = Path(os.path.relpath(folder, said.get("folder", folder))).parts
    for key in ("train", "val", "test"):
        for entry in said[key] if isinstance(said.get(key), list) else [said.get(key, "")]:
            theirs = Path(str(entry).replace("\\", "/")).parts
            if (both := min(len(ours), len(theirs))) and ours[-both:] == theirs[-both:]:
                return _PARTS[key]
    return "train"


def _label(
    top: Path,
    images: dict[Path, list[str]],
    index: Index,
    rows: list[Listed],
    layout: Layout,
    only_listed: bool,
) -> None:
    """A table's word counts. In a folder that no table speaks of, the folder's name does."""
    listed: dict[str, list[Listed]] = {}
    for row in rows:
        if path := index.photo(row):
            listed.setdefault(path, []).append(row)
        else:
            layout.missing.setdefault(_row_part(row, top), []).append(row.name)
    layout.gtsdb = any(row.table.name.lower() == GTSDB_TABLE for row in rows)
    for path in sorted(listed.keys() - {path for paths in images.values() for path in paths}):
        images.setdefault(Path(path).parent, []).append(path)  # a row that leads out of `top`
    seen = set()
    for folder, paths in images.items():
        tabled = any(path in listed for path in paths)
        if (only_listed or layout.gtsdb) and not tabled:
            continue
        part, label = _part_of(folder, top), "" if tabled else _class_of(folder, top)
        for path in paths:
            if path.lower() in seen or (only_listed and not layout.gtsdb and path not in listed):
                continue
            seen.add(path.lower())  # Kaggle's archive has everything twice, as Train and as train
            own = part or (_row_part(listed[path][0], top) if path in listed else "train")
            if layout.gtsdb and (stem := Path(path).stem).isdecimal() and int(stem) in GTSDB_TEST:
                own = "test"
            for one, box in _signs(path, listed[path]) if path in listed else [(label, None)]:
                layout.photos.setdefault(own, []).append(Photo(path, one, _sign(one, path), box))


def _signs(path: str, rows: list[Listed]) -> list[tuple[str, Box | None]]:
    signs = list(dict.fromkeys((row.label, row.box) for row in rows))
    boxes = [box for _, box in signs]
    if len(signs) > 1 and (None in boxes or len(set(boxes)) < len(boxes)):
        tables = " and ".join(dict.fromkeys(str(row.table) for row in rows))
        raise InputError(
            f"{path} is labelled in two ways, in {tables}. Keep one, or name the table to use."
        )
    return signs


def _class_of(folder: Path, top: Path) -> str:
    is_class = folder != top and not _part(folder.name) and folder.name.lower() != "images"
    return folder.name if is_class else ""


def _part_of(folder: Path, top: Path) -> str | None:
    below = folder.relative_to(top).parts if folder.is_relative_to(top) else ()
    return next(filter(None, map(_part, below)), None)


def _row_part(row: Listed, top: Path) -> str:
    """By the folders of its photo or its table, or else by the table's name, as in test.csv."""
    by_folder = _part_of((row.table.parent / row.name.lstrip("/")).parent, top)
    return by_folder or _part(row.table.stem) or "train"


def _part(name: str) -> str | None:
    """Final_Test is a part, but "train crossing" is a class."""
    words = set(re.findall("[a-z]+", name.lower())) - _FILLERS
    return _PARTS.get(words.pop()) if len(words) == 1 else None


def _sign(label: str, path: str) -> str:
    """GTSRB's names end in the physical sign's number and the frame's.

    Roboflow's altered copies of one photo differ only after ".rf.".
    """
    name = os.path.basename(path).partition(".rf.")[0]
    track = re.fullmatch(r"(?:\d{5}_)?(\d{5})_\d{5}\.\w+", name)
    return f"{label}/{track[1] if track else name}"
