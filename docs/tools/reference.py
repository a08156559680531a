"""Writes the reference from the headers' comments, as Markdown or as man pages."""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from headers import HERE, Item, header_paths, read_headers

REFERENCE = HERE.parent / 'reference.md'
UMBRELLA = 'quay.h'
# The order of reading. A header that is not named comes last.
ORDER = ['base', 'config', 'pool', 'job', 'lease', 'source', 'task', 'group', 'strand', 'port', 'observe']


def topic(header: Item) -> str:
    return header.name.removesuffix('.h')


def summary(header: Item) -> str:
    return header.paragraphs[0].split('. ')[0].rstrip('.')


def markdown_text(paragraph: str) -> str:
    return re.sub(r'(`[^`]*`)|([<*])', lambda match: match[1] or '\\' + match[2], paragraph)


def markdown_item(item: Item) -> Iterator[str]:
    yield f'### {item.name}\n\n`{item.declaration}`\n'
    yield from (markdown_text(paragraph) + '\n' for paragraph in item.paragraphs)
    if item.members:
        yield '| member | meaning |\n|---|---|'
        for member in item.members:
            meaning = markdown_text(' '.join(member.paragraphs)).replace('|', '\\|')
            yield f'| `{member.declaration}` | {meaning} |'
        yield ''


def markdown(headers: list[Item]) -> Iterator[str]:
    yield '# Reference\n'
    yield ('`<quay/quay.h>` brings in all of these headers. `scripts/reference` generates this page from '
           'their comments, and `man quay` has the same text. The C++ header has [its own page](cpp.md).\n')
    yield '| header | subject |\n|---|---|'
    yield from (f'| [{header.name}](#{topic(header)}h) | {summary(header)} |' for header in headers)
    yield ''
    for header in headers:
        yield f'## {header.name}\n'
        yield from (markdown_text(paragraph) + '\n' for paragraph in header.paragraphs)
        for item in header.members:
            yield from markdown_item(item)


def roff(text: str) -> str:
    """Text that stays text, with its code in bold."""
    return r'\&' + re.sub('`([^`]*)`', r'\\fB\\%\1\\fR', text.replace('\\', r'\e').replace('-', r'\-'))


def man_paragraphs(macro: str, item: Item) -> str:
    return f'\n{macro}\n'.join(map(roff, item.paragraphs))


def man_page(title: str, version: str, header: Item, others: list[Item]) -> Iterator[str]:
    names = ', '.join([title] + [item.name for item in header.members])
    yield f'.TH {title.upper()} 3 "" "Quay {version}" "Quay Manual"\n.nh\n.ad l'
    yield f'.SH NAME\n{roff(names)} \\- {roff(summary(header).replace("`", ""))}'
    yield '.SH SYNOPSIS\n.B #include <quay/quay.h>\n.PP\n' + roff('Link with `pkg-config --libs quay`.')
    yield '.SH DESCRIPTION\n' + man_paragraphs('.PP', header)
    for item in header.members:
        yield f'.PP\n{roff(f"`{item.declaration}`")}\n.RS\n' + man_paragraphs('.PP', item)
        for member in item.members:
            yield f'.TP\n{roff(f"`{member.declaration}`")}\n' + man_paragraphs('.IP', member)
        yield '.RE'
    yield '.SH SEE ALSO'
    for other in others:
        yield f'.TP\n.BR quay\\-{topic(other)} (3)\n{roff(summary(other))}.'


def write_man_pages(umbrella: Item, headers: list[Item], version: str, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / 'quay.3').write_text('\n'.join(man_page('quay', version, umbrella, headers)) + '\n')
    for header in headers:
        title = f'quay-{topic(header)}'
        # The first header has the conventions that every call follows.
        others = [other for other in headers[:1] if other is not header] or headers[1:]
        (folder / f'{title}.3').write_text('\n'.join(man_page(title, version, header, others)) + '\n')
        for item in header.members:
            (folder / f'{item.name}.3').write_text(f'.so man3/{title}.3\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest='command', required=True)
    commands.add_parser('write', help='rewrite docs/reference.md')
    commands.add_parser('check', help='fail unless docs/reference.md is up to date')
    man = commands.add_parser('man', help='write the man pages, and a list of their inputs for Ninja')
    man.add_argument('version')
    man.add_argument('folder', type=Path)
    man.add_argument('depfile', type=Path)
    options = parser.parse_args()

    # A user's Doxygen may warn of more than ours, and that must not fail their build.
    headers = read_headers(strict=options.command != 'man')
    umbrella = next(header for header in headers if header.name == UMBRELLA)
    headers.remove(umbrella)
    headers.sort(key=lambda header: (ORDER + [topic(header)]).index(topic(header)))

    if options.command == 'man':
        write_man_pages(umbrella, headers, options.version, options.folder)
        paths = [*header_paths(), HERE / 'headers.py', HERE / 'Doxyfile']
        inputs = [str(path).replace(' ', '\\ ') for path in paths]
        options.depfile.write_text(f'{options.folder}: {" ".join(inputs)}\n')
    elif options.command == 'write':
        REFERENCE.write_text('\n'.join(markdown(headers)))
    elif REFERENCE.read_text() != '\n'.join(markdown(headers)):
        sys.exit('docs/reference.md is behind the headers. Run scripts/reference.')


if __name__ == '__main__':
    main()
