"""What the feature sets are worth: single images called by shrinkage LDA, in five folds.

    python benchmarks/features_accuracy.py DATA [--sets default,SLF7]

DATA holds `cho` and `mitocheck`, with a folder of pictures for each class. A MitoCheck file's name
starts with its source plate, and no plate is on both sides of a fold. A picture that gives no
features counts as wrong.
"""

import argparse
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nextfield.models.features import FeatureSettings, Measurer

SHUFFLES = 5


def accuracies(paths: list[Path], name: str) -> list[float]:
    """The share called rightly, for each shuffle of the folds."""
    measurer = Measurer({"GFP": "pattern"}, pixel_size_um=0.65, features=FeatureSettings(use=name))
    blocks = [measurer.measure("GFP", {"GFP": iio.imread(path)}) for path in paths]
    seen = [path for path, block in zip(paths, blocks, strict=True) if len(block)]
    values = np.vstack([block.values for block in blocks]).astype(float)
    classes = np.array([path.parent.name for path in seen])
    sources = [path.stem.rpartition("-")[0] or path.stem for path in seen]
    model = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
    shares = []
    for seed in range(SHUFFLES):
        folds = GroupKFold(5, shuffle=True, random_state=seed)
        calls = cross_val_predict(model, values, classes, groups=sources, cv=folds)
        shares.append(np.count_nonzero(calls == classes) / len(paths))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", default="default,SLF7,SLF33")
    parser.add_argument("--every", type=int, default=1, help="take only each so-manyth picture")
    arguments = parser.parse_args()
    for name in arguments.sets.split(","):
        for collection in ("cho", "mitocheck"):
            paths = sorted((arguments.data / collection).glob("*/*.png"))
            shares = accuracies(paths[:: arguments.every], name)
            spread = f"{min(shares):.1%} to {max(shares):.1%}"
            print(f"{name:10}{collection:11}{np.mean(shares):.1%} ({spread})", flush=True)


if __name__ == "__main__":
    main()
