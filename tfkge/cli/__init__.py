"""The `tfkge` command: flags and printing. TensorFlow loads only once the arguments are sound."""

import io
import os
import sys
from collections.abc import Sequence

from absl import flags

import tfkge
from tfkge._support.errors import InputError
from tfkge.cli import demo, discover, evaluate, explain, export, inspect, predict, train, tune
from tfkge.cli.startup import silence_tensorflow

_COMMANDS = {
    command.name: command
    for command in (
        demo.DEMO,
        inspect.INSPECT,
        train.TRAIN,
        train.REASON,
        train.DISTILL,
        tune.TUNE,
        train.UPDATE,
        evaluate.EVALUATE,
        evaluate.CALIBRATE,
        predict.PREDICT,
        explain.EXPLAIN,
        discover.DISCOVER,
        discover.AUDIT,
        discover.REPORT,
        predict.SCORE,
        predict.NEIGHBOURS,
        predict.EMBEDDING,
        export.EXPORT,
    )
}
_DATA_HELP = """\
DATA is wn18rr, fb15k-237, yago3-10, umls, family or family:PEOPLE; a folder of train, valid and
test files; or one file, which is split. `tfkge COMMAND --help` lists a command's flags."""


def main(argv: Sequence[str] | None = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    silence_tensorflow()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may not fit the terminal.
    try:
        if name in ("-h", "--help", "help"):
            lines = [f"  tfkge {c.usage:28} {c.summary}" for c in _COMMANDS.values()]
            print("Knowledge-graph embeddings.", "", *lines, "", _DATA_HELP, sep="\n")
        elif name == "--version":
            print(f"tfkge {tfkge.__version__}")
        elif name in _COMMANDS:
            _COMMANDS[name].execute(arguments)
        else:
            raise InputError(f"There is no command {name!r}. Choose from {', '.join(_COMMANDS)}.")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, flags.Error, OSError) as error:
        print(f"tfkge: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
