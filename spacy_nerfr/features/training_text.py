"""Labelled text, with everything that templates and reductions are fitted on."""

from collections.abc import Iterable, Mapping, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..arrays import Ints
from .attributes import Attribute, Column, ContextAttribute, find_attribute
from .gold import Gold
from .tables import Observations
from .templates import Parts, Template
from .text import Text
from .vocabulary import Vocabulary
from .word_table import WordTable

# Reductions look this far to either side of a value, whatever the templates do.
LEAST_REACH = 2


def find_attributes(names: Iterable[str]) -> dict[str, Attribute]:
    """The named attributes, and those that they use in turn."""
    attributes = {name: find_attribute(name) for name in dict.fromkeys(names)}
    for attribute in list(attributes.values()):
        for name in attribute.uses if isinstance(attribute, ContextAttribute) else ():
            attributes.setdefault(name, find_attribute(name))
    return attributes


def add_values(vocabulary: Vocabulary, text: Text, attributes: Mapping[str, Attribute]) -> Ints:
    """`Vocabulary.add_text` for attributes already fitted. The text's table must keep values."""
    columns = [
        each.read(text)
        if isinstance(each := attributes[name], ContextAttribute)
        else Column(text.table.values(name), text.words)
        for name, _ in vocabulary.parts
    ]
    return vocabulary.add_text(columns)


class TrainingText:
    """Reads labelled Docs once. Any of the given templates can then be observed in them."""

    def __init__(
        self,
        docs: Sequence[Doc],
        templates: Sequence[Template],
        nlp: Language,
        labels: Sequence[str] | None = None,
    ) -> None:
        self.nlp = nlp
        self.attributes = find_attributes(name for each in templates for name, _ in each.parts)
        reach = max([LEAST_REACH, *(template.reach for template in templates)])
        table = WordTable(self.attributes, keep_values=True)
        self.text = Text(docs, table, reach, for_training=True)
        self.gold = Gold.of(self.text, labels)
        self._columns: dict[str, Column] = {}
        self._observed: dict[Parts, tuple[Vocabulary, Ints]] = {}

    def observe(self, template: Template) -> Observations:
        if template.parts not in self._observed:
            vocabulary = Vocabulary(template.parts)
            numbers = vocabulary.add_text([self.column(name) for name, _ in template.parts])
            self._observed[template.parts] = vocabulary, numbers
        return Observations(self, *self._observed[template.parts], template.offsets)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            attribute = self.attributes[name]
            if isinstance(attribute, ContextAttribute):
                attribute.prepare(self.nlp)
            self._columns[name] = (
                attribute.fit(self.text, self.gold)
                if isinstance(attribute, ContextAttribute)
                else Column(self.text.table.values(name), self.text.words)
            )
        return self._columns[name]

    def read_more(self, docs: Sequence[Doc], vocabulary: Vocabulary) -> Ints:
        """As `Observations.column`, for a batch of unlabelled Docs. New values are added."""
        names = [name for name, _ in vocabulary.parts]
        wanted = {name: self.attributes[name] for name in find_attributes(names)}
        table = WordTable(wanted, keep_values=True)
        text = Text(docs, table, self.text.reach)
        return add_values(vocabulary, text, wanted)
