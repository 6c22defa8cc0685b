//! Tells `src/page.rs` which folder holds the gzipped browser client: the committed bundle, or with
//! the `web` feature a fresh build for wasm.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // This is relative to `src/page.rs`.
    #[cfg(not(feature = "web"))]
    println!("cargo::rustc-env=BALLPIT_PAGE_DIR=page");
    #[cfg(feature = "web")]
    match web::build() {
        Ok(folder) => println!("cargo::rustc-env=BALLPIT_PAGE_DIR={}", folder.display()),
        Err(error) => println!("cargo::error=cannot build the browser client: {error:#}"),
    }
}

#[cfg(feature = "web")]
mod web {
    use std::{
        env,
        fs::{self, File},
        io::Write,
        path::{Path, PathBuf},
        process::{Command, Stdio},
    };

    use anyhow::{Context, Result, ensure};
    use flate2::{Compression, write::GzEncoder};
    use serde_json::Value;

    const TARGET: &str = "wasm32-unknown-unknown";
    /// For a Rust that cannot add the target: the folder of another one, which has it.
    const TOOLCHAIN: &str = "BALLPIT_WASM_TOOLCHAIN";

    /// Where `cargo` or `rustc` is.
    fn tool(name: &str) -> Result<PathBuf> {
        Ok(match env::var_os(TOOLCHAIN) {
            Some(folder) => Path::new(&folder).join("bin").join(name),
            None => env::var(name.to_uppercase())?.into(),
        })
    }

    /// Gives the folder of the gzipped files.
    pub fn build() -> Result<PathBuf> {
        for source in ["client", "protocol", "Cargo.toml", "Cargo.lock"] {
            println!("cargo::rerun-if-changed={source}");
        }
        let out = PathBuf::from(env::var("OUT_DIR")?);
        println!("cargo::rerun-if-env-changed={TOOLCHAIN}");
        let advice = "it takes the whole repository, so install with --git or --path";
        ensure!(Path::new("client/web").is_dir(), advice);
        ensure!(rustc_folder("target-libdir")?.is_dir(), "run `rustup target add {TARGET}` first");
        let miniquad = miniquad_folder()?;
        let wasm = compile(&out, miniquad.parent().context("miniquad is in no folder")?)?;
        for (name, source) in [
            ("index.html", "client/web/index.html".into()),
            ("ballpit.js", "client/web/ballpit.js".into()),
            // The JavaScript half of miniquad, from the very release that was compiled.
            ("gl.js", miniquad.join("js/gl.js")),
            ("ballpit.wasm", wasm),
        ] {
            let bytes = fs::read(&source).with_context(|| source.display().to_string())?;
            let file = File::create(out.join(format!("{name}.gz")))?;
            let mut encoder = GzEncoder::new(file, Compression::best());
            encoder.write_all(&bytes)?;
            encoder.finish()?;
        }
        Ok(out)
    }

    /// What `rustc --print` says of the wasm target.
    fn rustc_folder(name: &str) -> Result<PathBuf> {
        let output =
            Command::new(tool("rustc")?).args(["--print", name, "--target", TARGET]).output()?;
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }

    fn cargo() -> Result<Command> {
        let mut cargo = Command::new(tool("cargo")?);
        cargo.env("RUSTC", tool("rustc")?).stderr(Stdio::inherit());
        // These were meant for the host's processor, or for clippy.
        for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
            cargo.env_remove(name);
        }
        Ok(cargo)
    }

    fn stdout(cargo: &mut Command) -> Result<Vec<u8>> {
        let output = cargo.output()?;
        ensure!(output.status.success(), "cargo failed; `cargo build -vv` shows why");
        Ok(output.stdout)
    }

    fn miniquad_folder() -> Result<PathBuf> {
        let args = ["metadata", "--locked", "--format-version=1", "--filter-platform", TARGET];
        let metadata: Value = serde_json::from_slice(&stdout(cargo()?.args(args))?)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let miniquad = packages.find(|package| package["name"] == "miniquad");
        let manifest = miniquad.and_then(|package| package["manifest_path"].as_str());
        Ok(Path::new(manifest.context("miniquad is not a dependency")?).with_file_name(""))
    }

    /// Gives the wasm file. `dependencies` is the folder that holds each dependency's source.
    fn compile(out: &Path, dependencies: &Path) -> Result<PathBuf> {
        let mut cargo = cargo()?;
        cargo.args(["rustc", "--locked", "--package=ballpit-client", "--example=ballpit-web"]);
        cargo.args(["--features=web", "--profile=web", "--target", TARGET]);
        // The outer build holds the lock on its own folder. This one is not in `out`, which differs
        // between checking and building: each would compile everything again.
        let folder = out.ancestors().nth(3).unwrap_or(out).join("web");
        cargo.arg("--target-dir").arg(&folder).env("CARGO_BUILD_BUILD_DIR", &folder);
        // What miniquad leaves undefined, its JavaScript supplies.
        cargo.args(["--", "-Clink-arg=--allow-undefined"]);

        // Panic messages name source files, which would give away the builder's folders. Of the
        // prefixes that match a path, rustc takes the last.
        let prefixes = [
            (env::current_dir()?, "ballpit"),
            (folder.clone(), "target"),
            (rustc_folder("sysroot")?, "rust"),
            (dependencies.to_owned(), "crates"),
        ];
        let flags =
            prefixes.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
        stdout(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;
        Ok(folder.join(TARGET).join("web/examples/ballpit-web.wasm"))
    }
}
