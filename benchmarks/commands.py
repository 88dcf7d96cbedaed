"""`tfkge train` against `tfkge distill`, with no flags. Writes results/commands.csv."""

from pathlib import Path

from absl import app, flags

from measuring import RESULTS, train_by_command, write_csv

FLAGS = flags.FLAGS
flags.DEFINE_list("data", "umls,family,wn18rr,fb15k-237", "Names, or absolute paths.")
flags.DEFINE_string("output", str(RESULTS / "commands.csv"), "The CSV.")


def main(_: list[str]) -> None:
    rows = []
    for data in FLAGS.data:
        for command in ("train", "distill"):
            result = train_by_command(command, data)
            figures = {key: result[key] for key in ("mrr", "hits_at_10", "seconds")}
            rows.append({"dataset": Path(data).name, "command": command, **figures})
            write_csv(Path(FLAGS.output), rows)


if __name__ == "__main__":
    app.run(main)
