//! The tests of unsafe code, under AddressSanitizer and LeakSanitizer or under ThreadSanitizer.

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::Utf8Path;
use xshell::cmd;

use crate::workspace::{TLS_RING, Workspace, directory, features, run_some_tests, select};

/// Their tests are what exercises the unsafe code of wakeline-core.
const ALWAYS: &[&str] = &["wakeline-executor", "wakeline"];

/// ThreadSanitizer holds a signal back until its thread calls into libc, which a thread that is
/// parked never does. So the tests that wait for one would hang.
const SKIP_SIGNALS: &[&str] = &["--skip=signal", "--skip=sigchld"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Look for data races instead, with ThreadSanitizer (needs nightly's rust-src)
    #[arg(long)]
    thread: bool,
    /// The rustup toolchain to use
    #[arg(long, default_value = "nightly")]
    toolchain: String,
    /// Test only these crates
    #[arg(short, long)]
    package: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let (sh, toolchain) = (&workspace.sh, &args.toolchain);
    let host = cmd!(sh, "rustup run {toolchain} rustc --print host-tuple")
        .read()
        .with_context(|| format!("sanitizers need `rustup toolchain install {toolchain}`"))?;
    let (sanitizer, build_std, skips) = if args.thread {
        require_rust_src(workspace, toolchain)?;
        ("thread", Some("-Zbuild-std"), SKIP_SIGNALS)
    } else {
        ("address", None, &[][..])
    };

    let mut packages = Vec::new();
    for package in workspace.libraries() {
        let wanted = match &args.package[..] {
            [] => {
                ALWAYS.contains(&package.name.as_str())
                    || has_unsafe(&directory(package).join("src"))?
            }
            named => named.contains(&package.name),
        };
        packages.extend(wanted.then_some(package));
    }
    ensure!(!packages.is_empty(), "no such library: {:?}", args.package);
    let features = features(packages.iter().copied(), &[TLS_RING]);
    let packages = select(packages);

    // Naming the target keeps the sanitizer out of build scripts and procedural macros.
    let target = workspace.side_target_dir(&format!("sanitize-{sanitizer}"));
    let command = cmd!(
        sh,
        "rustup run {toolchain} cargo test {build_std...} {packages...} {features} --tests
            --no-fail-fast --target {host} --target-dir {target} -- --quiet {skips...}"
    );
    // A blocking pool keeps the handles of retired threads for a while, which is no leak.
    let suppressions = workspace.root().join("xtask/tsan.supp");
    let tsan_options = format!("report_thread_leaks=0:suppressions='{suppressions}'");
    run_some_tests(
        command
            .env("RUSTFLAGS", format!("-Zsanitizer={sanitizer}"))
            .env("TSAN_OPTIONS", tsan_options)
            .env(
                "ASAN_OPTIONS",
                "detect_leaks=1:detect_stack_use_after_return=1",
            ),
    )
}

/// ThreadSanitizer cannot see the locks of a standard library that was built without it.
fn require_rust_src(workspace: &Workspace, toolchain: &str) -> Result<()> {
    let sysroot = cmd!(workspace.sh, "rustup run {toolchain} rustc --print sysroot").read()?;
    let source = Utf8Path::new(&sysroot).join("lib/rustlib/src/rust/library");
    ensure!(
        source.exists(),
        "ThreadSanitizer needs `rustup component add rust-src --toolchain {toolchain}`"
    );
    Ok(())
}

/// Whether `path` is, or holds, Rust source with unsafe code.
fn has_unsafe(path: &Utf8Path) -> Result<bool> {
    if path.extension() == Some("rs") {
        let source = std::fs::read_to_string(path)?;
        let forms = ["unsafe {", "unsafe fn", "unsafe impl", "unsafe extern"];
        return Ok(forms.iter().any(|form| source.contains(form)));
    }
    if path.is_dir() {
        for entry in path.read_dir_utf8()? {
            if has_unsafe(entry?.path())? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
