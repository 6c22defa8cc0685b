//! Fingerprints this crate's code, for `stream::RELEASE`.
//!
//! A format number would have to be raised by hand, and could be forgotten. The stream embeds types
//! from all over this crate, so the fingerprint covers all of its code. Comments, line ends and the
//! folder that it is built in make no difference.

use std::{fs, io, path::Path};

use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = Xxh3::new();
    hash_code(Path::new("src"), &mut hasher)?;
    println!("cargo::rustc-env=PROTOCOL_FINGERPRINT={:08x}", hasher.digest() as u32);
    Ok(())
}

fn hash_code(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_for_each(|path| hash_code(path, hasher));
    }
    if path.extension().is_some_and(|extension| extension == "rs") {
        let text = fs::read_to_string(path)?;
        let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        code.for_each(|line| hasher.update(line.as_bytes()));
    }
    Ok(())
}
