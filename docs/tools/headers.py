"""Reads the public C headers and their comments, through Doxygen."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, parse

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / 'include' / 'quay'


@dataclass
class Item:
    """A documented name. Its paragraphs have code between backquotes."""

    name: str
    declaration: str
    paragraphs: list[str]
    line: int = 0
    members: list['Item'] = field(default_factory=list)


def header_paths() -> list[Path]:
    return sorted(INCLUDE.glob('*.h'))


def plain_text(element: Element, tag: str) -> str:
    return ''.join(text for child in element.findall(tag) for text in child.itertext())


def marked_text(element: Element) -> str:
    if element.tag in ('computeroutput', 'ref'):
        return '`' + ''.join(element.itertext()) + '`'
    return (element.text or '') + ''.join(marked_text(child) + (child.tail or '') for child in element)


def read_item(element: Element, name: str, declaration: str) -> Item:
    paragraphs = element.findall('briefdescription/para') + element.findall('detaileddescription/para')
    location = element.find('location')
    return Item(name, re.sub(r'\* (?=\w)', '*', ' '.join(declaration.split())),
                [' '.join(marked_text(paragraph).split()) for paragraph in paragraphs],
                0 if location is None else int(location.get('line', 0)))


def read_member(element: Element) -> Item:
    name, kind = plain_text(element, 'name'), element.get('kind')
    if kind == 'enum':
        item = read_item(element, name, f'enum {name}')
        item.members = [read_member(value) for value in element.findall('enumvalue')]
        return item
    if kind == 'define':
        parameters = ', '.join(plain_text(parameter, 'defname') for parameter in element.findall('param'))
        return read_item(element, name, f'#define {name}' + (parameters and f'({parameters})'))
    type_name = ('typedef ' if kind == 'typedef' else '') + plain_text(element, 'type')
    declaration = f'{type_name} {name}{plain_text(element, "argsstring")}'
    return read_item(element, name, declaration.replace('(*', ' (*', 1) if '(*' in type_name else declaration)


def read_compound(xml: Path, reference: Element) -> Item:
    """A header or a struct, with all that it declares, in order."""
    element = parse(xml / f'{reference.get("refid")}.xml').getroot()[0]
    name = plain_text(element, 'compoundname')
    item = read_item(element, name, f'#include <quay/{name}>' if name.endswith('.h') else f'struct {name}')
    members = [read_member(member) for member in element.iter('memberdef')]
    members += [read_compound(xml, struct) for struct in element.findall('innerclass')]
    if element.get('kind') == 'file':
        members.sort(key=lambda member: member.line)
    # A program calls the inline wrapper of a _sized function.
    item.members = [member for member in members if not member.name.endswith('_sized')]
    return item


def read_headers(strict: bool) -> list[Item]:
    """With `strict`, a name without a comment or a reference to nothing is an error."""
    with tempfile.TemporaryDirectory() as output:
        settings = [(HERE / 'Doxyfile').read_text(), f'OUTPUT_DIRECTORY = "{output}"',
                    'INPUT = ' + ' '.join(path.name for path in header_paths()),
                    'WARN_AS_ERROR = ' + ('FAIL_ON_WARNINGS' if strict else 'NO')]
        subprocess.run(['doxygen', '-'], input='\n'.join(settings) + '\n', text=True, cwd=INCLUDE, check=True)
        xml = Path(output) / 'xml'
        files = parse(xml / 'index.xml').findall('compound[@kind="file"]')
        return [read_compound(xml, file) for file in files]
