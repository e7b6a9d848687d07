"""The 43 classes of GTSRB (Stallkamp, Schlipsing, Salmen and Igel, IJCNN 2011)."""

CREDIT = "GTSRB: J. Stallkamp, M. Schlipsing, J. Salmen and C. Igel, IJCNN 2011"
SCENES_CREDIT = "GTSDB: S. Houben, J. Stallkamp, J. Salmen, M. Schlipsing and C. Igel, IJCNN 2013"
DOWNLOAD = (
    "Download GTSRB from https://benchmark.ini.rub.de/gtsrb_dataset.html (the training images, "
    "the test images and their extended annotations) or from Kaggle, and unpack it into a folder."
)

GTSRB = (
    *(f"Speed limit ({limit}km/h)" for limit in (20, 30, 50, 60, 70, 80)),
    "End of speed limit (80km/h)",
    "Speed limit (100km/h)",
    "Speed limit (120km/h)",
    "No passing",
    "No passing for vehicles over 3.5 tonnes",
    "Right-of-way at the next intersection",
    "Priority road",
    "Yield",
    "Stop",
    "No vehicles",
    "Vehicles over 3.5 tonnes prohibited",
    "No entry",
    "General caution",
    "Dangerous curve to the left",
    "Dangerous curve to the right",
    "Double curve",
    "Bumpy road",
    "Slippery road",
    "Road narrows on the right",
    "Road work",
    "Traffic signals",
    "Pedestrians",
    "Children crossing",
    "Bicycles crossing",
    "Beware of ice or snow",
    "Wild animals crossing",
    "End of all speed and passing limits",
    "Turn right ahead",
    "Turn left ahead",
    "Ahead only",
    "Go straight or right",
    "Go straight or left",
    "Keep right",
    "Keep left",
    "Roundabout mandatory",
    "End of no passing",
    "End of no passing for vehicles over 3.5 tonnes",
)

# The class that each sign becomes in a mirror. The others become no sign at all.
_PAIRS = {19: 20, 33: 34, 36: 37, 38: 39}
MIRRORED = {same: same for same in (11, 12, 13, 15, 17, 18, 22, 26, 30, 35)}
MIRRORED |= _PAIRS | {right: left for left, right in _PAIRS.items()}

# The four groups of GTSDB, which judges a detector on the first three.
PROHIBITORY = (0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 15, 16)
DANGER = (11, *range(18, 32))
MANDATORY = tuple(range(33, 41))
GROUPS = {"prohibitory": PROHIBITORY, "danger": DANGER, "mandatory": MANDATORY}

SHAPES = dict.fromkeys(range(len(GTSRB)), "circle") | dict.fromkeys(DANGER, "triangle")
SHAPES |= {12: "diamond", 13: "yield", 14: "octagon"}
SURE = 0.8  # the probability from which an answer is given
NO_SIGN = -1  # the label of a picture that shows none of a model's classes
