"""`nerfr train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_nerfr.support.output import text_file

from . import options
from .console import print_line, print_notice, print_table
from .evaluate import print_scores

if TYPE_CHECKING:
    from spacy_nerfr.api.curve import Point


def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the pipeline.")],
    train: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="TRAIN...", help="Labelled files, in any format. --starter needs none."
        ),
    ] = None,
    lang: Annotated[
        str | None,
        typer.Option(
            "--lang", "-l", help="spaCy language code, unless --config or --resume has it."
        ),
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(help="Labelled file to score on. By default, parts of TRAIN.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="N", help="Cross-validate. The default for little data and no --dev."),
    ] = None,
    curve: Annotated[
        bool, typer.Option("--curve", help="Show F1 against the amount of data, and plot it.")
    ] = False,
    learner: Annotated[
        str | None, typer.Option(help="crf (the default), crfsuite, maxent, boost or tree.")
    ] = None,
    optimize: Annotated[
        str | None, typer.Option(help="The preset: efficiency (the default), accuracy or size.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="Add a pretrained transformer's knowledge."),
    ] = None,
    starter: Annotated[
        bool,
        typer.Option(
            "--starter",
            help="Start out knowing people, places and organisations.",
        ),
    ] = False,
    device: options.Device = None,
    also: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Labelled data of another corpus or language."),
    ] = None,
    pos: Annotated[
        bool, typer.Option("--pos", help="Use POS tags. Text to tag will then need them too.")
    ] = False,
    raw_text: Annotated[
        Path | None, typer.Option(help="Unlabelled text to learn word clusters from.")
    ] = None,
    gazetteer: Annotated[
        list[str] | None,
        typer.Option(metavar="[LABEL=]FILE", help="List of known names, to use as features."),
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Also give each name its id, from TRAIN and the lists.")
    ] = False,
    nested: Annotated[
        bool, typer.Option("--nested", help="Also learn the entities inside other entities.")
    ] = False,
    any_case: Annotated[
        bool,
        typer.Option("--any-case", help="Also learn to tag text in lower case or in capitals."),
    ] = False,
    tokenizer: Annotated[
        str | None,
        typer.Option(help="auto, biomedical or stock. By default, the one that best fits TRAIN."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seed for the learner.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on training this model.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="spaCy config, partial or full. Options win over it.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Also list the templates, with their sizes.")
    ] = False,
    code: options.Code = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
    labels: options.Labels = None,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Train a pipeline that spacy.load opens, and print its held-out scores."""
    from spacy_nerfr.api.curve import learning_curve
    from spacy_nerfr.api.options import Options
    from spacy_nerfr.api.train import train_and_save

    options.import_code(code)
    run, estimate = train_and_save(Options.among(locals()), train or [], dev, also or [])
    points = learning_curve(run) if curve else None
    if estimate.scores:
        print_scores(estimate.scores, estimate.account)
    else:
        print_line(estimate.account)
    if points is not None:
        _show_curve(points, output)
    model = shlex.join([str(output), *(["--code", str(code)] if code else [])])
    print_notice(f"Next, tag a file of text: nerfr tag {model} FILE")


def _show_curve(points: list["Point"], output: Path) -> None:
    from spacy_nerfr.api.curve import advice, plot

    rows = [
        (f"{sentences:,}", f"{tokens:,}", *(f"{100 * x:.1f}" for x in f1), "#" * round(40 * f1[0]))
        for sentences, tokens, f1, _ in points
    ]
    if points:
        print_table(("Sentences", "Tokens", "F1", "Low", "High", ""), rows, "\nLearning curve.")
        path = output.absolute().with_name(f"{output.absolute().name}.curve.svg")
        with text_file(path) as stream:
            stream.write(plot(points))
        print_notice(f"Plotted it in {path}.")
    print_line(advice(points))
