//! `select!`.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use wakeline_core::{budget, random, wait};

/// Awaits several futures concurrently, and runs the handler of the first whose output matches its
/// pattern. The others are cancelled.
///
/// ```text
/// select! {
///     biased;                                          // optional
///     #[cfg(..)]                                       // optional, on any branch
///     <pattern> = <future>, if <condition> => <handler>,   // `, if ..` is optional
///     else => <expression>,                            // optional
/// }
/// ```
///
/// 1. Every condition is evaluated. A false one disables its branch.
/// 2. Every future expression, which may be any [`IntoFuture`], is evaluated, even in a disabled
///    branch.
/// 3. The enabled futures are polled. An output that does not match its pattern is dropped, and
///    disables its branch.
/// 4. At the first match all the futures are dropped, and then the handler runs. It may therefore
///    use what they borrowed, and may `.await`, `return`, `break` or use `?`.
/// 5. If every branch is disabled, `else` runs.
///
/// Each poll starts at a random branch, so a busy one cannot starve the rest; on a seeded runtime
/// the seed decides. With `biased;` every poll goes from top to bottom. There may be 96 branches,
/// counting those that a `cfg` removes.
///
/// # Panics
///
/// If every branch is disabled and there is no `else`.
///
/// # Cancel safety
///
/// The futures that lose are dropped, along with whatever progress they held. In a loop, use
/// futures that are documented as cancel safe, or pin one outside the loop and select on `&mut` it.
///
/// ```
/// # use wakeline_combinators::{StreamExt, select, stream};
/// # futures::executor::block_on(async {
/// let (mut odd, mut even) = (stream::iter([1, 3]), stream::iter([2, 4]));
/// let mut sum = 0;
/// loop {
///     select! {
///         Some(n) = odd.next() => sum += n,
///         Some(n) = even.next() => sum += n,
///         else => break,
///     }
/// }
/// assert_eq!(sum, 10);
/// # });
/// ```
#[macro_export]
macro_rules! select {
    ($(biased;)?) => {
        ::core::compile_error!("select! needs at least one branch")
    };
    ($(biased;)? else => $otherwise:expr $(,)?) => {{ $otherwise }};
    (biased; $($branches:tt)*) => {
        $crate::__select!(@start true $($branches)*)
    };
    ($($branches:tt)*) => {
        $crate::__select!(@start false $($branches)*)
    };
}

