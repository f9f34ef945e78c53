"""The catalog of named datasets, and the lookup of their files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel has data/ and experiments/ in bundle/; a checkout has them next to the package.
BUNDLE_DIRECTORY = _PACKAGE_DIRECTORY / "bundle"
if not BUNDLE_DIRECTORY.is_dir():
    BUNDLE_DIRECTORY = _PACKAGE_DIRECTORY.parent
EXPERIMENTS_DIRECTORY = BUNDLE_DIRECTORY / "experiments"
DATA_DIRECTORY_VARIABLE = "DBCASCADE_DATA"
# The files that may hold a dataset, in order of precedence.
_FILE_TEMPLATES = [
    "{name}.csv.gz",
    "{name}.csv",
    "{name}.npz",
    "{name}.parquet",
    "{name}.arff",
    "{name}/train-images-idx3-ubyte.gz",
    "{name}/train-images-idx3-ubyte",
]


@dataclass(frozen=True)
class CatalogEntry:
    """The source and metadata of a named dataset."""

    shape: tuple[int, int]  # (n_rows, n_features); a download from OpenML must match it
    provider: Literal["scikit-learn", "generated"] | None = None  # None if a file holds the data
    openml_id: int | None = None
    n_train: int | None = None  # the size of the official training set, which comes first
    image_shape: tuple[int, ...] | None = None
    target: str = "class"
    task: Literal["classification", "regression"] = "classification"
    color_dataset: str | None = None  # the dataset of which this is the grayscale version


CATALOG = {
    "adult": CatalogEntry((48_842, 14), n_train=32_561),
    "arrhythmia": CatalogEntry((452, 279), openml_id=5),
    "breast_cancer": CatalogEntry((569, 30), "scikit-learn"),
    "chess": CatalogEntry((3196, 36)),
    "cifar10": CatalogEntry(
        (60_000, 3072), openml_id=40927, n_train=50_000, image_shape=(3, 32, 32)
    ),
    "cifar10_grey": CatalogEntry((60_000, 1024), image_shape=(32, 32), color_dataset="cifar10"),
    "contraceptive": CatalogEntry((1473, 9), openml_id=23),
    "dermatology": CatalogEntry((358, 34)),
    "digits": CatalogEntry((1797, 64), "scikit-learn", image_shape=(8, 8)),
    "fashion_mnist": CatalogEntry(
        (70_000, 784), openml_id=40996, n_train=60_000, image_shape=(28, 28)
    ),
    "gauss": CatalogEntry((4000, 2), "generated"),
    "german": CatalogEntry((1000, 20), openml_id=31),
    "hypothyroid": CatalogEntry((3163, 25)),
    "iris": CatalogEntry((150, 4), "scikit-learn"),
    "magic": CatalogEntry((19_020, 10)),
    "mnist": CatalogEntry((70_000, 784)),
    "multimodal": CatalogEntry((10_000, 1), "generated", task="regression"),
    "oil_pipeline": CatalogEntry((2007, 2), target="LeakSize", task="regression"),
    "pendigits": CatalogEntry((10_992, 16)),
    "phoneme": CatalogEntry((5404, 5), openml_id=1489),
    "satimage": CatalogEntry((6430, 36), openml_id=182),
    "shuttle": CatalogEntry((58_000, 9), n_train=43_500),
    "spambase": CatalogEntry((4601, 57), openml_id=44),
    "spiral": CatalogEntry((4000, 2), "generated"),
    "usps": CatalogEntry((9298, 256), openml_id=41082, n_train=7291, image_shape=(16, 16)),
    "vehicle": CatalogEntry((846, 18), openml_id=54),
    "waveform": CatalogEntry((5000, 21), "generated"),
}
# 35 of the datasets of TabArena v0.1 (Erickson et al., 2025).
ARENA = {
    "airfoil_self_noise": CatalogEntry((1503, 5), openml_id=46904, task="regression"),
    "amazon_employee_access": CatalogEntry((32_769, 9), openml_id=46905),
    "anneal": CatalogEntry((898, 38), openml_id=46906),
    "another_dataset_on_used_fiat_500": CatalogEntry((1538, 7), openml_id=46907, task="regression"),
    "bank_customer_churn": CatalogEntry((10_000, 10), openml_id=46911),
    "bank_marketing": CatalogEntry((45_211, 13), openml_id=46910),
    "blood_transfusion_service_center": CatalogEntry((748, 4), openml_id=46913),
    "churn": CatalogEntry((5000, 19), openml_id=46915),
    "coil2000_insurance_policies": CatalogEntry((9822, 85), openml_id=46916),
    "concrete_compressive_strength": CatalogEntry((1030, 8), openml_id=46917, task="regression"),
    "credit_card_clients_default": CatalogEntry((30_000, 23), openml_id=46919),
    "credit_g": CatalogEntry((1000, 20), openml_id=46918),
    "diamonds": CatalogEntry((53_940, 9), openml_id=46923, task="regression"),
    "e_commere_shipping_data": CatalogEntry((10_999, 10), openml_id=46924),
    "fitness_club": CatalogEntry((1500, 6), openml_id=46927),
    "food_delivery_time": CatalogEntry((45_451, 9), openml_id=46928, task="regression"),
    "healthcare_insurance_expenses": CatalogEntry((1338, 6), openml_id=46931, task="regression"),
    "heloc": CatalogEntry((10_459, 23), openml_id=46932),
    "houses": CatalogEntry((20_640, 8), openml_id=46934, task="regression"),
    "hr_analytics_job_change_of_data_scientists": CatalogEntry((19_158, 12), openml_id=46935),
    "in_vehicle_coupon_recommendation": CatalogEntry((12_684, 24), openml_id=46937),
    "is_this_a_good_customer": CatalogEntry((1723, 13), openml_id=46938),
    "jm1": CatalogEntry((10_885, 21), openml_id=46979),
    "marketing_campaign": CatalogEntry((2240, 25), openml_id=46940),
    "maternal_health_risk": CatalogEntry((1014, 6), openml_id=46941),
    "mic": CatalogEntry((1699, 111), openml_id=46980),
    "online_shoppers_intention": CatalogEntry((12_330, 17), openml_id=46947),
    "physiochemical_protein": CatalogEntry((45_730, 9), openml_id=46949, task="regression"),
    "polish_companies_bankruptcy": CatalogEntry((5910, 64), openml_id=46950),
    "qsar_biodeg": CatalogEntry((1054, 41), openml_id=46952),
    "qsar_fish_toxicity": CatalogEntry((907, 6), openml_id=46954, task="regression"),
    "seismic_bumps": CatalogEntry((2584, 15), openml_id=46956),
    "students_dropout_and_academic_success": CatalogEntry((4424, 36), openml_id=46960),
    "website_phishing": CatalogEntry((1353, 9), openml_id=46963),
    "wine_quality": CatalogEntry((6497, 12), openml_id=46964, task="regression"),
}
CATALOG |= ARENA


def list_bundled_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(EXPERIMENTS_DIRECTORY.glob("*.yaml"))}


def find_bundled_file(name: str) -> Path | None:
    return _find_dataset_file(BUNDLE_DIRECTORY / "data", name)


def find_local_file(name: str) -> Path | None:
    """Return the file of the dataset `name` in the DBCASCADE_DATA directory, or None."""
    directory = os.environ.get(DATA_DIRECTORY_VARIABLE)
    return _find_dataset_file(Path(directory), name) if directory else None


def _find_dataset_file(directory: Path, name: str) -> Path | None:
    paths = (directory / template.format(name=name) for template in _FILE_TEMPLATES)
    return next((path for path in paths if path.is_file()), None)


def describe_source(name: str) -> str:
    """Return the source from which the dataset `name` would be loaded on this machine."""
    entry = CATALOG[name]
    if entry.color_dataset:
        return describe_source(entry.color_dataset)
    if entry.provider:
        return entry.provider
    if find_bundled_file(name):
        return "bundled"
    if find_local_file(name):
        return DATA_DIRECTORY_VARIABLE
    if entry.openml_id:
        return f"OpenML {entry.openml_id}"
    return f"needs a file in {DATA_DIRECTORY_VARIABLE}"
