"""The manual's links, which go stale when a heading or a file is renamed, and its device tree."""

import re

import pytest
from support import ROOT, example, rig, run, with_fragment


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda it: it.name
)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https://)([^)]+)\)", prose(page))
    assert [it for it in links if not leads_somewhere(page, it)] == []


def test_the_uio_node_compiles_into_a_krias_tree_and_gets_its_interrupt_controller(tmp_path):
    kria = rig("fetch-linux") / "trees/zynqmp-kv260.dtb"
    tree = with_fragment(kria, example("docs/board.md", "dts"), tmp_path)
    parent = run("fdtget", tree, "/engine@a0000000", "interrupt-parent").stdout
    assert parent == run("fdtget", tree, "/axi/interrupt-controller@f9010000", "phandle").stdout
