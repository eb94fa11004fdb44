"""C4.5: splits by gain ratio, and error-based pruning."""

from spacy_nerfr.decoding.models.tree import TreeModel
from spacy_nerfr.learners.instances import Instances
from spacy_nerfr.learners.settings import C45Settings
from spacy_nerfr.learners.training_set import Learner, TrainingSet
from spacy_nerfr.support.progress import logger

from .growing import grow
from .pruning import collapse, count_tags, prune


class C45(C45Settings, Learner):
    scheme = "BIO"
    has_weights = False

    def __call__(self, data: TrainingSet) -> TreeModel:
        instances, n_tags = Instances.of(data, self.previous, self.min_cases), len(data.tagset)
        tree = collapse(grow(instances, n_tags, self.min_cases), instances, n_tags)
        logger.debug("Grew a tree of %s nodes.", f"{len(tree.columns):,}")
        if self.confidence is not None:
            tree = prune(tree, instances, n_tags, self.confidence)
            logger.debug("Pruned it to %s nodes.", f"{len(tree.columns):,}")
        return TreeModel(
            data.tagset,
            instances.tests[tree.columns],
            tree.children[:, 1],
            count_tags(tree, instances.tags, n_tags)[tree.columns == 0],
            data.n_features,
            self.previous,
            self.beam,
        )
