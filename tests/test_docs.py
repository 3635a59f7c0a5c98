import re
import subprocess
import sys

from hookdeck_mcp._cli.parser import build_parser
from hookdeck_mcp._flags import variables_of
from hookdeck_mcp._options import Options
from hookdeck_mcp_outpost import OutpostSettings
from tests.support.references import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tool_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "scripts/tool_reference.py"], capture_output=True, check=True
    )

    assert (ROOT / "docs/tools.md").read_bytes() == generated.stdout, "Run `make generated`."


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    targets = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    }

    assert [target for target in targets if not target.exists()] == []
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in PAGES[0].read_text()] == []


def test_every_flag_and_variable_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = set(re.findall(r"--[a-z-]+", build_parser().format_help())) - {"--help", "--version"}
    names |= {variable.name for variable in variables_of(Options).values()}
    prefix = OutpostSettings.model_config["env_prefix"]
    names |= {prefix + field.upper() for field in OutpostSettings.model_fields}

    assert [name for name in names if name not in manual] == []
