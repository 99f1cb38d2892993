//! Makes each Markdown file the documentation of an item, so that no page can be left out.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const PAGES: [&str; 4] = [
    "README.md",
    "docs/**/*.md",
    "crates/*/README.md",
    "examples/*/README.md",
];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let escaped_root = glob::Pattern::escape(&root.to_string_lossy());
    let mut items = String::new();
    for pattern in PAGES {
        for page in glob::glob(&format!("{escaped_root}/{pattern}"))? {
            let page = page?;
            let name = page
                .strip_prefix(&root)?
                .to_string_lossy()
                .replace(|c: char| !c.is_alphanumeric(), "_");
            writeln!(
                items,
                "#[doc = include_str!({page:?})]\nmod {} {{}}",
                name.to_lowercase()
            )?;
        }
    }
    for path in ["README.md", "docs", "crates", "examples"] {
        println!("cargo::rerun-if-changed={}", root.join(path).display());
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("pages.rs"),
        items,
    )?)
}