/// Takes: whether it is biased, the unused variant names, the branches so far, their variables in
/// reverse, and the tokens that remain. A branch costs one step, to stay inside the compiler's
/// recursion limit; that is why its three spellings each have a whole rule.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@start $biased:literal $($rest:tt)*) => {
        $crate::__select!($biased [
            B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11 B12 B13 B14 B15 B16 B17 B18 B19 B20 B21 B22 B23
            B24 B25 B26 B27 B28 B29 B30 B31 B32 B33 B34 B35 B36 B37 B38 B39 B40 B41 B42 B43 B44 B45
            B46 B47 B48 B49 B50 B51 B52 B53 B54 B55 B56 B57 B58 B59 B60 B61 B62 B63
            B64 B65 B66 B67 B68 B69 B70 B71 B72 B73 B74 B75 B76 B77 B78 B79 B80 B81 B82 B83 B84 B85
            B86 B87 B88 B89 B90 B91 B92 B93 B94 B95
        ] [] [] $($rest)*)
    };

    // The end, without and with `else`.
    ($biased:literal $names:tt $branches:tt $reversed:tt) => {
        $crate::__select_expand!($biased $branches $reversed
            ::core::panic!("all branches are disabled and there is no else branch"))
    };
    ($biased:literal $names:tt $branches:tt $reversed:tt else => $otherwise:expr $(,)?) => {
        $crate::__select_expand!($biased $branches $reversed $otherwise)
    };
    ($biased:literal $names:tt $branches:tt $reversed:tt else $($rest:tt)*) => {
        ::core::compile_error!("`else => <expression>` must be the last branch of select!")
    };
    ($biased:literal [] $($rest:tt)*) => {
        ::core::compile_error!("select! takes at most 96 branches")
    };

    // A handler that is a block with a comma, a block without, or any other expression.
    (
        $biased:literal [$name:ident $($names:ident)*] [$($branches:tt)*] [$($reversed:tt)*]
        $(#[cfg($($cfg:tt)*)])? $pattern:pat = $future:expr $(, if $condition:expr)?
            => $handler:block, $($rest:tt)*
    ) => {
        $crate::__select!($biased [$($names)*]
            [$($branches)* ((all($($($cfg)*)?)) $name branch enabled
                $pattern, $future, true $(&& $condition)?, $handler)]
            [((all($($($cfg)*)?)) branch) $($reversed)*] $($rest)*)
    };
    (
        $biased:literal [$name:ident $($names:ident)*] [$($branches:tt)*] [$($reversed:tt)*]
        $(#[cfg($($cfg:tt)*)])? $pattern:pat = $future:expr $(, if $condition:expr)?
            => $handler:block $($rest:tt)*
    ) => {
        $crate::__select!($biased [$($names)*]
            [$($branches)* ((all($($($cfg)*)?)) $name branch enabled
                $pattern, $future, true $(&& $condition)?, $handler)]
            [((all($($($cfg)*)?)) branch) $($reversed)*] $($rest)*)
    };
    (
        $biased:literal [$name:ident $($names:ident)*] [$($branches:tt)*] [$($reversed:tt)*]
        $(#[cfg($($cfg:tt)*)])? $pattern:pat = $future:expr $(, if $condition:expr)?
            => $handler:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select!($biased [$($names)*]
            [$($branches)* ((all($($($cfg)*)?)) $name branch enabled
                $pattern, $future, true $(&& $condition)?, $handler)]
            [((all($($($cfg)*)?)) branch) $($reversed)*] $($($rest)*)?)
    };

    ($($unknown:tt)*) => {
        ::core::compile_error!(
            "a branch of select! is `<pattern> = <future> => <handler>,` \
             or `<pattern> = <future>, if <condition> => <handler>,`"
        )
    };
}

/// Turns the parsed branches into code.
#[doc(hidden)]
#[macro_export]
macro_rules! __select_expand {
    (
        $biased:literal
        [$((
            $cfg:tt $name:ident $branch:ident $enabled:ident
            $pattern:pat, $future:expr, $condition:expr, $handler:expr
        ))*]
        [$(($reversed_cfg:tt $reversed:ident))*]
        $otherwise:expr
    ) => {{
        enum __SelectIndex { $(#[cfg $cfg] $name,)* Count }
        enum __SelectOutput<$(#[cfg $cfg] $name,)*> { $(#[cfg $cfg] $name($name),)* Disabled }

        #[allow(unused_mut)]
        let mut winner = {
            $(#[cfg $cfg] let $enabled: bool = $condition;)*
            // Two steps, so that the temporary in `&mut future()` lives as long as the branch.
            $(#[cfg $cfg] let $branch = $future;)*
            $(#[cfg $cfg] let $branch = ::core::future::IntoFuture::into_future($branch);)*
            $(#[cfg $reversed_cfg] let $reversed = ::core::pin::pin!($reversed);)*
            $(#[cfg $cfg] let mut $branch = $enabled.then_some($branch);)*
            ::core::future::poll_fn(move |cx| {
                let count = __SelectIndex::Count as u32;
                $crate::__private::poll_select(cx, count, $biased, |index, cx| {
                    $(#[cfg $cfg] if index == __SelectIndex::$name as u32 {
                        return $crate::__private::poll_branch(&mut $branch, cx, |output| {
                            // The diverging arm lets the type fall back to `()` or `!` if nothing
                            // else decides it, as in `_ = pending() => ..`.
                            #[allow(unused_mut)]
                            let mut output = if true { output } else { ::core::unreachable!() };
                            // Bindings move only once a guard has passed, so a guard that
                            // fails tests the pattern and leaves the output whole.
                            let mut matches = false;
                            #[allow(unused_variables, unused_assignments, unreachable_patterns)]
                            match output {
                                $pattern if { matches = true; false } => ::core::unreachable!(),
                                _ => matches.then_some(__SelectOutput::$name(output)),
                            }
                        });
                    })*
                    ::core::unreachable!()
                })
            })
            .await
            .unwrap_or(__SelectOutput::Disabled)
        };
        match winner {
            $(#[cfg $cfg] __SelectOutput::$name($pattern) => $handler,)*
            __SelectOutput::Disabled => $otherwise,
            #[allow(unreachable_patterns)]
            _ => ::core::unreachable!("the output matched its pattern a moment ago"),
        }
    }};
}

/// Polls `count` branches until one gives `Some`. Gives `None` when all of them do.
#[inline]
pub fn poll_select<T>(
    cx: &mut Context<'_>,
    count: u32,
    biased: bool,
    mut poll_branch: impl FnMut(u32, &mut Context<'_>) -> Poll<Option<T>>,
) -> Poll<Option<T>> {
    // With the budget spent every leaf refuses, and a branch that ignores it would always win.
    ready!(budget::poll_proceed(cx));
    let first = if biased || count < 2 {
        0
    } else {
        random::below(count)
    };
    let labels = wait::mark();
    let mut outcome = Poll::Ready(None);
    for index in (first..count).chain(0..first) {
        match poll_branch(index, cx) {
            Poll::Ready(Some(winner)) => {
                labels.rewind();
                return Poll::Ready(Some(winner));
            }
            Poll::Ready(None) => {}
            Poll::Pending => outcome = Poll::Pending,
        }
    }
    outcome
}

/// Polls a branch, which is `None` when disabled. Gives `None` unless `accept` takes its output.
#[inline]
pub fn poll_branch<F: Future, T>(
    branch: &mut Option<Pin<&mut F>>,
    cx: &mut Context<'_>,
    accept: impl FnOnce(F::Output) -> Option<T>,
) -> Poll<Option<T>> {
    let Some(future) = branch else {
        return Poll::Ready(None);
    };
    let output = ready!(future.as_mut().poll(cx));
    *branch = None;
    Poll::Ready(accept(output))
}
