crates = '/usr/share/cargo/registry'
cargo = find_program('cargo', required: false)
if not cargo.found() or not fs.is_dir(crates)
  subdir_done()
endif

# Cargo writes its lock file beside the manifest, so it gets a copy.
manifest = fs.copyfile('Cargo.toml')
rust_source = fs.copyfile('peers.rs')
rust_peers = custom_target(
  input: [manifest, rust_source],
  output: 'librust_peers.a',
  command: [
    'sh', '-c', '"$@" && cp "$0"/target/release/librust_peers.a "$0"', '@OUTDIR@',
    cargo, 'build', '--release', '--offline', '--quiet',
    '--manifest-path', '@INPUT0@', '--target-dir', '@OUTDIR@/target',
    '--config', 'source.crates-io.replace-with="debian"',
    '--config', 'source.debian.directory="@0@"'.format(crates),
  ],
)
# It takes a minute to compile, so only those who ask for it get it.
drivers += {'rust': {'sources': [files('rayon.c'), rust_peers], 'by_default': false}}
