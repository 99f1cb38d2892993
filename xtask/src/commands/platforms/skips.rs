//! The tests that an emulator can't run, and why. A skip that matches no test is an error.

use super::Platform;

pub(super) struct Skip {
    platform: Platform,
    package: &'static str,
    /// A part of the name of each test, in the package's `it` binary.
    pub(super) tests: &'static str,
    pub(super) reason: &'static str,
}

pub(super) fn of(
    platform: Platform,
    package: &str,
    suite: &str,
) -> impl Iterator<Item = &'static Skip> {
    let applies =
        move |skip: &&Skip| (skip.platform, skip.package, "it") == (platform, package, suite);
    SKIPS.iter().filter(applies)
}

const SKIPS: &[Skip] = &[];
