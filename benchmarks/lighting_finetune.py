"""Is it worth fine-tuning on enhanced images? One model is tuned with them, and one without."""

import argparse
import shutil
from pathlib import Path

from benchmarks.common import print_markdown, shared_folder
from benchmarks.lighting import PERSON, gain
from pitwatch.api import describe, open_detector
from pitwatch.datasets import load_dataset
from pitwatch.evaluation.detections import evaluate
from pitwatch.images import Still, list_images, read_image, write_image
from pitwatch.inference.lighting.enhancement import OFF, parse_setting
from pitwatch.workshop.training import train
from pitwatch.workshop.training.recipe import Recipe


def enhanced_copy(data, folder, enhancement, size):
    if not folder.exists():
        shutil.copytree(data / "labels", folder / "labels")
        shutil.copy(data / "data.yaml", folder)
        for path in list_images(data / "images"):
            picture = Still(read_image(path))
            pixels = enhancement(picture).pixels(picture.size.fitted_in(size))
            write_image(folder / path.relative_to(data).with_suffix(".bmp"), pixels)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a checkpoint that has the class person")
    parser.add_argument("folder", type=Path, help="for the copies and the models")
    parser.add_argument("setting", type=parse_setting, help="the best fixed one on train")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    data, folder, setting = shared_folder() / "data/lowlight", arguments.folder, arguments.setting
    val = load_dataset([data]).val
    recipe = Recipe(epochs=arguments.epochs, grow=False, validate=False)

    def scored(model, enhancement):
        lighting = {sample.folder: enhancement for sample in val}
        return evaluate(open_detector(model), val, PERSON, lighting=lighting)

    tuned = {}
    for name, enhancement in {"plain": OFF, "enhanced": setting}.items():
        copy = enhanced_copy(data, folder / name, enhancement, describe(arguments.model).size)
        tuned[enhancement] = folder / f"{name}.safetensors"
        train(arguments.model, [copy], tuned[enhancement], recipe, classes=PERSON)
    results = {
        (taught, run): scored(tuned[taught], run)
        for taught, run in ((OFF, OFF), (OFF, setting), (setting, setting))
    }
    print_markdown(
        ["Fine-tuned with", "Run with", "AP50", "Against the first"],
        (
            [*ways, f"{100 * each.map50:.1f}", gain(results[OFF, OFF], each, in_full=True)]
            for ways, each in results.items()
        ),
    )


if __name__ == "__main__":
    main()
