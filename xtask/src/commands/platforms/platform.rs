//! The tools that build and run programs for each platform.

use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use crate::workspace::Workspace;

/// Where Debian's cross packages put aarch64's C library.
const AARCH64_ROOT: &str = "/usr/aarch64-linux-gnu";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Platform {
    Windows,
    Aarch64,
}

impl Platform {
    pub(super) fn target(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }

    pub(super) fn c_compiler(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-w64-mingw32-gcc",
            Self::Aarch64 => "aarch64-linux-gnu-gcc",
        }
    }

    pub(super) fn runner(self) -> &'static str {
        match self {
            Self::Windows => "wine",
            Self::Aarch64 => "qemu-aarch64",
        }
    }

    pub(super) fn has_std(self, sysroot: &Path) -> bool {
        sysroot.join("lib/rustlib").join(self.target()).exists()
    }

    /// What is not installed, each with the way to get it.
    pub(super) fn missing(self, workspace: &Workspace, sysroot: &Path) -> Vec<String> {
        let packages = match self {
            Self::Windows => ["gcc-mingw-w64-x86-64-win32", "wine wine64"],
            Self::Aarch64 => ["gcc-aarch64-linux-gnu libc6-dev-arm64-cross", "qemu-user"],
        };
        let mut missing = Vec::new();
        for (program, packages) in [self.c_compiler(), self.runner()].into_iter().zip(packages) {
            if cmd!(workspace.sh, "{program} --version").output().is_err() {
                missing.push(format!(
                    "{program}: on Debian, `apt-get install {packages}`"
                ));
            }
        }
        if !self.has_std(sysroot) && !sysroot.join("lib/rustlib/src/rust/library").exists() {
            let target = self.target();
            missing.push(format!(
                "std for {target}: `rustup target add {target}`, or pass `--sysroot` a Rust \
                 installation that has it or rust-src"
            ));
        }
        missing
    }

    /// Sets up what the runner needs, and returns its environment.
    pub(super) fn prepare(self, workspace: &Workspace) -> Result<Vec<(&'static str, String)>> {
        if self == Self::Aarch64 {
            return Ok(vec![
                ("QEMU_LD_PREFIX", AARCH64_ROOT.into()),
                // For the tests that run their own binary again.
                ("WAKELINE_TESTKIT_RUNNER", self.runner().into()),
            ]);
        }
        let (sh, cc) = (&workspace.sh, self.c_compiler());
        let wine = workspace.side_target_dir("platforms").join("wine");
        let libraries = wine.join("libraries");
        sh.create_dir(&libraries)?;
        cmd!(
            sh,
            "{cc} -shared xtask/programs/process_prng.c -ladvapi32 -o {libraries}/bcryptprimitives.dll"
        )
        .run()?;
        let environment = vec![
            (
                "WINEPREFIX",
                sh.create_dir(wine.join("prefix"))?.display().to_string(),
            ),
            ("WINEPATH", format!("Z:{libraries}")),
            ("WINEDEBUG", "-all".into()),
            // Or a new prefix offers to download Mono and Gecko, and adds to the user's menus.
            (
                "WINEDLLOVERRIDES",
                "mscoree=;mshtml=;winemenubuilder.exe=".into(),
            ),
        ];
        // Debian's server exits with its last client, and a program that starts just then fails.
        // This one stays for a few seconds. Starting it fails, harmlessly, if one is still there.
        for start in [
            cmd!(sh, "wineserver -p10").ignore_status(),
            cmd!(sh, "wine wineboot"),
        ] {
            start
                .envs(environment.clone())
                .ignore_stdout()
                .ignore_stderr()
                .run()?;
        }
        Ok(environment)
    }
}
