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

const NO_VFORK: &str = "qemu turns vfork into fork, so std does not learn that exec failed";
const NO_LINES: &str = "these builds have no line tables";
const NO_EXTRA_ROOTS: &str = "Wine 8 refuses a certificate chain engine with roots of its own";

const SKIPS: &[Skip] = &[
    Skip {
        platform: Platform::Aarch64,
        package: "tokio",
        tests: "a_failed_start_has_the_systems_error_code",
        reason: NO_VFORK,
    },
    Skip {
        platform: Platform::Aarch64,
        package: "wakeline-io",
        tests: "a_missing_program_is_named",
        reason: NO_VFORK,
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline",
        tests: "a_traced_dump_has_the_line",
        reason: NO_LINES,
    },
    Skip {
        platform: Platform::Aarch64,
        package: "wakeline",
        tests: "a_traced_dump_has_the_line",
        reason: NO_LINES,
    },
    Skip {
        platform: Platform::Aarch64,
        package: "wakeline",
        tests: "is_stuck_prints_the_line",
        reason: NO_LINES,
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline-compat",
        tests: "as_its_thread_exits",
        reason: "Windows runs a thread-local's destructor under the loader lock, where a join never ends",
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline-http",
        tests: "an_extra_root_joins_the_systems",
        reason: NO_EXTRA_ROOTS,
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline-http",
        tests: "a_bad_certificate_is_an_error",
        reason: NO_EXTRA_ROOTS,
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline-io",
        tests: "paths_are_created_moved_and_removed",
        reason: "the same calls of std fail under Wine",
    },
    Skip {
        platform: Platform::Windows,
        package: "wakeline-io",
        tests: "a_reset_wakes_a_waiting_reader",
        reason: "Wine does not report the reset, to tokio either",
    },
];
