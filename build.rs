//! Builds the browser bundle, and writes the table of compressed assets that the server embeds.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// The package and the output name of each browser bundle. See `doorbuster_app::layout::Bundle`.
const BUNDLES: [(&str, &str); 2] =
    [("doorbuster-hydrate", "doorbuster"), ("doorbuster-hydrate-full", "doorbuster_full")];

/// Names a prefix with `bin/cargo` and `bin/rustc`, which builds the bundle if the active toolchain lacks
/// [`WASM_TARGET`]. `scripts/setup.sh` exports it.
const BROWSER_TOOLCHAIN_VARIABLE: &str = "DOORBUSTER_BROWSER_TOOLCHAIN";

/// Variables that describe the server's build, or a Clippy run, and must not reach the bundle's build.
const SERVER_BUILD_VARIABLE_PREFIXES: [&str; 5] =
    ["CARGO_CFG_", "CARGO_ENCODED_RUSTFLAGS", "CARGO_FEATURE_", "OUT_DIR", "RUSTC_WORKSPACE_WRAPPER"];

/// Variables through which Cargo and rustup select the active toolchain's programs and libraries.
const ACTIVE_TOOLCHAIN_VARIABLES: [&str; 5] =
    ["CARGO", "DYLD_FALLBACK_LIBRARY_PATH", "LD_LIBRARY_PATH", "RUSTDOC", "RUSTUP_TOOLCHAIN"];

struct Asset {
    name: String,
    content: Vec<u8>,
}

fn main() -> Result<()> {
    for input_path in ["app", "domain", "style", "public", "migrations", "Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={input_path}");
    }
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    let mut assets = read_assets(Path::new("style"))?;
    assets.extend(read_assets(Path::new("public"))?);
    // One invocation for each package, because Cargo unifies the features of packages that it builds together.
    for (package, output_name) in BUNDLES {
        if let Some(cargo) = select_browser_cargo()? {
            assets.extend(build_browser_bundle(cargo, package, output_name, &output_directory)?);
            continue;
        }
        let advice = format!("run `rustup target add {WASM_TARGET}`, or build with scripts/run");
        ensure!(env::var("PROFILE")? != "release", "Rust's {WASM_TARGET} target is missing: {advice}");
        println!("cargo::warning=pages will be plain forms, with no live countdown. For the browser bundle, {advice}");
        break;
    }
    write_asset_table(&output_directory, &assets)
}

/// Reads the files in `directory`, except hidden ones, sorted by name.
fn read_assets(directory: &Path) -> Result<Vec<Asset>> {
    let mut assets = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            assets.push(Asset { name, content: fs::read(entry.path())? });
        }
    }
    assets.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(assets)
}

