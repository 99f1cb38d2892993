//! What is written between an attribute's parentheses.

use std::fmt::Display;
use std::str::FromStr;

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{Error, LitBool, LitInt, LitStr, Path, Result, Token, parse_quote};

/// Which attribute is being expanded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    Main,
    Test,
}

/// Whose attribute it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Wakeline,
    /// The tokio drop-in's.
    Tokio,
}

/// The runtime to build. Options that contradict each other cannot be expressed.
pub(crate) enum Runtime {
    CurrentThread { paused: bool },
    MultiThread { workers: Option<usize> },
    Seeded { seeds: u64 },
}

pub(crate) struct Options {
    pub(crate) runtime: Runtime,
    pub(crate) facade: Path,
    pub(crate) name: Option<LitStr>,
    pub(crate) is_local: bool,
}

impl Options {
    pub(crate) fn parse(api: Api, entry: Entry, tokens: TokenStream) -> Result<Self> {
        let mut written = Written::default();
        syn::meta::parser(|option| written.add(entry, &option)).parse2(tokens)?;
        let facade = match &written.facade {
            Some(path) => path.parse_with(Path::parse_mod_style)?,
            None if api == Api::Wakeline => parse_quote!(::wakeline),
            // Not `::tokio`: frameworks re-export the crate, and their users import it from there.
            None => parse_quote!(tokio),
        };
        if let Some(seeds) = written.seeds.as_ref().filter(|_| api == Api::Tokio) {
            let message = "`seeds` is only for `#[wakeline::test]`; set `WAKELINE_SEED` instead";
            return Err(Error::new_spanned(seeds, message));
        }
        let runtime = written.runtime(entry)?;
        let is_local = (written.flavor).is_some_and(|flavor| flavor.value() == "local");
        Ok(Self {
            runtime,
            facade,
            name: written.name,
            is_local,
        })
    }
}

/// The options as literals, so that an error can point at one.
#[derive(Default)]
struct Written {
    flavor: Option<LitStr>,
    worker_threads: Option<LitInt>,
    start_paused: Option<LitBool>,
    seeds: Option<LitInt>,
    facade: Option<LitStr>,
    name: Option<LitStr>,
}

impl Written {
    fn add(&mut self, entry: Entry, option: &ParseNestedMeta<'_>) -> Result<()> {
        let name = option.path.require_ident()?.to_string();
        match name.as_str() {
            "flavor" => set(&mut self.flavor, option, "flavor = \"current_thread\""),
            "worker_threads" => set(&mut self.worker_threads, option, "worker_threads = 4"),
            "start_paused" => set(&mut self.start_paused, option, "start_paused = true"),
            "crate" => set(&mut self.facade, option, "crate = \"my_wakeline\""),
            "name" => set(&mut self.name, option, "name = \"ingest\""),
            "seeds" if entry == Entry::Test => set(&mut self.seeds, option, "seeds = 100"),
            "seeds" => Err(option.error("`seeds` is only for `#[wakeline::test]`")),
            "current_thread" | "multi_thread" => {
                Err(option.error(format!("write `flavor = \"{name}\"`")))
            }
            _ => Err(option.error(format!(
                "unknown option `{name}`; the options are `flavor`, `worker_threads`, \
                 `start_paused`, `name`, `crate` and, for tests, `seeds`"
            ))),
        }
    }

    fn runtime(&self, entry: Entry) -> Result<Runtime> {
        let Some(flavor) = &self.flavor else {
            return match entry {
                Entry::Main => self.multi_thread(),
                Entry::Test => self.current_thread(),
            };
        };
        match flavor.value().as_str() {
            "multi_thread" => self.multi_thread(),
            // Any current-thread runtime of ours takes local tasks.
            "current_thread" | "local" => self.current_thread(),
            other => Err(Error::new_spanned(
                flavor,
                format!("unknown flavor {other:?}; write \"current_thread\" or \"multi_thread\""),
            )),
        }
    }

    fn multi_thread(&self) -> Result<Runtime> {
        if let Some(seeds) = &self.seeds {
            let message = "`seeds` needs `flavor = \"current_thread\"`: \
                           a seed cannot fix the order of threads";
            return Err(Error::new_spanned(seeds, message));
        }
        if let Some(paused) = self.start_paused.as_ref().filter(|paused| paused.value) {
            let message = "`start_paused` needs `flavor = \"current_thread\"`";
            return Err(Error::new_spanned(paused, message));
        }
        let workers = self.worker_threads.as_ref();
        let workers = workers.map(|n| positive(n, "worker_threads")).transpose()?;
        Ok(Runtime::MultiThread { workers })
    }

    fn current_thread(&self) -> Result<Runtime> {
        if let Some(workers) = &self.worker_threads {
            let message = "`worker_threads` needs `flavor = \"multi_thread\"`";
            return Err(Error::new_spanned(workers, message));
        }
        match (&self.seeds, &self.start_paused) {
            (Some(_), Some(paused)) if !paused.value => Err(Error::new_spanned(
                paused,
                "`seeds` needs a paused clock; remove `start_paused = false`",
            )),
            (Some(seeds), _) => positive(seeds, "seeds").map(|seeds| Runtime::Seeded { seeds }),
            (None, paused) => {
                let paused = paused.as_ref().is_some_and(|paused| paused.value);
                Ok(Runtime::CurrentThread { paused })
            }
        }
    }
}

fn set<T: Parse>(slot: &mut Option<T>, option: &ParseNestedMeta<'_>, example: &str) -> Result<()> {
    let name = option.path.require_ident()?;
    if slot.is_some() {
        return Err(option.error(format!("`{name}` is given twice")));
    }
    if !option.input.peek(Token![=]) {
        return Err(option.error(format!("`{name}` needs a value, as in `{example}`")));
    }
    let explain = |error: Error| Error::new(error.span(), format!("{error}, as in `{example}`"));
    *slot = Some(option.value()?.parse().map_err(explain)?);
    Ok(())
}

fn positive<N>(literal: &LitInt, name: &str) -> Result<N>
where
    N: FromStr<Err: Display> + PartialEq + From<u8>,
{
    let message = match literal.base10_parse::<N>() {
        Ok(number) if number != N::from(0) => return Ok(number),
        Ok(_) => format!("`{name}` must be at least 1"),
        Err(error) => format!("`{name}` is not a count: {error}"),
    };
    Err(Error::new_spanned(literal, message))
}
