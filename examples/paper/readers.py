import pandas as pd


def read(folder):
    runs = pd.concat(
        pd.read_csv(folder / f"{kind}.csv").assign(file=f"{kind}.csv", target=kind, kind=kind)
        for kind in ("plain", "gramine")
    )
    return runs.assign(value=runs["blocks"] / runs["seconds"], unit="blocks/s")
