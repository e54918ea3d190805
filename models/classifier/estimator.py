"""The well model as a scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ..blocks import Block
from ..errors import InputError
from ..stats.arrays import Floats
from .plate import PlateModel


class WellClassifier(ClassifierMixin, BaseEstimator):
    """Calls wells from the features of their cells, or single cells.

    `groups` names the well of each row. Without it, each row is a well of its own.

    Examples
    --------
    >>> cells = [[0.1, 5], [0.2, 6], [0.9, 1], [0.8, 2]]
    >>> model = WellClassifier().fit(cells, ["golgi", "golgi", "er", "er"])
    >>> model.predict([[0.15, 5], [0.3, 7]], groups=["C01", "C01"]).tolist()
    ['golgi', 'golgi']
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from rows of features and their classes. All rows of a well have one class."""
        values, names = validate_data(self, X, y, ensure_all_finite=False)  # pyright: ignore
        values = np.asarray(values)
        check_classification_targets(names)
        check_consistent_length(values, groups)
        self.classes_, labels = np.unique(names, return_inverse=True)
        wells = np.arange(len(labels)) if groups is None else np.asarray(groups)
        wells, index = np.unique(wells, return_inverse=True)
        model = PlateModel([str(well) for well in wells], ["features"])
        for label in range(len(self.classes_)):
            model.add_class(str(label))
        columns = tuple(map(str, range(values.shape[1])))
        members = np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1])
        for well, rows in zip(model.wells, members, strict=True):
            if np.ptp(labels[rows]):
                raise InputError(f"Well {well} has rows of several classes. Give each well one.")
            model.set_label(well, str(labels[rows[0]]), control=True)
            model.add(well, 0, Block.of_rows("features", columns, values[rows]))
        model.refit()
        self.model_ = model.saved({})
        return self

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> Floats:
        """A row of probabilities for each row of `X`. Rows of one group get their well's."""
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, ensure_all_finite=False)  # pyright: ignore
        return self.model_.predict_proba(np.asarray(values), groups)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """The most probable class of each row, or of its well."""
        best = self.predict_proba(X, groups).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
