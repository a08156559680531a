"""Compiles every C and C++ block of the manual, and runs those that have a main."""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT, LIBRARY = (Path(argument).resolve() for argument in sys.argv[1:])
CXX = ['c++', '-xc++', '-std=c++17']
COMPILERS = {'c': ['cc', '-xc'], 'cpp': CXX, 'c++': CXX}
# A block may show a function that nothing calls, and a callback need not use all that it is given.
WARNINGS = ['-Wall', '-Wextra', '-Werror', '-Wno-unused-function', '-Wno-unused-parameter']
LINK = [f'-L{LIBRARY.parent}', f'-Wl,-rpath,{LIBRARY.parent}', '-lquay']
BLOCK = re.compile(r'^( *)``` *(\S*).*\n((?:.*\n)*?)\1```', re.MULTILINE)


def blocks():
    for page in sorted([*ROOT.glob('*.md'), *ROOT.glob('docs/*.md')]):
        text = page.read_text()
        for match in BLOCK.finditer(text):
            if match[2].lower() in COMPILERS:
                line = text.count('\n', 0, match.start(3)) + 1
                yield page.relative_to(ROOT), line, match[2].lower(), match[3]


def check(block):
    """None, or what went wrong."""
    page, line, language, code = block
    with tempfile.TemporaryDirectory() as folder:
        build = [*COMPILERS[language], *WARNINGS, f'-I{ROOT}/include', '-', '-o', 'block']
        if re.search(r'^ *int main\(', code, re.MULTILINE):
            commands = [build + LINK, ['./block']]
        else:
            commands = [build + ['-c']]
        for command in commands:
            result = subprocess.run(command, input=f'#line {line} "{page}"\n{code}', text=True, cwd=folder,
                                    capture_output=True, timeout=60)
            if result.returncode:
                return f'{page}:{line}: {command[0]} gave {result.returncode}\n{result.stdout}{result.stderr}'
    return None


found = list(blocks())
with ThreadPoolExecutor(os.cpu_count()) as pool:
    faults = [fault for fault in pool.map(check, found) if fault]
print(*faults, f'{len(found)} blocks, {len(faults)} failed', sep='\n')
sys.exit(bool(faults) or not found)
