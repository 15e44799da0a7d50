"""MkDocs hooks that let the same Markdown serve the repository and the site."""

import re
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

TOP_PAGES = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages at the top of the repository, as if they stood in `docs`."""
    for name in TOP_PAGES:
        text = (Path(config.docs_dir).parent / name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Put a blank line for each marker of tables.py, and lead links to the top pages."""
    markdown = re.sub(r"^<!-- (table: .*|end) -->$", "", markdown, flags=re.MULTILINE)
    for name in TOP_PAGES:
        markdown = markdown.replace(f"../{name}", name)
    return markdown


class MountAgents(griffe.Extension):
    """Show the API reference that the top folder `agents` installs as `psych_envs.agents`."""

    def on_package(self, *, pkg: griffe.Module, loader: griffe.GriffeLoader, **_: object) -> None:
        """Read the folder's modules into the package, without importing them."""
        if pkg.name == "psych_envs":
            folder = pkg.filepath.parents[1] / "agents"
            agents = griffe.Module("agents", filepath=folder / "__init__.py")
            pkg.set_member("agents", agents)
            for path in folder.glob("[!_]*.py"):
                code = path.read_text(encoding="utf-8")
                options = {"parent": agents, "docstring_parser": loader.docstring_parser}
                module = griffe.visit(
                    path.stem, path, code, extensions=loader.extensions, **options
                )
                agents.set_member(path.stem, module)
