//! With the `web` feature: builds the browser client for wasm, and compresses it and its page for
//! `src/page.rs` to embed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "web")]
    if let Err(error) = web::build() {
        println!("cargo::error=cannot build the browser client: {error:#}");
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

    pub fn build() -> Result<()> {
        for source in ["client", "protocol", "Cargo.toml", "Cargo.lock"] {
            println!("cargo::rerun-if-changed={source}");
        }
        let out = PathBuf::from(env::var("OUT_DIR")?);
        println!("cargo::rerun-if-env-changed={TOOLCHAIN}");
        let advice = "it takes the whole repository, so install with --git or --path";
        ensure!(Path::new("client/web").is_dir(), advice);
        check_target()?;
        let (wasm, miniquad) = compile(&out)?;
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
        Ok(())
    }

    fn check_target() -> Result<()> {
        let mut rustc = Command::new(tool("rustc")?);
        let folder = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
        let is_installed = Path::new(String::from_utf8(folder)?.trim()).is_dir();
        ensure!(is_installed, "run `rustup target add {TARGET}` first");
        Ok(())
    }

    /// Gives the wasm file, and the folder of miniquad's source.
    fn compile(out: &Path) -> Result<(PathBuf, PathBuf)> {
        let mut cargo = Command::new(tool("cargo")?);
        cargo.env("RUSTC", tool("rustc")?);
        cargo.args(["rustc", "--locked", "--message-format=json-render-diagnostics"]);
        cargo.args(["--package=ballpit-client", "--example=ballpit-web", "--features=web"]);
        cargo.args(["--profile=web", "--target", TARGET]);
        // The outer build holds the lock on its own folder. This one is not in `out`, which differs
        // between checking and building: each would compile everything again.
        let folder = out.ancestors().nth(3).unwrap_or(out).join("web");
        cargo.arg("--target-dir").arg(&folder).env("CARGO_BUILD_BUILD_DIR", &folder);
        // What miniquad leaves undefined, its JavaScript supplies.
        cargo.args(["--", "-Clink-arg=--allow-undefined"]);
        // These were meant for the host's processor, or for clippy.
        for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
            cargo.env_remove(name);
        }
        let output = cargo.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "cargo failed; `cargo build -vv` shows why");

        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        let messages: Vec<Value> = messages.collect::<Result<_, _>>()?;
        let find = |target: &str, key: &str| {
            let built = messages.iter().filter(|message| message["target"]["name"] == target);
            let path = built.filter_map(|message| message[key].as_str()).next_back();
            path.map(PathBuf::from).with_context(|| format!("cargo did not build {target}"))
        };
        Ok((
            find("ballpit-web", "executable")?,
            find("miniquad", "manifest_path")?.with_file_name(""),
        ))
    }
}
