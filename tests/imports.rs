//! The modules of the server and of the engine import each other without a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// A module's path below its crate's root.
type Module = Vec<String>;

/// The code of each module in `folder`, without its comments and its unit tests.
fn read_modules(folder: &Path, parent: &[String], modules: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = (name != "mod" && name != "lib").then_some(name);
        let module: Module = parent.iter().cloned().chain(own).collect();
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if module.last().is_none_or(|name| name != "tests") {
            let text = fs::read_to_string(path).unwrap();
            let code = text.lines().take_while(|line| !line.starts_with("mod tests {"));
            let code = code.map(|line| line.split("//").next().unwrap());
            modules.insert(module, code.collect::<Vec<_>>().join("\n"));
        }
    }
}

/// Adds the paths of the `use` tree at the start of `code` to `paths`, and returns what follows it.
fn expand<'a>(code: &'a str, mut prefix: Module, paths: &mut Vec<Module>) -> &'a str {
    let mut rest = code.trim_start();
    if rest.starts_with('{') {
        while !rest.starts_with('}') {
            rest = expand(&rest[1..], prefix.clone(), paths);
            rest = &rest[rest.find([',', '}']).unwrap()..];
        }
        return &rest[1..];
    }
    let (name, rest) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
    match name {
        "" => return rest,
        "crate" => prefix.clear(),
        "super" => drop(prefix.pop()),
        "self" => {}
        name => prefix.push(name.to_owned()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => return expand(rest, prefix, paths),
        None => paths.push(prefix),
    }
    rest
}

/// The imports that lie on a circle. One between folders counts as that of the folders themselves.
fn circles(modules: &BTreeMap<Module, String>) -> BTreeSet<(Module, Module)> {
    let mut imports = BTreeSet::new();
    for (module, code) in modules {
        let mut paths = Vec::new();
        for (start, _) in
            ["crate::", "super::", "self::"].iter().flat_map(|s| code.match_indices(s))
        {
            if !code[..start].ends_with("::") {
                expand(&code[start..], module.clone(), &mut paths);
            }
        }
        for mut target in paths {
            while !modules.contains_key(&target) {
                target.pop();
            }
            let shared = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
            let [from, to] =
                [module, &target].map(|path| path[..path.len().min(shared + 1)].to_vec());
            if from != to {
                imports.insert((from, to));
            }
        }
    }
    // An import is on no circle if its target imports nothing, or nothing imports its source.
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| {
            before.iter().any(|(next, _)| next == to) && before.iter().any(|(_, last)| last == from)
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn the_server_and_the_engine_have_no_circle_of_imports() {
    for folder in ["server/src", "server/physics/src"] {
        let mut modules = BTreeMap::new();
        read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &[], &mut modules);
        assert_eq!(circles(&modules), BTreeSet::new(), "in {folder}");
    }
}

#[test]
fn a_circle_between_folders_or_with_a_parent_is_found() {
    let count = |files: &[(&str, &str)]| {
        let module = |path: &str| path.split_terminator('/').map(str::to_owned).collect();
        circles(&files.iter().map(|(path, code)| (module(path), code.to_string())).collect()).len()
    };
    let tree =
        [("", ""), ("a", "use self::x::X;"), ("a/x", "use crate::{b::{self, B}};"), ("b", "")];
    assert_eq!(count(&tree), 0);
    assert_eq!(count(&[&tree[..], &[("b/y", "fn f(_: crate::a::A) {}")]].concat()), 2);
    assert_eq!(count(&[&tree[..], &[("a/x", "use super::A;")]].concat()), 2);
}
