//! What each attribute expands to, and what each mistake is told. The facade's tests run the code.

use crate::expand::expand;
use crate::options::Api;
use crate::options::Entry::{self, Main, Test};

const PLAIN: &str = "async fn main() {}";

/// Asserts that the expansion holds `expected`, ignoring spaces, and returns it without them.
#[track_caller]
fn assert_gives(entry: Entry, options: &str, item: &str, expected: &str) -> String {
    let tokens = expand(
        Api::Wakeline,
        entry,
        options.parse().unwrap(),
        item.parse().unwrap(),
    );
    syn::parse2::<syn::File>(tokens.clone()).expect("the expansion is Rust");
    let text = tokens.to_string().replace([' ', '\\'], "");
    assert!(text.contains(&expected.replace(' ', "")), "{tokens}");
    text
}

#[track_caller]
fn assert_refused(entry: Entry, options: &str, item: &str, message: &str) {
    let text = assert_gives(entry, options, item, message);
    assert_eq!(text.matches("compile_error!").count(), 1, "{text}");
}

#[test]
fn options_choose_the_runtime() {
    let cases = [
        (Main, "", "::wakeline::runtime::Builder::new_multi_thread()"),
        (
            Test,
            "",
            "::wakeline::runtime::Builder::new_current_thread()",
        ),
        (Main, r#"flavor = "current_thread""#, "new_current_thread()"),
        (Main, r#"flavor = "local""#, "new_current_thread()"),
        (
            Main,
            "worker_threads = 3,",
            "new_multi_thread().worker_threads(3usize)",
        ),
        (Test, r#"flavor = "multi_thread""#, "new_multi_thread()"),
        (
            Test,
            "start_paused = true",
            "new_current_thread().start_paused(true)",
        ),
        (Test, "start_paused = false", "new_current_thread()"),
        (
            Main,
            r#"crate = "a::b""#,
            "= a::b::runtime::Builder::new_multi_thread()",
        ),
        (
            Test,
            "seeds = 5",
            "new_current_thread().start_paused(true).seed(seed)",
        ),
    ];
    for (entry, options, builder) in cases {
        assert_gives(entry, options, PLAIN, &format!("{builder}.build()"));
    }
}

#[test]
fn a_seeded_test_hands_its_result_to_the_runtime_and_returns_nothing() {
    let item = "async fn it() -> Result<(), E> { Ok(()) }";
    let expected = "fn it() { ::wakeline::runtime::for_each_seed(1000u64, |seed|";
    assert_gives(Test, "seeds = 1_000", item, expected);
}

#[test]
fn attributes_and_the_signature_are_kept() {
    let item = "#[ignore] pub async fn it<T>(t: T) -> T where T: Send { #![allow(x)] t }";
    let expected = "#[ignore] #[::core::prelude::v1::test] \
                    pub fn it<T>(t: T) -> T where T: Send { #![allow(x)]";
    assert_gives(Test, "", item, expected);
}

#[test]
fn the_body_is_told_its_type_where_that_can_be_written() {
    assert_gives(
        Main,
        "",
        "async fn f() -> io::Result<u8> {}",
        "None::<io::Result<u8>>",
    );
    for output in ["!", "impl Termination", "Result<(impl Debug,), E>"] {
        let item = format!("async fn f() -> {output} {{ work() }}");
        assert_gives(Main, "", &item, "async { work() }");
    }
}

#[test]
fn a_bad_option_is_told_what_to_write() {
    let cases = [
        (
            Main,
            "threads = 2",
            "unknown option `threads`; the options are",
        ),
        (
            Main,
            "current_thread",
            r#"write `flavor = "current_thread"`"#,
        ),
        (Main, "flavor", "`flavor` needs a value, as in"),
        (
            Main,
            "flavor = fast",
            "expected string literal, as in `flavor =",
        ),
        (Main, r#"flavor = "fast""#, r#"unknown flavor "fast""#),
        (
            Main,
            "worker_threads = 0",
            "`worker_threads` must be at least 1",
        ),
        (
            Main,
            "worker_threads = -1",
            "`worker_threads` is not a count",
        ),
        (
            Main,
            "worker_threads = 1, worker_threads = 2",
            "is given twice",
        ),
        (
            Main,
            "start_paused = true",
            r#"needs `flavor = "current_thread"`"#,
        ),
        (Main, "seeds = 1", "`seeds` is only for `#[wakeline::test]`"),
        (Main, r#"crate = "1""#, "expected identifier"),
        (
            Test,
            "worker_threads = 2",
            r#"needs `flavor = "multi_thread"`"#,
        ),
        (Test, "seeds = 0", "`seeds` must be at least 1"),
        (
            Test,
            "seeds = 1, start_paused = false",
            "needs a paused clock",
        ),
        (
            Test,
            r#"seeds = 1, flavor = "multi_thread""#,
            "the order of threads",
        ),
    ];
    for (entry, options, message) in cases {
        assert_refused(entry, options, PLAIN, message);
    }
}

#[test]
fn a_bad_item_is_told_why() {
    let cases = [
        (Main, "fn main() {}", "this function must be `async`"),
        (Main, "struct Main;", "this attribute goes on an `async fn`"),
        (
            Main,
            "async fn main(n: u8) {}",
            "`main` cannot take arguments",
        ),
        (
            Test,
            "#[test] async fn it() {}",
            "remove the second attribute",
        ),
        (
            Test,
            "#[::core::prelude::v1::test] async fn it() {}",
            "the second",
        ),
    ];
    for (entry, item, message) in cases {
        assert_refused(entry, "", item, message);
    }
}
