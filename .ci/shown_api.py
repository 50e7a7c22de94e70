"""Fails if an item that a release's docs name is gone from today's API, or has another signature.

Usage: shown_api.py OLD_RUSTDOC NEW_RUSTDOC PAGE...

cargo-semver-checks cannot do this: it follows no re-export into another crate, and it holds every public item.
"""

import html
import re
import sys
from pathlib import Path

# The kind, the name and the declaration of a member, in one of rustdoc's pages.
MEMBER = re.compile(
    r'id="(method|tymethod|variant|structfield|associatedconstant)\.(\w+)(?:-\d+)?" class="([^"]*)"'
    r'.*?(?:class="code-header">(.*?)</h\d>|<code>(.*?)</code>)',
    re.DOTALL,
)
TRAIT = re.compile(r'<section id="impl-([A-Z]\w*)[^"]*-for-')
FUNCTION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)


def plain(markup: str) -> str:
    """A declaration with no tags, and none of the white space or commas that depend on its length."""
    text = html.unescape(re.sub(r"<[^>]*>", "", markup))
    return re.sub(r"\s+|,\s*(?=[)}]|$)", "", text)


def api(root: Path) -> dict[tuple[str, ...], str]:
    """The declaration of each item and member, by its path."""
    found: dict[tuple[str, ...], str] = {}
    for page in root.rglob("*.*.html"):
        kind, name, _ = page.name.split(".")
        text = page.read_text().split('id="blanket-implementations"')[0]
        if 'http-equiv="refresh"' in text:
            continue
        path = (*page.relative_to(root).parent.parts, name)
        declared = FUNCTION.search(text)
        found[path] = plain(declared[1]) if declared and kind == "fn" else kind
        for _, member, classes, header, code in MEMBER.findall(text):
            if "trait-impl" not in classes:
                found[(*path, member)] = plain(header or code).replace("Self", name)
        for trait in TRAIT.findall(text):
            found[(*path, "impl", trait)] = ""
    return found


def shown(pages: list[Path]) -> set[str]:
    """The words that these pages have in code, inline or in blocks."""
    text = "\n".join(page.read_text() for page in pages)
    code = re.findall(r"```rust.*?```|```.*?```|`[^`]+`", text, re.DOTALL)
    return {word for part in code if part.startswith("```rust") or "```" not in part for word in re.findall(r"\w+", part)}


def main() -> int:
    old, new, *pages = map(Path, sys.argv[1:])
    before, now, words = api(old), api(new), shown(pages)
    # A method is called without the name of its type, so a member counts by its own name.
    held = [path for path in before if path[-3 if "impl" in path else -1] in words]
    broken = [path for path in held if now.get(path) != before[path]]
    for path in sorted(broken):
        print(f"{'::'.join(path)} was `{before[path]}`, and is `{now.get(path, 'gone')}`")
    print(f"the docs show {len(held)} of {len(before)} items, and {len(broken)} of those have changed")
    return int(bool(broken) or not held)


if __name__ == "__main__":
    sys.exit(main())