/// Returns the directory in which `rustc` expects the standard library for [`WASM_TARGET`]. It exists only if the
/// target is installed.
fn get_wasm_library_directory(rustc: &Path) -> Result<PathBuf> {
    let output = Command::new(rustc)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()
        .with_context(|| format!("cannot run {}", rustc.display()))?;
    ensure!(output.status.success(), "{} failed: {}", rustc.display(), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// Returns a `cargo` command of the first toolchain that has [`WASM_TARGET`]: the active one, or else the one that
/// [`BROWSER_TOOLCHAIN_VARIABLE`] names.
fn select_browser_cargo() -> Result<Option<Command>> {
    let library_directory = get_wasm_library_directory(Path::new(&env::var("RUSTC")?))?;
    if library_directory.is_dir() {
        return Ok(Some(Command::new(env::var("CARGO")?)));
    }

    println!("cargo::rerun-if-env-changed={BROWSER_TOOLCHAIN_VARIABLE}");
    let Some(prefix) = env::var_os(BROWSER_TOOLCHAIN_VARIABLE).filter(|prefix| !prefix.is_empty()) else {
        // Installing the target creates <rustlib>/<target>/lib, which must trigger a rebuild.
        if let Some(rustlib_directory) = library_directory.ancestors().nth(2) {
            println!("cargo::rerun-if-changed={}", rustlib_directory.display());
        }
        return Ok(None);
    };
    let binary_directory = std::path::absolute(prefix)?.join("bin");
    let rustc = binary_directory.join("rustc");
    let library_directory =
        get_wasm_library_directory(&rustc).with_context(|| format!("{BROWSER_TOOLCHAIN_VARIABLE} is invalid"))?;
    ensure!(
        library_directory.is_dir(),
        "{BROWSER_TOOLCHAIN_VARIABLE}: {} has no {WASM_TARGET} target",
        rustc.display()
    );

    let mut cargo = Command::new(binary_directory.join("cargo"));
    cargo.env("RUSTC", rustc);
    for name in ACTIVE_TOOLCHAIN_VARIABLES {
        cargo.env_remove(name);
    }
    Ok(Some(cargo))
}

/// Returns `<target>/browser`, so that all profiles share one build of the bundle.
///
/// `output_directory` is below `<target>/<profile>/build`, at a depth that depends on Cargo's version. With any other
/// layout, the bundle is built inside `output_directory`.
fn get_browser_target_directory(output_directory: &Path) -> PathBuf {
    let build_directory = output_directory.ancestors().find(|directory| directory.ends_with("build"));
    build_directory.and_then(|directory| directory.ancestors().nth(2)).unwrap_or(output_directory).join("browser")
}

/// Compiles `package` with `cargo`, and returns the WASM module and its JavaScript bindings.
fn build_browser_bundle(
    mut cargo: Command,
    package: &str,
    output_name: &str,
    output_directory: &Path,
) -> Result<Vec<Asset>> {
    for (name, _) in env::vars_os() {
        if SERVER_BUILD_VARIABLE_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let target_directory = get_browser_target_directory(output_directory);
    let status = cargo
        .args(["build", "--locked", "-p", package, "--profile", "wasm", "--target", WASM_TARGET])
        .arg("--target-dir")
        .arg(&target_directory)
        .status()
        .with_context(|| format!("cannot run {}", cargo.get_program().display()))?;
    ensure!(status.success(), "building {package} for {WASM_TARGET} failed with {status}");

    let bindings_directory = output_directory.join("bindings");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target_directory.join(WASM_TARGET).join(format!("wasm/{}.wasm", package.replace('-', "_"))))
        .out_name(output_name)
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&bindings_directory)?;
    [format!("{output_name}.js"), format!("{output_name}_bg.wasm")]
        .into_iter()
        .map(|name| Ok(Asset { content: fs::read(bindings_directory.join(&name))?, name }))
        .collect()
}

/// Writes `assets.rs`, a slice of `(name, [plain, gzip, brotli])`, and sets `ASSETS_VERSION` to a hash of `assets`.
fn write_asset_table(output_directory: &Path, assets: &[Asset]) -> Result<()> {
    let (mut rows, mut version_hasher) = (String::new(), Sha256::new());
    for Asset { name, content } in assets {
        let digest = Sha256::digest(content);
        version_hasher.update(digest);
        // Named by its digest, so that an unchanged asset is not compressed again.
        let path = output_directory.join(hex::encode(digest));
        let (brotli_path, gzip_path) = (path.with_extension("br"), path.with_extension("gz"));
        if !path.exists() {
            let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 11, 22);
            brotli.write_all(content)?;
            fs::write(&brotli_path, brotli.into_inner())?;
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
            gzip.write_all(content)?;
            fs::write(&gzip_path, gzip.finish()?)?;
            fs::write(&path, content)?;
        }
        rows += &format!(
            "({name:?}, [include_bytes!({path:?}), include_bytes!({gzip_path:?}), include_bytes!({brotli_path:?})]),\n"
        );
    }
    println!("cargo::rustc-env=ASSETS_VERSION={}", hex::encode(&version_hasher.finalize()[..6]));
    Ok(fs::write(output_directory.join("assets.rs"), format!("&[{rows}]"))?)
}
