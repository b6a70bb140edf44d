from pitwatch.cli import options


def command(
    model: options.ModelArgument,
    size: options.SizeOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Describe a model: its size, cost, classes and origin. MODEL may be a name such as yolov3."""
    from dataclasses import asdict, replace

    from pitwatch.api import describe

    info = describe(model)
    info = replace(info, size=options.parse_size(size) or info.size)
    if as_json:
        options.print_json(asdict(info) | {"gflops": info.gflops})
        return
    lighting = [("Lighting", "; ".join(info.lighting.candidates))] if info.lighting else []
    options.print_table(
        ("Model", model.name),
        (
            ("Classes", ", ".join(info.classes)),
            ("Input", info.size),
            ("Parameters", f"{info.parameters:,}"),
            ("GFLOPs", f"{info.gflops:.2f}"),
            ("Precision", info.precision),
            ("Threshold", info.threshold),
            *lighting,
            ("Licence", info.licence),
            ("History", "\n".join(info.history) or "untrained"),
        ),
    )
