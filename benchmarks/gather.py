"""Copy each paper's page and its figures from results/reproduce to docs/reproduction."""

import re
import shutil
from pathlib import Path

from dbcascade.commands.reproduce import PAGE_NAME

for page_path in Path("results/reproduce").glob(f"*/{PAGE_NAME}"):
    output_directory = Path("docs/reproduction", page_path.parent.name)
    shutil.rmtree(output_directory, ignore_errors=True)
    figure_names = re.findall(r"\]\((.+\.svg)\)", page_path.read_text(encoding="utf-8"))
    for name in [PAGE_NAME, *figure_names]:
        destination = output_directory / name
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(page_path.parent / name, destination)
