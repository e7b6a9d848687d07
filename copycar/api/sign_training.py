"""copycar.signs.fit, fit_finder and sweep"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from copycar.api.public import (
    PathLike,
    check_range,
    check_seed,
    one_path,
    path_or_none,
    public,
    random_states_kept,
    seeds_from,
)
from copycar.api.sign_results import Swept, Written
from copycar.host import files
from copycar.host.console import counted
from copycar.host.errors import InputError
from copycar.host.names import short_names
from model import store
from model.card import Source
from training.loop.job import Job
from training.loop.tunables import adjusted
from training.signs.names import CREDIT, GTSRB, SCENES_CREDIT
from training.signs.recipes import (
    DEFAULT,
    RECIPES,
    STUDIED,
    STUDY,
    TUNE,
    FinderRecipe,
    finder_tuning,
    tuning,
)

if TYPE_CHECKING:
    from training.signs.layouts import Layout

    RecipeName = str
    Axis = str
else:  # so that --help lists them
    RecipeName, Axis = Literal[*RECIPES], Literal[*STUDY]


@public
def fit(
    data: PathLike,
    *,
    out: PathLike | None = None,
    recipe: RecipeName | None = None,
    init: PathLike | None = None,
    scenes: PathLike | None = None,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Written:
    """Train a model that names traffic signs. The test images are not touched.

    Args:
        data: GTSRB, a folder per class, a YOLO folder, photos with a CSV table, Udacity's pickles,
            or a zip.
        out: The model file to write. Without one, a free name such as signs.keras.
        recipe: zoom is our own, and zoom-long a slower, better one. tune goes on from the shipped
            model. The others are known baselines. Without one, zoom for GTSRB's classes or with
            a `width`, and otherwise tune.
        init: A model for tune to go on from instead. It is left as it is.
        scenes: Photos with boxes, such as GTSDB. What lies outside the boxes teaches "no sign".
            Without any, the data's own photos, if they have boxes.
    """
    check_seed(seed)
    start = store.resolve(path_or_none(init), "signs")
    job = Job(files.output(path_or_none(out), "signs.keras", overwrite, start), seed, resume)
    if recipe not in (None, *RECIPES):
        raise InputError(f"--recipe must be one of {', '.join(RECIPES)}.")
    if init and recipe not in (None, TUNE):
        raise InputError(f"{recipe} starts from random weights, so --init needs --recipe {TUNE}.")
    chosen = adjusted(RECIPES[recipe or DEFAULT], settings)
    if scenes and not chosen.augment:
        raise InputError(f"{recipe} learns from signs alone, so --scenes needs zoom or tune.")

    from copycar.wording.signs import trained_namer
    from model import runtime
    from training.signs.data import SignSet
    from training.signs.layouts import find_layout
    from training.signs.scenes import pieces_without_signs, split_scenes

    dataset = SignSet(find_layout(one_path(data)))
    split, parent = dataset.split(chosen.size, chosen.validation_share, seed), None
    recipe = recipe or (TUNE if init or (chosen.width == 1 and not split.gtsrb) else DEFAULT)
    if recipe == TUNE:
        chosen = adjusted(tuning(len(split.training), split.gtsrb), settings)
        parent = runtime.load(start, "signs")
        if not parent.card.settings.get("no_sign"):
            raise InputError(f"{init} is a baseline. --init takes a model of zoom or of tune.")
        if chosen.width != 1:
            raise InputError("tune keeps its model's width. For --width, add --recipe zoom.")
    streets = find_layout(one_path(scenes)) if scenes else None
    if not scenes and chosen.augment and split.boxed:
        streets = dataset.layout if all(p.box for p in dataset.layout.labelled("train")) else None
    # Those that the finder holds out stay unseen here too, so that they can judge the pair.
    photos = split_scenes(streets, FinderRecipe.validation_share, 0)[0] if streets else []
    sources, pieces = [Source(CREDIT if split.gtsrb else _name(data), len(split.training))], []
    if streets and scenes:
        sources.append(_scene_source(streets, len(photos)))
    else:  # these were reported as left out, and may be full of signs
        unlabelled = set(dataset.layout.unlabelled("train"))
        photos = [photo for photo in photos if photo.path not in unlabelled]
    if photos:
        pieces = pieces_without_signs(photos, runtime.load(None, "finder"), chosen.size)

    from training.signs.train import train_signs

    with random_states_kept():
        saved = train_signs(split, recipe, chosen, job, sources, pieces, parent)
    scores = saved.card.scores
    verdict = trained_namer(scores, len(split.validation), saved.card.history["accuracy"][-1])
    return Written(saved.path, f"{saved.card.origin}\n{verdict}", scores)


@public
def fit_finder(
    scenes: PathLike,
    *,
    out: PathLike | None = None,
    signs: PathLike | None = None,
    init: PathLike | None = None,
    from_nothing: bool = False,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Written:
    """Train the network that finds signs in whole photos. The test photos are not touched.

    Args:
        scenes: GTSDB, a YOLO folder, or photos with a CSV table of file, label, x1, y1, x2 and y2.
        out: The model file to write. Without one, a free name such as finder.keras.
        signs: GTSRB, whose training signs are set into the photos, with drawings of them as
            other countries have them. Without it, the photos' own signs are.
        init: Start from this finder, which is left as it is. Without one, from the shipped one.
        from_nothing: Start from random weights instead, which needs hundreds of photos.
    """
    if init and from_nothing:
        raise InputError("--init and --from-nothing exclude each other. Give one.")
    start = None if from_nothing else store.resolve(path_or_none(init), "finder")
    check_seed(seed)
    job = Job(files.output(path_or_none(out), "finder.keras", overwrite, start), seed, resume)
    recipe = adjusted(FinderRecipe(), settings)

    from copycar.wording.signs import trained_finder
    from model import runtime
    from training.signs.data import SignSet
    from training.signs.layouts import find_layout
    from training.signs.scenes import split_scenes

    parent = runtime.load(start, "finder") if start else None
    layout = find_layout(one_path(scenes))
    training, validation = split_scenes(layout, recipe.validation_share, seed)
    if not from_nothing:
        recipe = adjusted(finder_tuning(max(1, len(training))), settings)
    sources, cutouts = [_scene_source(layout, len(training))], None
    if signs:
        dataset = SignSet(find_layout(one_path(signs)))
        if dataset.classes != list(GTSRB):
            raise InputError(f"--signs takes GTSRB, whose outlines are known, and not {signs}.")
        cutouts = dataset.split(RECIPES[DEFAULT].size, 0, seed).training
        sources.append(Source(CREDIT, len(cutouts)))

    from training.signs.finder.train import train_finder

    with random_states_kept():
        saved = train_finder(training, validation, cutouts, parent, recipe, job, sources)
    verdict = trained_finder(saved.card.scores, from_nothing)
    return Written(saved.path, f"{saved.card.origin}\n{verdict}", saved.card.scores)


@public
def sweep(
    data: PathLike,
    axes: Axis | Iterable[Axis] = (),
    *,
    epochs: int = 30,
    seeds: int = 1,
    storage: str = "sqlite:///signs-sweep.db",
    out: PathLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Swept:
    """Vary one setting of lenet-clahe at a time, and compare on held-out signs.

    The result's `scores` has the first seed's curves, by axis and by value.

    Args:
        data: Any layout that `signs fit` takes.
        axes: The settings to vary. Without any, all of them.
        epochs: For each run.
        seeds: How many runs each value gets.
        storage: An Optuna database URL. SQLite serves one machine; several need a server.
        out: The HTML file of plots. Without one, a free name such as sweep.html.
    """
    saved = files.output(path_or_none(out), "sweep.html", overwrite)
    check_range("--epochs", epochs, 1, 10_000)
    numbers = seeds_from(seed, seeds)
    axes = [axes] if isinstance(axes, str) else list(axes or STUDY)
    if not set(axes) <= set(STUDY):
        raise InputError(f"--axis must be among {', '.join(STUDY)}.")

    from training.signs.data import SignSet
    from training.signs.layouts import find_layout

    dataset = SignSet(find_layout(one_path(data)))

    from copycar.reports.sweep import study_page
    from copycar.wording.sweep import Measure, Study
    from training.loop.sweep import sweep as run
    from training.signs.sweep import SignSweep

    runs = SignSweep(dataset, epochs, seed)
    with random_states_kept():
        results = run({axis: runs.variants(axis) for axis in axes}, numbers, storage, runs.data)
    measure = Measure("Held-out accuracy", "%", "points", 1, "physical sign", "physical signs")
    columns = {"last": ("At the last epoch", measure.show), "training": ("Training", measure.show)}
    study, split = Study(results, runs.sizes, numbers, measure, columns), runs.split
    about = f"{STUDIED} on {_name(data)}, for {counted(epochs, 'epoch')}, with "
    about += f"seed {seed}" if seeds == 1 else f"{seeds} seeds"
    method = (
        f"Each run changes one setting. It trains on {counted(len(split.training), 'image')}, and "
        f"is judged at its best epoch on {len(split.validation):,} held-out ones, which show other "
        "physical signs. Training accuracy is measured with dropout on, so it can be the lower one."
    )
    page = study_page(study, about, method, {})
    page.text(f"{CREDIT}." if split.gtsrb else "")
    page.save(saved)
    curves = {
        axis: {one.variant.value: one.runs[0].history if one.runs[0] else {} for one in tried}
        for axis, tried in results.items()
    }
    settings = {"recipe": STUDIED, **study.flags_to_try}
    return Swept(saved.path, str(study), curves, settings)


def _name(data: PathLike) -> str:
    return short_names([one_path(data)])[0]


def _scene_source(layout: "Layout", photos: int) -> Source:
    return Source(SCENES_CREDIT if layout.gtsdb else _name(layout.root), photos)
